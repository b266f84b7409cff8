//! `infx-github reuse`, on real histories.

use serde_json::json;

use crate::http::Response;
use crate::lab::{Lab, SCRIPT};
use crate::support::Ran;

pub(crate) const GATE: &str =
    "reuse --event-name pull_request --event-action synchronize --pr-number 41 --ref refs/pull/41/merge --commit-sha f";
const SKIPS: &str = r#""skip-pr-sweep": "true""#;
const SWEEPS: &str = r#""skip-pr-sweep": "false""#;

fn swept() -> Lab {
    let lab = Lab::new();
    lab.github().add_run("success", &["plan", "logs-0", "report", "results_bmk"]);
    lab.github().comment("mia", "/reuse-sweep-run");
    lab
}

/// Merges with a merge commit, after which main has the pull request's own commits.
fn merge_and_push(lab: &Lab) -> Ran {
    let (branch, before) = (lab.github().head(), lab.clone.git(&["rev-parse", "main"]));
    let commit =
        lab.clone.git(&["commit-tree", &format!("{branch}^{{tree}}"), "-p", &before, "-p", &branch, "-m", "Merge"]);
    lab.github().merged = Some((commit.clone(), before));
    let output = lab.file("output", "earlier=kept\n");
    lab.run(&format!("reuse --event-name push --ref refs/heads/main --commit-sha {commit} --github-output {output}"))
}

#[test]
fn a_sweep_survives_a_merge_of_main_a_link_and_a_page() {
    let lab = swept();
    lab.on_main(|main| _ = main.edit("configs/lab-master.yaml", "dsr1-fp8", "# Lines move down.\n\ndsr1-fp8"));
    lab.clone.git(&["merge", "-q", "--no-edit", "main"]);
    lab.clone.edit("perf-changelog.yaml", "XXX", "https://github.com/lab/bench/pull/41").write("docs/why.md", "Speed");
    lab.push().run(GATE).exits(0).prints(SKIPS);
    lab.github().add_run("success", &[]);

    let outputs = merge_and_push(&lab).exits(0).json();
    assert_eq!((&outputs["reuse-enabled"], &outputs["reuse-source-run-id"]), (&json!("true"), &json!("101")));
    assert!(lab.outside.read("output").starts_with("earlier=kept\nreuse-enabled=true\n"));
}

#[test]
fn a_sweep_that_predates_a_change_is_never_reused() {
    let lab = swept();
    lab.clone.edit(SCRIPT, "bash \"", "FAST=1 bash \"");
    lab.push().run(GATE).exits(0).prints(SWEEPS).prints(SCRIPT);
    lab.github().comment("mia", "/reuse-sweep-run 101");
    let refused = merge_and_push(&lab).exits(1).reports(&format!("run 101 predates a change to `{SCRIPT}`"));
    assert_eq!((refused.stdout.as_str(), lab.outside.read("output").as_str()), ("", "earlier=kept\n"));
}

#[test]
fn the_same_line_moved_to_another_config_is_a_change() {
    let lab = Lab::new();
    let (master, line) = ("configs/lab-master.yaml", "  disagg: false\n");
    lab.clone.edit(master, "  model: example/Otter", &format!("{line}  model: example/Otter"));
    lab.push().github().add_run("success", &["results_bmk"]);
    lab.github().comment("mia", "/reuse-sweep-run");
    lab.clone.edit(master, line, "").edit(master, "  model: example/Lynx", &format!("{line}  model: example/Lynx"));
    lab.push().run(GATE).exits(0).prints(SWEEPS).prints(master);
}

#[test]
fn an_older_sweep_counts_again_once_the_change_is_undone() {
    let lab = swept();
    lab.clone.write("benchmarks/try.sh", "true");
    lab.push().github().add_run("success", &["results_bmk"]);
    lab.clone.git(&["rm", "-q", "benchmarks/try.sh"]);
    lab.push().run(GATE).exits(0).prints(SKIPS).prints("reuses run 101");
}

#[test]
fn labels_count_as_they_were_when_the_run_began() {
    for labels in [&["sweep-enabled"][..], &["full-sweep-enabled", "agentx-fast"]] {
        let lab = Lab::new();
        lab.github().set_labels(labels);
        lab.github().add_run("success", &["results_bmk"]);
        lab.github().comment("mia", "/reuse-sweep-run 101");
        lab.run(GATE).exits(0).prints(SWEEPS).prints("pull request #41 has ");
        lab.github().set_labels(&["full-sweep-fail-fast"]);
        lab.run(GATE).exits(0).prints(SWEEPS).prints("run 101 began while the pull request had ");
    }
}

#[test]
fn a_pinned_run_is_held_to_every_rule() {
    let lab = swept();
    let pin = |field: &str, value: &str| {
        let mut github = lab.github();
        let run = github.add_run("success", &["bmk_agentic_a"]);
        run[field] = json!(value);
        let command = format!("/reuse-sweep-run {}", run["id"]);
        github.comment("mia", &command);
    };
    for (field, value, reason) in [
        ("event", "workflow_dispatch", "is a `workflow_dispatch` run"),
        ("path", ".github/workflows/e2e.yml", "is of .github/workflows/e2e.yml"),
        ("status", "in_progress", "is not completed"),
        ("conclusion", "timed_out", "concluded `timed_out`"),
        ("head_sha", "abc", "commit abc, which is not in the pull request"),
    ] {
        pin(field, value);
        lab.run(GATE).exits(0).prints(SWEEPS).prints(reason);
    }
    for (field, value) in [("conclusion", "cancelled"), ("path", ".github/workflows/run-sweep.yml@main")] {
        pin(field, value);
        lab.run(GATE).exits(0).prints(SKIPS);
    }
    lab.github().comment("mia", "/reuse-sweep-run 99999999999999999999999");
    merge_and_push(&lab).exits(1).reports("pins run 99999999999999999999999, which was not found");
}

#[test]
fn a_push_is_refused_for_its_labels_first_and_then_for_not_being_merged() {
    let lab = swept();
    for (label, cause) in [("evals-only", "has the label `evals-only`"), ("full-sweep-enabled", "is not merged")] {
        lab.github().set_labels(&[label]);
        let unmerged = Response::json(200, &lab.github().pull());
        lab.github().scripted = vec![("/pulls/41", unmerged)];
        merge_and_push(&lab).exits(1).reports(cause);
        lab.github().merged = None;
    }
}

#[test]
fn other_events_need_no_request() {
    let lab = swept();
    for event in
        ["push --ref refs/heads/x", "pull_request --event-action labeled --ref x", "schedule --ref refs/heads/main"]
    {
        lab.run(&format!("reuse --commit-sha f --event-name {event}")).exits(0).prints(SWEEPS);
    }
    lab.run(&GATE.replace(" --pr-number 41", "")).exits(1).reports("number");
    assert!(lab.github().requests.is_empty());
}
