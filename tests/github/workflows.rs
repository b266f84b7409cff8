//! The example workflows' own scripts, against the mock. They need `gh` and `jq`.

use serde_json::{Value, json};

use crate::http::{Response, serve};
use crate::lab::{KEY, Lab, RECIPE, SCRIPT};
use crate::runner::{Played, play};
use crate::support::Sandbox;

const LOG: &str = "perf-changelog.yaml";
const SWEPT: &str = "plan=success sweep=success report=success pair=success publish=skipped";
const NOT_SWEPT: &str = "plan=success sweep=skipped report=skipped pair=skipped publish=skipped";

/// The repository's variables, with a dashboard that has published the old image's points.
fn vars() -> Value {
    let row = |conc: u32| {
        json!({"id": conc, "hardware": "x900", "framework": "vllm", "model": "dsr1", "precision": "fp8", "spec_method": "none",
            "disagg": false, "is_multinode": false, "prefill_tp": 8, "prefill_ep": 1, "prefill_dp_attention": false, "prefill_num_workers": 0,
            "decode_tp": 8, "decode_ep": 1, "decode_dp_attention": false, "decode_num_workers": 0, "benchmark_type": "single_turn",
            "isl": 8192, "osl": 1024, "conc": conc, "image": "vllm/engine:v1.2.0", "date": "2026-05-18",
            "run_url": "https://github.example/lab/bench/actions/runs/1", "metrics": {"tput_per_gpu": 125 * conc}})
    };
    let dashboard = serve(move |request| match request.path.as_str() {
        "/api/v1/benchmarks" => Response::json(200, &json!([row(4), row(32)])),
        "/api/v1/evaluations" => Response::json(200, &json!([])),
        "/v2/vllm/engine/tags/list" => Response::json(200, &json!({"tags": ["v1.2.0", "v1.4.0"]})),
        _ => Response::json(404, &json!({"error": "not found"})),
    });
    json!({"DASHBOARD_API": dashboard, "REGISTRY_MIRROR": dashboard, "DASHBOARD_REPOSITORY": "lab/dashboard",
        "STAGING_SITE": "https://staging.example", "NIGHTLY_KEYS": KEY, "OUTDATED_ISSUE": "41"})
}

fn on_pull(lab: &Lab, file: &str, action: &str) -> Played {
    let pull = lab.github().pull();
    let event = json!({"action": action, "label": pull["labels"][0], "pull_request": pull, "repository": {"full_name": "lab/bench"}});
    play(lab, file, "pull_request", &event, &vars())
}

fn on_comment(lab: &Lab, file: &str, login: &str, body: &str) -> Played {
    let event = lab.github().comment(login, body);
    play(lab, file, "issue_comment", &event, &vars())
}

fn on_push(lab: &Lab, before: &str) -> Played {
    let event = json!({"ref": "refs/heads/main", "before": before, "after": lab.github().git(&["rev-parse", "main"])});
    play(lab, "run-sweep.yml", "push", &event, &vars())
}

fn merge(lab: &Lab) -> Played {
    play(lab, "merge.yml", "workflow_dispatch", &json!({"inputs": {"pr-number": 41}}), &vars())
}

#[track_caller]
fn comment_with(lab: &Lab, part: &str) -> String {
    let comments = lab.github().comments.clone();
    let found = Vec::from_iter(comments.iter().filter_map(|it| it["body"].as_str()).filter(|body| body.contains(part)));
    assert_eq!(found.len(), 1, "{part:?} in {comments:#?}");
    found[0].to_owned()
}

fn artifact(lab: &Lab, run: u64, name: &str, file: &str) -> String {
    let github = lab.github();
    let found = github.artifacts.iter().find(|it| it.run == run && it.name == name).expect(name);
    String::from_utf8(found.files[file].clone()).unwrap()
}

fn another_entry(number: u32) -> impl FnOnce(&Sandbox) {
    move |main| {
        main.run(&format!("infx-config bump lynx-fp8-x900-sglang --to lmsysorg/engine:v0.9.{number}")).exits(0);
        main.edit(LOG, "XXX", &format!("https://github.com/lab/bench/pull/{number}"));
    }
}

#[test]
#[ignore = "needs gh and jq"]
fn a_bump_with_a_tbd_link_goes_through_a_conflict_both_commands_and_the_sign_off_to_the_merge() {
    let lab = Lab::new();
    lab.clone.edit(LOG, "XXX", "TBD");
    assert!(on_pull(lab.push(), "gate.yml", "opened").ends("check=failure").log.contains("pr-link"));

    let swept = on_pull(&lab, "run-sweep.yml", "labeled").ends(SWEPT).id;
    let told = comment_with(&lab, "infx-github sweep");
    assert!(told.contains("+25.0%"), "{told}");
    let json = |name, file| serde_json::from_str::<Value>(&artifact(&lab, swept, name, file)).unwrap();
    assert_eq!(
        Value::from_iter(json("results_bmk", "agg_bmk.json").as_array().unwrap().iter().map(|it| it["conc"].clone())),
        json!([4, 32])
    );
    assert_eq!(json("eval_results_all", "agg_eval_all.json")[0]["em_strict"], 0.95);
    assert_eq!(json("run-stats", "run_stats.json"), json!({"x900-heron": {"n_success": 3, "total": 3}}));
    assert_eq!(json("changelog-metadata", "changelog_metadata.json")["entries"][0]["config-keys"], json!([KEY]));
    assert!(artifact(&lab, swept, "sweep-0", "0/history.jsonl").contains("tput_per_gpu"));
    let names =
        Vec::from_iter(lab.github().artifacts.iter().filter_map(|it| it.name.strip_prefix("bmk_").map(str::to_owned)));
    assert_eq!(names.len(), 2);
    assert_eq!(
        artifact(&lab, swept, &format!("server_logs_{}", names[0]), "server.log"),
        "serving vllm/engine:v1.3.0\n"
    );

    lab.on_main(another_entry(39));
    on_comment(&lab, "commands.yml", "mia", "/stage-results").ends("reuse=skipped stage=success staged=skipped");
    let mut payload = lab.github().written("/dispatches")[0]["client_payload"].take();
    (payload["app-run-id"], payload["stage-succeeded"]) = (json!("9"), json!("true"));
    let news = json!({"action": "stage-results-completed", "client_payload": payload});
    play(&lab, "commands.yml", "repository_dispatch", &news, &vars())
        .ends("reuse=skipped stage=skipped staged=success");
    comment_with(
        &lab,
        &format!("@mia run {swept} is staged: https://staging.example/inference?i_dates=2026-09-21~r{swept}"),
    );

    on_comment(&lab, "commands.yml", "mia", "/reuse-sweep-run").ends("reuse=success stage=skipped staged=skipped");
    comment_with(&lab, "A sweep can be reused");
    on_comment(&lab, "signoff.yml", "olga", &lab.checklist(RECIPE)).ends("verify=failure");
    assert!(comment_with(&lab, "Sign-off rejected").contains("TBD"));
    merge(&lab).ends("merge=failure");

    lab.clone.run("infx-changelog fix --base-ref main").exits(0);
    lab.clone.commit("Mend the link").run("git merge --no-edit main").exits(1).prints("CONFLICT");
    lab.clone.run("infx-changelog resolve-conflict").exits(0);
    on_pull(lab.push(), "gate.yml", "synchronize").ends("check=success");
    on_pull(&lab, "run-sweep.yml", "synchronize").ends(NOT_SWEPT);
    on_comment(&lab, "signoff.yml", "sam", &lab.checklist(RECIPE)).ends("verify=success");
    assert!(merge(&lab).ends("merge=failure").log.contains("last commit is not signed off"));
    on_comment(&lab, "signoff.yml", "olga", &lab.checklist(RECIPE)).ends("verify=success");
    assert!(comment_with(&lab, "infx-github signoff").contains("Sign-off passed"));
    let head = lab.github().head();
    assert_eq!(lab.github().written(&format!("/statuses/{head}"))[0]["state"], "success");

    // Main moves again, and this conflict is the workflow's to resolve.
    merge(lab.on_main(another_entry(40))).ends("merge=success");
    let log = lab.github().git(&["show", &format!("main:{LOG}")]);
    assert_eq!(Vec::from_iter(log.lines().filter_map(|line| line.split("/pull/").nth(1))), ["1", "39", "40", "41"]);
    let before = lab.github().merged.clone().unwrap().1;
    let published =
        on_push(&lab, &before).ends("plan=success sweep=skipped report=skipped pair=skipped publish=success").id;
    let ids = json!({"source-run-id": swept.to_string(), "merge-run-id": published.to_string()});
    assert_eq!(lab.github().written("/dispatches")[1], json!({"event_type": "ingest-results", "client_payload": ids}));
    assert!(artifact(&lab, published, "changelog-metadata", "changelog_metadata.json").contains("/pull/41"));
}

#[test]
#[ignore = "needs gh and jq"]
fn a_push_after_the_command_sweeps_again_and_a_failure_is_told_and_not_merged() {
    let lab = Lab::new();
    on_pull(&lab, "run-sweep.yml", "labeled").ends(SWEPT);
    lab.github().comment("mia", "/reuse-sweep-run");
    lab.clone.edit(SCRIPT, "bash \"", "[ \"$CONC\" = 4 ] || exit 9\nbash \"");
    on_pull(lab.push(), "run-sweep.yml", "synchronize")
        .ends("plan=success sweep=failure report=failure pair=success publish=skipped");
    let told = comment_with(&lab, "infx-github sweep");
    assert!(told.contains("conc32") && told.contains("Not every planned point"), "{told}");
    on_comment(&lab, "commands.yml", "mia", "/reuse-sweep-run");
    comment_with(&lab, "A sweep cannot be reused");
    let text = lab.checklist(RECIPE);
    lab.github().comment("olga", &text);
    merge(&lab).ends("merge=failure");
    assert!(lab.github().merged.is_none());
}

#[test]
#[ignore = "needs gh and jq"]
fn a_trimmed_sweep_has_not_lost_the_published_points_that_it_leaves_out() {
    let lab = Lab::new();
    lab.github().set_labels(&["sweep-enabled"]);
    on_pull(&lab, "run-sweep.yml", "labeled").ends(SWEPT);
    let told = comment_with(&lab, "infx-github sweep");
    assert!(told.contains("**Passed") && told.contains("1 point compared"), "{told}");
}

#[test]
#[ignore = "needs gh and jq"]
fn main_sweeps_what_nobody_asked_to_reuse_and_publishes_only_a_pass() {
    let lab = Lab::new();
    lab.on_main(another_entry(39));
    let run = on_push(&lab, &lab.clone.git(&["rev-parse", "main~"]))
        .ends("plan=success sweep=success report=success pair=success publish=success");
    assert_eq!(lab.github().written("/dispatches")[0]["client_payload"]["source-run-id"], run.id.to_string());
    lab.on_main(|main| _ = main.run(&format!("infx-config bump {KEY} --to vllm/engine:v1.4.0")).exits(0));
    assert!(on_push(&lab, &lab.clone.git(&["rev-parse", "main~"])).jobs.ends_with("publish=skipped"));
}

#[test]
#[ignore = "needs gh and jq"]
fn the_fast_label_reaches_an_agentic_job_whose_files_are_named_for_ingest() {
    let lab = Lab::new();
    let agentic = "    agentic-coding:\n    - search-space:\n      - { tp: 8, kv-offloading: none, conc-list: [2] }\n";
    let master = lab.clone.read("configs/lab-master.yaml").replace("runner: x900", "runner: cluster:x900-heron");
    lab.clone
        .write("configs/lab-master.yaml", format!("{}{agentic}", master.split("    fixed-seq-len").next().unwrap()));
    lab.clone.write(&SCRIPT.replace("fixed_seq_len", "agentic"), lab.clone.read("benchmarks/replay.sh"));
    lab.push().github().set_labels(&["full-sweep-enabled", "agentx-fast"]);
    let run = on_pull(&lab, "run-sweep.yml", "labeled").ends(SWEPT).id;
    assert!(comment_with(&lab, "infx-github sweep").contains("short form"));
    let name =
        lab.github().artifacts.iter().find_map(|it| it.name.strip_prefix("bmk_agentic_").map(str::to_owned)).unwrap();
    assert_eq!(artifact(&lab, run, &format!("server_logs_{name}"), "server.log"), "fast=1\n");
    assert!(
        artifact(&lab, run, &format!("agentic_{name}"), "aiperf_artifacts/profile_export_aiperf.json")
            .contains("request_count")
    );
}

#[test]
#[ignore = "needs gh and jq"]
fn the_nightly_keeps_its_history_and_blames_the_image() {
    let lab = Lab::new();
    let night = || play(&lab, "nightly.yml", "schedule", &json!({}), &vars());
    night().ends("sweep=success triage=success");
    lab.on_main(|main| _ = main.edit("configs/lab-master.yaml", "v1.2.0", "v1.4.0"));
    let told = night().ends("sweep=failure triage=failure").summary;
    assert!(told.contains("v1.4.0"), "{told}");
    let history = lab.github().git(&["show", "history:history.jsonl"]);
    assert!(history.contains("v1.2.0") && history.contains("v1.4.0"), "{history}");
}

#[test]
#[ignore = "needs gh and jq"]
fn the_weekly_list_is_one_comment_that_a_key_without_tags_does_not_hide() {
    let lab = Lab::new();
    for _ in 0..2 {
        play(&lab, "outdated.yml", "schedule", &json!({}), &vars()).ends("list=success");
    }
    let list = comment_with(&lab, "infx-github outdated");
    assert!(list.contains("v1.4.0") && list.contains("lynx-fp8-x900-sglang"), "{list}");
}
