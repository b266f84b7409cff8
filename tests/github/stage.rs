//! `infx-github stage`

use serde_json::json;

use crate::lab::Lab;
use crate::support::Ran;

const STAGEABLE: [&str; 2] = ["changelog-metadata", "eval_results_all"];

fn ask(lab: &Lab, login: &str, body: &str, flags: &str) -> Ran {
    let payload = lab.github().comment(login, body);
    lab.run(&format!("stage --event {}{flags}", lab.file("event.json", payload.to_string())))
}

#[test]
fn the_newest_run_with_results_is_acknowledged_and_dispatched() {
    let lab = Lab::new();
    lab.github().add_run("success", &STAGEABLE);
    lab.github().add_run("cancelled", &STAGEABLE)["run_attempt"] = json!(2);
    lab.github().add_run("success", &["results_bmk"]);
    ask(&lab, "mia", "/stage-results", " --dry-run")
        .exits(0)
        .prints(r#""comment-id":"""#)
        .reports("would answer: @mia");
    assert!(lab.github().written("").is_empty());

    let payload = json!({"source-repository": "lab/bench", "pr-number": "41", "run-id": "102", "run-attempt": "2",
        "run-date": "2026-09-21", "requested-by": "mia", "comment-id": "7003"});
    let dispatch = ask(&lab, "mia", " /stage-results\r\n", "").exits(0).json();
    assert_eq!(dispatch, json!({"event_type": "stage-results", "client_payload": payload}));
    assert!(lab.github().comments[2]["body"].as_str().unwrap().starts_with("@mia staging [run 102]"));
}

#[test]
fn every_refusal_gets_an_answer() {
    let lab = Lab::new();
    let refused = |login, body, reason: &str| {
        assert_eq!(ask(&lab, login, body, "").exits(1).reports(reason).stdout, "");
        let answer = lab.github().comments.last().unwrap()["body"].to_string();
        assert!(answer.contains("nothing was staged") && answer.contains(reason), "{answer}");
    };
    refused("mia", "/stage-results please", "`/stage-results RUN_ID`");
    refused("sam", "/stage-results", "needs write access");
    refused("mia", "/stage-results", "no completed run");
    refused("mia", "/stage-results 5", "run 5, which was not found");
    lab.github().set_labels(&["sweep-enabled"]);
    lab.github().add_run("success", &STAGEABLE);
    refused("mia", "/stage-results", "has none of the full-sweep labels");
    lab.github().set_labels(&["full-sweep-enabled"]);
    refused("mia", "/stage-results", "run 101 began while");
    lab.github().add_run("success", &["results_bmk"]);
    refused("mia", "/stage-results 102", "no unexpired `changelog-metadata`");
}

#[test]
fn a_run_whose_commit_is_gone_can_be_staged_only_by_its_id() {
    let lab = Lab::new();
    lab.github().add_run("success", &STAGEABLE)["head_sha"] = json!("abc");
    ask(&lab, "mia", "/stage-results 101", "").exits(1);
    lab.github().runs[0]["pull_requests"] = json!([{"number": 41}]);
    ask(&lab, "mia", "/stage-results", "").exits(1);
    ask(&lab, "mia", "/stage-results 101", "").exits(0);
}

#[test]
fn other_comments_are_left_alone() {
    let lab = Lab::new();
    assert_eq!(ask(&lab, "mia", "Try /stage-results", "").exits(0).stdout, "");
    let mut edit = lab.github().comment("mia", "/stage-results");
    edit["action"] = json!("edited");
    lab.run(&format!("stage --event {}", lab.file("edit.json", format!("\u{feff}{edit:#}"))))
        .exits(0)
        .reports("no new");
    lab.run(&format!("stage --event {}", lab.file("push.json", "{\"ref\": \"main\"}"))).exits(1).reports("push.json:1");
    assert!(lab.github().requests.is_empty());
}
