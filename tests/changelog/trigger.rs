//! Which events start a sweep.

use serde_json::{Value, json};

use crate::*;

fn pull_request(repo: &Sandbox, labels: &[&str]) -> Value {
    let side = |branch: &str| json!({"ref": branch, "sha": repo.git(&["rev-parse", branch]), "repo": {"full_name": "lab/bench"}});
    let labels = Value::from_iter(labels.iter().map(|name| json!({"name": name})));
    json!({"action": "synchronize", "repository": {"full_name": "lab/bench", "default_branch": "main"},
        "pull_request": {"number": 7, "draft": false, "labels": labels, "head": side("work"), "base": side("main")}})
}

fn decide(repo: &Sandbox, event: &Value, flags: &str) -> Ran {
    repo.write(".git/event.json", event.to_string()).changelog(&format!("trigger --event .git/event.json{flags}"))
}

fn with_entry() -> Sandbox {
    let repo = repository();
    repo.append(&entry(VLLM, "XXX")).commit("Mine");
    repo
}

#[test]
fn each_label_has_its_flags() {
    let repo = with_entry();
    for (label, expected) in [
        ("sweep-enabled", json!([true, "--trim-conc --all-evals", false, false])),
        ("full-sweep-enabled", json!([true, "--all-evals", true, false])),
        ("full-sweep-fail-fast", json!([true, "--all-evals", true, true])),
        ("full-sweep-fail-fast-no-canary", json!([true, "--all-evals", false, true])),
        ("non-canary-full-sweep-enabled", json!([true, "--all-evals", false, false])),
    ] {
        let found =
            decide(&repo, &pull_request(&repo, &[label, "all-evals", "docs"]), " --format json").exits(0).json();
        assert_eq!(json!([found["run"], found["plan-flags"], found["canary"], found["fail-fast"]]), expected);
    }
    decide(&repo, &pull_request(&repo, &["sweep-enabled", "full-sweep-enabled"]), "").exits(1).reports("exactly one");
}

#[test]
fn a_skipped_sweep_is_explained() {
    let repo = with_entry();
    let skipped = |event: &Value, why: &str| decide(&repo, event, "").exits(0).prints("no sweep").prints(why);
    for (field, value, why) in [
        ("/pull_request/draft", json!(true), "is a draft"),
        ("/pull_request/head/repo", json!({"full_name": "someone/bench"}), "fork"),
        ("/pull_request/head/repo", json!(null), "fork"),
        ("/pull_request/base/ref", json!("release"), "`release`"),
        ("/pull_request/labels", json!([]), "add one of `sweep-enabled`"),
        ("/pull_request/labels/0/name", json!("sweep-enable"), "did you mean `sweep-enabled`?"),
        ("/pull_request/head/sha", json!(repo.git(&["rev-parse", "main"])), "untouched"),
        ("/action", json!("opened"), "`opened`"),
    ] {
        let mut event = pull_request(&repo, &["sweep-enabled"]);
        *event.pointer_mut(field).unwrap() = value;
        skipped(&event, why);
    }
    skipped(&pull_request(repo.commit("Reword\n\n[skip-sweep]"), &["sweep-enabled"]), "[skip-sweep]");
    skipped(&json!({"schedule": "0 0 * * *"}), "only a push or a pull request");
}

#[test]
fn only_a_related_label_restarts_a_sweep() {
    let repo = with_entry();
    repo.write("configs/ci-priority.yaml", POLICY);
    for (label, runs) in [("docs", false), ("agentx-fast", true), ("jump", true), ("patched-ok", true)] {
        let mut event = pull_request(&repo, &["sweep-enabled"]);
        (event["action"], event["label"]) = (json!("unlabeled"), json!({"name": label}));
        assert_eq!(decide(&repo, &event, " --format json").exits(0).json()["run"], runs, "{label}");
    }
}

const POLICY: &str = "version: 1
base-score: 1.0
adjustments: {}
labels:
  skip-queue: {name: jump}
  patchwork: {names: [patched], score: 0.0, waived-by: [patched-ok]}
";

#[test]
fn a_push_to_main_sweeps_in_full_and_writes_step_outputs() {
    let repo = with_entry();
    let [before, after] = ["main", "work"].map(|branch| repo.git(&["rev-parse", branch]));
    let push =
        |branch: &str, after: &str| json!({"ref": format!("refs/heads/{branch}"), "before": before, "after": after});
    decide(&repo, &push("work", &after), "").exits(0).prints("not for the main branch");
    decide(&repo, &push("main", &before), "").exits(0).prints("untouched");
    decide(&repo, &push("main", "0123\nrun=false"), " --github-output injected").exits(0).reports("assuming");
    assert_eq!(repo.read("injected").lines().filter(|line| line.starts_with("run=")).count(), 1);

    repo.write("outputs", "earlier=1\n").write("event.json", push("main", &after).to_string());
    let mut step = repo.command("infx-changelog");
    step.args(["trigger", "--github-output"]).envs([("GITHUB_EVENT_PATH", "event.json"), ("GITHUB_OUTPUT", "outputs")]);
    Ran::of(&mut step).exits(0).prints("a sweep runs");
    let outputs = repo.read("outputs");
    assert!(
        outputs.starts_with("earlier=1\nrun=true\n") && outputs.contains(&format!("\nbase-ref={before}\n")),
        "{outputs}"
    );
}

#[test]
fn a_broken_payload_is_a_located_error() {
    let repo = repository();
    repo.write("event.json", "{\n\"pull_request\": {\"draft\": \"no\"}}");
    repo.changelog("trigger --event event.json").exits(1).reports("event.json:2:");
}
