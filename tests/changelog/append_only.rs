//! `append-only: true` runs only new points, and refuses any other change.

use serde_json::json;

use crate::*;

fn appending(key: &str, more: &str) -> Sandbox {
    let repo = repository();
    repo.append(&format!("{}  append-only: true\n{more}", entry(key, "XXX")));
    repo
}

#[test]
fn only_new_points_run() {
    let repo = appending(DYNAMO, &format!("{}  append-only: true\n", entry(VLLM, "XXX")));
    repo.edit(MASTER, "[128, 256]", "[512, 128, 64, 256]");
    repo.edit(MASTER, "[4, 16, 32]}", "[4, 8, 16, 32]}\n          - {tp: 4, conc-list: [4]}");
    let plan = repo.changelog("plan").exits(0).json();
    assert_eq!(concs(&plan["multi_node"]["8k1k"]), "[[512,64]]");
    assert_eq!(concs(&plan["single_node"]["8k1k"]), "[8,4]");
    assert_eq!([&plan["evals"], &plan["multinode_evals"]], [&json!([]); 2]);
    assert_eq!(repo.findings("--evals-only"), ["error eval-conflict 18", "error eval-conflict 25"]);
}

#[test]
fn on_a_merge_commit_main_s_changes_are_not_the_branch_s() {
    let repo = appending(SGLANG, "");
    repo.edit(MASTER, "[8, 64]", "[8, 64, 128]").commit("Mine");
    repo.git(&["switch", "-q", "main"]);
    repo.edit(MASTER, "vllm:v1.0.0", "vllm:v1.1.0").commit("Theirs");
    let planned =
        || concs(&repo.changelog("plan --base-ref main --head-ref work").exits(0).json()["single_node"]["1k1k"]);
    assert_eq!(planned(), "[128]");
    repo.git(&["switch", "-q", "--detach"]);
    repo.git(&["merge", "-q", "--no-edit", "work"]);
    assert_eq!(planned(), "[128]");
}

#[test]
fn anything_but_new_points_is_refused() {
    let fixed_only = "  scenario-type: [fixed-seq-len]\n";
    let new_lengths = "[4, 16, 32]}\n      - {isl: 1024, osl: 1024, search-space: [{tp: 8, conc-list: [4]}]}";
    let agentic =
        "    agentic-coding:\n      - search-space:\n          - {tp: 8, kv-offloading: none, conc-list: [1, 2]}\n";
    let cases = [
        ("", "[4, 16, 32]", "[4, 16, 32]", "adds no point"),
        ("", "[4, 16, 32]", "[4, 32, 64]", "loses concurrency 16"),
        ("", "vllm:v1.0.0", "vllm:v1.1.0", "was changed or removed"),
        ("", "[4, 16, 32]}", new_lengths, "no curve"),
        ("", "[8, 64]", "[8, 64, 128]", "no entry selects"),
        ("", agentic, "", "scenario `agentic-coding` was added or removed"),
        (fixed_only, "[1, 2]", "[1, 2, 3]", "scenario `agentic-coding` changed"),
        (fixed_only, "vllm:v1.0.0", "vllm:v1.1.0", "`image` changed"),
        (&entry(SGLANG, "XXX"), "[4, 16, 32]", "[4, 16, 32, 64]", "every new entry"),
    ];
    for (more, from, to, cause) in cases {
        appending(VLLM, more).edit(MASTER, from, to).changelog("plan").exits(1).reports(cause);
    }
    appending("seal", "").edit(MASTER, SGLANG, "seal").changelog("plan").exits(1).reports("not exist at the base");
}
