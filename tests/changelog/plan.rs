//! Which rows the added entries run.

use serde_json::{Value, json};

use crate::*;

fn plan(entries: &str, flags: &str) -> Value {
    repository().append(entries).changelog(format!("plan --base-ref main {flags}").trim_end()).exits(0).json()
}

fn with(key: &str, field: &str) -> String {
    format!("{}  {field}\n", entry(key, "XXX"))
}

#[test]
fn rows_land_in_their_buckets() {
    let plan = plan(&entry("\"*\"", "TBD").replace("Tune \"*\"", "All"), "");
    assert_eq!(concs(&plan["single_node"]["8k1k"]), "[4,16,32]");
    assert_eq!(concs(&plan["single_node"]["1k1k"]), "[8,64]");
    assert_eq!(concs(&plan["single_node"]["agentic"]), "[1,2]");
    assert_eq!(concs(&plan["multi_node"]["8k1k"]), "[[128,256]]");
    assert_eq!(concs(&plan["evals"]), "[32]");
    assert_eq!(concs(&plan["agentic_evals"]), "[2]");
    assert_eq!(plan["multinode_evals"][0]["eval-conc"], 256);
    let entry = json!({"config-keys": ["*"], "description": ["All"], "pr-link": "TBD",
        "evals-only": false, "all-evals": false, "append-only": false});
    assert_eq!(plan["changelog_metadata"], json!({"base_ref": "main", "head_ref": "HEAD", "entries": [entry]}));
}

#[test]
fn a_scenario_is_claimed_once_and_all_evals_claims_first() {
    let entries = with(VLLM, "scenario-type: [agentic-coding]") + &entry(VLLM, "XXX") + &with(VLLM, "all-evals: true");
    let plan = plan(&entries, "");
    assert_eq!(concs(&plan["single_node"]["agentic"]), "[1,2]");
    assert_eq!(concs(&plan["single_node"]["8k1k"]), "[4,16,32]");
    assert_eq!(concs(&plan["evals"]), "[4,16,32]");
}

#[test]
fn flags_and_fields_narrow_the_sweep() {
    let both = entry(VLLM, "XXX") + &entry(DYNAMO, "XXX");
    let trimmed = plan(&both, "--trim-conc");
    assert_eq!(concs(&trimmed["single_node"]["8k1k"]), "[4]");
    assert_eq!(concs(&trimmed["multi_node"]["8k1k"]), "[[128]]");
    assert_eq!(concs(&trimmed["evals"]), "[32]");
    assert_eq!(plan(&both, "--evals-only")["single_node"], json!({}));
    assert_eq!(concs(&plan(&both, "--all-evals")["single_node"]["8k1k"]), "[4,16,32]");
    assert_eq!(plan(&with(DYNAMO, "eval-min-prefill-ep: 2"), "")["multinode_evals"], json!([]));
}

#[test]
fn bytes_do_not_matter_but_history_does() {
    let (repo, new) = (repository(), entry(VLLM, "XXX"));
    repo.changelog("plan").exits(1).reports("no entry was added");
    let clean = repo.append(&new).changelog("plan").exits(0).stdout;
    let saved_badly = format!("\u{feff}---{new}{}", HISTORY.replace('"', "'").trim_end()).replace('\n', "\r\n");
    assert_eq!(repo.write(FILE, saved_badly).changelog("plan").exits(0).stdout, clean);
    repo.write(FILE, HISTORY.replace("TBD", &format!("{PULL}1")) + &new)
        .changelog("plan")
        .exits(1)
        .reports("old entry");
}

#[test]
fn no_evals_needs_the_september_edition_and_no_eval_flag() {
    let repo = repository();
    repo.append(&with(VLLM, "no-evals: true")).changelog("plan").exits(1).reports("2026-09");
    let plan = repo.changelog("plan --edition 2026-09").exits(0).json();
    assert_eq!((concs(&plan["single_node"]["8k1k"]), concs(&plan["evals"])), ("[4,16,32]".into(), "[]".into()));
    assert_eq!(plan["changelog_metadata"]["entries"][0]["no-evals"], true);
    assert_eq!(repo.findings("--edition 2026-09 --all-evals"), ["error eval-conflict 18"]);
    assert_eq!(repo.append("  evals-only: true\n").findings("--edition 2026-09"), ["error eval-conflict 19"]);
}

#[test]
fn the_table_has_every_job_of_the_plan() {
    let repo = repository();
    repo.append(&entry("'*'", "XXX"));
    insta::assert_snapshot!(repo.changelog("plan --format table").exits(0).stdout);
}
