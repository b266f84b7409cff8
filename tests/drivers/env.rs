//! `env`: from a row, or a ready-made environment, to a job's variables.

use serde_json::{Value, json};

use crate::rows::{agentic, multi, single, with};
use crate::support::{Ran, Sandbox};

const AWKWARD: &str = "a b,c=\"d\" 'e' $(touch owned) `id`\nEND\nINJECTED=1 模型";

fn env(row: &Value, flags: &str) -> Ran {
    let sandbox = Sandbox::empty();
    sandbox.write("row.json", row.to_string());
    sandbox.run(format!("infx-launch env --row row.json --runner-name x900-heron_03 {flags}").trim_end())
}

#[track_caller]
fn values<const N: usize>(row: &Value, flags: &str, names: [&str; N]) -> [String; N] {
    let variables = env(row, flags).exits(0).json();
    names.map(|name| variables.get(name).map_or("unset", |value| value.as_str().unwrap()).to_owned())
}

#[test]
fn every_kind_of_row_has_its_variables() {
    let fingerprint = json!({"recipe-fingerprint": "0123456789abcdef".repeat(4)});
    let routed = json!({"router": {"name": "weir", "version": "2"}, "kv-p2p-transfer": "nixl"});
    insta::assert_snapshot!("single", env(&with(single(), fingerprint), "--format shell").exits(0).stdout);
    insta::assert_snapshot!(
        "multi_agentic",
        env(&with(agentic(multi(&[])), routed), "--format github").exits(0).stdout
    );

    let names = ["ISL", "DISAGG", "KV_OFFLOADING", "TOTAL_CPU_DRAM_GB", "GPU_COUNT", "IS_MULTINODE", "CONC"];
    assert_eq!(values(&agentic(single()), "", names), ["0", "false", "dram", "900", "8", "unset", "16"]);
    assert_eq!(values(&multi(&[]), "", names), ["8192", "true", "", "600", "unset", "true", ""]);
}

#[test]
fn the_lane_decides_the_eval_flags() {
    let names = ["RUN_EVAL", "EVAL_ONLY", "CONC", "EVAL_CONC", "AIPERF_EXPERIMENTAL_FAST"];
    let chosen = json!({"eval-only": true, "eval-conc": 32});
    let cases = [
        (single(), "--agentx-fast", ["true", "false", "16", "unset", "0"]),
        (single(), "--lane canary", ["false", "false", "16", "unset", "0"]),
        (agentic(single()), "--agentx-fast", ["false", "false", "16", "unset", "1"]),
        (agentic(single()), "--agentx-fast --lane eval", ["true", "true", "16", "unset", "0"]),
        (with(multi(&[]), json!({"eval-conc": 32})), "", ["false", "false", "", "", "0"]),
        (with(multi(&[]), chosen.clone()), "", ["true", "true", "", "32", "0"]),
        (with(multi(&[]), json!({"eval-all-concs": true})), "--lane eval", ["true", "true", "", "4 32", "0"]),
        (with(with(agentic(multi(&[])), chosen), json!({"conc": [4, 32]})), "", ["true", "true", "32", "32", "0"]),
    ];
    for (row, flags, expected) in cases {
        assert_eq!(values(&row, flags, names), expected, "{flags} on {row}");
    }
}

#[test]
fn settings_apply_last_and_leave_the_result_name_alone() {
    let mut row = multi(&["PRECISION=fp4", "IS_MULTINODE=false", "WHO=prefill"]);
    row["decode"]["additional-settings"] = json!(["WHO=decode"]);
    let [precision, multinode, who, name] = values(&row, "", ["PRECISION", "IS_MULTINODE", "WHO", "RESULT_FILENAME"]);
    assert_eq!([precision, multinode, who], ["fp4", "true", "decode"]);
    assert_eq!(
        name,
        "otter_8k1k_fp8_dynamo-vllm_prefill-tp4-pp1-dcp1-pcp1-ep1-dpfalse-nw2_decode-tp8-pp1-dcp1-pcp1-ep1-dpfalse-nw1\
         _disagg-true_spec-none_conc4x32_x900-heron_03"
    );
}

#[test]
fn an_awkward_value_survives_every_format() {
    let row = multi(&[&format!("NOTE={AWKWARD}")]);
    assert_eq!(values(&row, "", ["NOTE"]), [AWKWARD]);
    env(&row, "--format github").exits(0).prints(&format!("\nNOTE<<END_\n{AWKWARD}\nEND_\n"));

    let sandbox = Sandbox::empty();
    sandbox.write("env.sh", env(&row, "--format shell").exits(0).stdout);
    let shell = Ran::of(sandbox.command("sh").args(["-c", ". ./env.sh; printf %s \"$NOTE\""]));
    assert_eq!(shell.exits(0).stdout, AWKWARD);
    assert!(!sandbox.path("owned").exists());
}

#[test]
fn a_setting_that_is_no_variable_is_refused() {
    env(&multi(&["JUST_A_WORD"]), "").exits(2).reports("has no `=`");
    env(&multi(&["A;B=1"]), "").exits(2).reports("\"A;B\" is not a variable's name");
    let secret = env(&multi(&["HF_TOKEN=hunter2hunter2"]), "").exits(2).reports("is a secret");
    assert!(!secret.stderr.contains("hunter2"));
}

#[test]
fn a_row_that_was_written_by_hand_is_read_as_the_workflows_would() {
    let row = with(agentic(single()), json!({"disagg": true, "priority": 2, "queue-token": "x"}));
    assert_eq!(values(&row, "", ["DISAGG", "PRIORITY"]), ["false", "unset"]);
    env(&with(single(), json!({"image": ""})), "").exits(2).reports("IMAGE is \"\", but must be given by the row");
}

#[test]
fn a_file_of_several_rows_needs_an_index() {
    let rows = json!([single(), multi(&[])]);
    env(&rows, "").exits(2).reports("holds 2 rows: choose one with --index, from 0 to 1");
    assert_eq!(values(&rows, "--index 1", ["FRAMEWORK"]), ["dynamo-vllm"]);
    env(&with(single(), json!({"tp": "eight"})), "").exits(1).reports("row.json:1:");
}

#[test]
fn a_rows_variables_read_back_as_the_same_job() {
    for row in [single(), agentic(single()), multi(&["CONFIG_FILE=recipes/a.yaml"]), agentic(multi(&[]))] {
        let made = env(&row, "").exits(0).json();
        let given = made
            .as_object()
            .unwrap()
            .iter()
            .filter(|(name, _)| !["RESULT_FILENAME", "GPU_COUNT"].contains(&name.as_str()));
        let sandbox = Sandbox::empty();
        let mut command = sandbox.command("infx-launch");
        command.arg("env").envs(given.map(|(name, value)| (name, value.as_str().unwrap()))).env("HF_TOKEN", "hunter2");
        assert_eq!(Ran::of(&mut command).exits(0).json(), with(made, json!({"GITHUB_STEP_SUMMARY": null})));
    }
}

#[test]
fn an_environment_must_describe_a_job() {
    let sandbox = Sandbox::empty();
    sandbox
        .run("infx-launch env")
        .exits(2)
        .reports("RUNNER_NAME, EXP_NAME, IMAGE, MODEL, FRAMEWORK, PRECISION not set");
    let job = "env RUNNER_NAME=a EXP_NAME=b IMAGE=c MODEL=d FRAMEWORK=e PRECISION=f";
    sandbox.run(&format!("{job} infx-launch env")).exits(2).reports("RESULT_FILENAME not set");
    sandbox.run(&format!("{job} RESULT_FILENAME=../r infx-launch env")).exits(2).reports("usable as a file name");
    sandbox.run(&format!("{job} EVAL_ONLY=True infx-launch env")).exits(2).reports("must be true or false");
    sandbox.run(&format!("{job} BENCH_SCRIPT_OVERRIDE=own.sh infx-launch env")).exits(0);
}
