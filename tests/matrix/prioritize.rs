//! `infx-matrix prioritize`.

use serde_json::{Value, json};

use crate::lab;
use crate::support::Ran;

fn prioritize(input: &Value, args: &[&str]) -> Ran {
    let lab = lab();
    lab.write("in.json", input.to_string());
    Ran::of(
        lab.command("infx-matrix")
            .arg("prioritize")
            .args(args)
            .stdin(std::fs::File::open(lab.path("in.json")).unwrap()),
    )
}

fn job() -> Value {
    json!({"runner": "r", "framework": "dynamo-sglang", "precision": "fp8", "prefill": {}, "node-count": 3})
}

#[test]
fn scores_add_up_exactly_and_round_half_up() {
    let cases: [(&[&str], &str); 8] = [
        (&[], "311.201"),
        (&["--labels-json", "", "--criteria-json", "null", "--pr-number", "0"], "311.201"),
        (&["--event-name", "push", "--labels-json", r#"["done"]"#], "313.451"),
        (&["--labels-json", r#"["patched"]"#], "0.500"),
        (&["--labels-json", r#"["patched", "excused"]"#], "311.201"),
        (&["--criteria-json", r#"["patchwork"]"#], "0.500"),
        (&["--criteria-json", r#"["multi-node", "checklist-complete"]"#], "11.451"),
        (&["--criteria-json", r#"["dynamo-sglang"]"#], "201.201"),
    ];
    for (args, expected) in cases {
        assert_eq!(prioritize(&job(), args).exits(0).json()["priority"], expected, "{args:?}");
    }
    let eval = json!({"runner": "r", "framework": "dynamos", "eval-only": true});
    assert_eq!(prioritize(&eval, &[]).exits(0).json()["priority"], "-39.000");
}

#[test]
fn the_token_hashes_the_path_and_pythons_canonical_json() {
    let input = json!({"a": [{"runner": "机\u{7f}😀", "framework": "f", "x": [1e-7, 0.5, 1e16, 2.0]}], "other": 1});
    let output = prioritize(&input, &["--queue-namespace", "n"]).exits(0).json();
    assert_eq!(output["a"][0]["queue-token"], "42428e8aabb0d4439d6adce56fef81d1");
    assert_eq!((&output["other"], output.get("priority")), (&json!(1), None));
}

#[test]
fn skipping_the_queue_needs_the_label_and_a_number() {
    let skip = |args: &[&str]| prioritize(&job(), args).exits(0).json()["skip-queue-pr"].clone();
    assert_eq!(skip(&["--labels-json", r#"["hurry"]"#, "--pr-number", "7"]), 7);
    assert_eq!(skip(&["--labels-json", r#"["hurry"]"#]), Value::Null);
    assert_eq!(skip(&["--pr-number", "7"]), Value::Null);
}

#[test]
fn bad_input_is_named() {
    prioritize(&job(), &["--criteria-json", r#"["agentik"]"#]).exits(2).reports("did you mean `agentic`?");
    prioritize(&job(), &["--labels-json", "{}"]).exits(2).reports("--labels-json must be a JSON array of strings");
    prioritize(&json!([{"runner": "r", "framework": "f", "node-count": 0}]), &[])
        .exits(2)
        .reports("`node-count` of the job at `/0`");
    lab()
        .write("cut.json", "[\n{\"a\": 1")
        .run("infx-matrix prioritize --input cut.json")
        .exits(1)
        .reports("cut.json:2:7")
        .reports("cut short");
    lab()
        .edit("configs/ci-priority.yaml", "version: 1", "version: 2")
        .run("infx-matrix prioritize")
        .exits(1)
        .reports("ci-priority.yaml:1:10");
}
