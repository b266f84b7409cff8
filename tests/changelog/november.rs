//! Edition 2026-11: a project in a folder, video, retired keys and bound recipes.

use serde_json::json;

use crate::*;

const LOG: &str = "inferencex-e2e/perf-changelog.yaml";
const HERON: &str = "inferencex-e2e/configs/heron-master.yaml";
const AGENTIC: &str = "lynx-fp4-x900-sglang-agentic";
const VIDEO: &str = "finch-bf16-x900-sglang-video";
const ADD_A_POINT: [&str; 2] = ["conc-list: [2, 8]", "conc-list: [2, 4, 8]"];

fn november() -> Sandbox {
    let repo = Sandbox::copy_of("fixtures/november").with_git();
    repo.git(&["switch", "-q", "-c", "work"]);
    repo
}

fn with_entry(key: &str, more: &str) -> Sandbox {
    let repo = november();
    repo.write(LOG, repo.read(LOG) + &entry(key, "XXX") + more);
    repo
}

fn rules(repo: &Sandbox, flags: &str) -> Vec<String> {
    repo.findings(flags).iter().map(|found| found.split(' ').nth(1).unwrap().to_owned()).collect()
}

fn remove_video(repo: &Sandbox) {
    let master = repo.read(HERON);
    repo.write(HERON, master.split(&format!("\n{VIDEO}")).next().unwrap());
}

#[test]
fn video_runs_only_where_it_is_named() {
    let plan = with_entry("'*'", "").changelog("plan").exits(0).json();
    assert!(plan["single_node"]["agentic"].is_array() && plan["single_node"]["video"].is_null());
    assert_eq!(rules(&with_entry(VIDEO, ""), ""), ["video-unselected"]);

    let named = "  scenario-type: [video-generation]\n";
    assert_eq!(with_entry(VIDEO, named).changelog("plan").exits(0).json()["single_node"]["video"][0]["gpus"], 4);
    assert_eq!(rules(&with_entry(VIDEO, &format!("{named}  append-only: true\n")), ""), ["append-only"]);
}

#[test]
fn earlier_editions_have_neither_video_nor_retired() {
    for (more, rule) in
        [("  scenario-type: [video-generation]\n", "invalid-value"), ("  retired: false\n", "unknown-field")]
    {
        assert_eq!(rules(repository().append(&(entry(VLLM, "XXX") + more)), ""), [rule]);
    }
}

#[test]
fn a_retired_key_was_at_the_base_is_gone_and_runs_nothing() {
    let repo = with_entry("finch-*", "  retired: true\n");
    assert_eq!(rules(&repo, ""), ["retired-entry"]);
    remove_video(&repo);
    let ran = repo.changelog("plan").exits(0);
    assert_eq!((&ran.json()["single_node"], &*ran.stderr), (&json!({}), ""));
    assert_eq!(ran.json()["changelog_metadata"]["entries"][0]["retired"], true);
    assert_eq!(rules(&repo, "--all-evals"), ["eval-conflict"]);
    assert_eq!(rules(repo.edit(LOG, "retired: true", "retired: true\n  no-evals: true"), ""), ["retired-entry"]);
    assert_eq!(rules(&with_entry("never-there", "  retired: true\n"), ""), ["retired-entry"]);
}

#[test]
fn add_retires_a_key_by_name_or_from_the_diff() {
    for add in [&*format!("add --retired --config-keys {VIDEO} --description Retire"), "add --from-diff"] {
        let repo = november();
        repo.changelog(add).exits(add.contains("--retired").into());
        remove_video(&repo);
        repo.changelog(add).exits(0).prints("retired: true");
        assert!(repo.findings("--strict").is_empty());
        repo.changelog("add --from-diff").exits(0).reports("nothing to add");
    }
}

#[test]
fn a_draft_names_video_and_the_recipe_values_that_changed() {
    let repo = november();
    repo.edit(HERON, "conc-list: [1, 2]", "conc-list: [1, 2, 4]");
    let block = "inferencex-e2e/configs/srt-recipes/fixed-sequence-single.yaml";
    repo.write(block, repo.read(block) + "setup_script: tune.sh\n");
    repo.changelog("add --from-diff")
        .exits(0)
        .prints("- video-generation")
        .prints("Set recipe.setup_script to tune.sh");
    let plan = repo.changelog("plan").exits(0).json();
    assert_eq!(Vec::from_iter(plan["single_node"].as_object().unwrap().keys()), ["8k1k", "video"]);
}

#[test]
fn a_row_that_no_recipe_fits_is_refused() {
    let repo = with_entry(VLLM, "");
    repo.edit(HERON, "{gpus-per-worker: 4, tp: 4,", "{gpus-per-worker: 2, tp: 2,");
    repo.changelog("plan").exits(1).reports("8k1k.yaml");
    assert_eq!(repo.findings("").len(), 1);
}

#[test]
fn append_only_sees_an_edited_recipe_even_of_a_key_that_it_does_not_list() {
    for (block, key) in [("agentic", AGENTIC), ("fixed-sequence-single", VLLM)] {
        let (repo, block) =
            (with_entry(AGENTIC, "  append-only: true\n"), format!("inferencex-e2e/configs/srt-recipes/{block}.yaml"));
        repo.edit(HERON, ADD_A_POINT[0], ADD_A_POINT[1]).write(&block, repo.read(&block) + "# A comment.\n");
        assert!(repo.findings("").is_empty());

        let line = repo.write(&block, repo.read(&block) + "tuned: true\n").read(&block).lines().count();
        assert_eq!(repo.findings(""), [format!("error append-only-recipe {line}")]);
        let planned = repo.changelog("plan").exits(0).reports("warning[append-only-recipe]").reports("recipe.tuned");
        assert_eq!(concs(&planned.json()["single_node"]["agentic"]), "[4]");
        assert!(planned.stderr.contains(key) || planned.stderr.contains("1 other key"));
    }
}

/// `work` has an entry and the old layout. Since it began, `main` has moved the project and gained an entry.
fn before_the_move() -> Sandbox {
    let repo = repository();
    repo.append(&entry(VLLM, "XXX")).commit("Mine");
    repo.git(&["switch", "-q", "main"]);
    std::fs::create_dir(repo.path("inferencex-e2e")).unwrap();
    repo.git(&["mv", "configs", FILE, "inferencex-e2e"]);
    repo.commit("Move").write(LOG, repo.read(LOG) + &entry(SGLANG, &format!("{PULL}3"))).commit("Theirs");
    repo.git(&["switch", "-q", "work"]);
    repo
}

#[test]
fn a_change_that_moves_the_files_adds_only_its_own_entries() {
    let repo = before_the_move();
    let old_layout = repo.git(&["merge-base", "main", "work"]);
    let keys = |args: &str| {
        let plan = repo.changelog(&format!("plan --base-ref {old_layout} {args}")).exits(0).json();
        plan["changelog_metadata"]["entries"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["config-keys"][0].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(keys("--head-ref main"), [SGLANG]);
    repo.git(&["switch", "-q", "main"]);
    assert_eq!(keys("--head-ref work"), [VLLM]);
    assert_eq!(keys(&format!("--changelog-file {LOG}")), [SGLANG]);

    repo.write(LOG, repo.read(LOG).replace(&format!("{PULL}3"), "TBD"));
    for command in ["fix", "canonicalize --pr-number 3", "add --from-diff"] {
        repo.changelog(&format!("{command} --base-ref {old_layout}")).exits(0);
    }
    assert_eq!(repo.git(&["status", "--porcelain"]), "");

    for (before, after, runs) in [(&*old_layout, "main~1", false), (&old_layout, "main", true)] {
        let event = json!({"ref": "refs/heads/main", "before": before, "after": repo.git(&["rev-parse", after]),
            "repository": {"default_branch": "main"}});
        repo.write(".git/event.json", event.to_string());
        assert_eq!(repo.changelog("trigger --event .git/event.json --format json").exits(0).json()["run"], runs);
    }
}

#[test]
fn a_branch_from_before_the_move_merges_with_the_driver_or_without() {
    for has_driver in [true, false] {
        for operation in ["merge", "rebase"] {
            let repo = before_the_move();
            if has_driver {
                repo.changelog("merge-driver --install").exits(0);
            }
            repo.run(&format!("git {operation} main")).exits((!has_driver).into());
            if !has_driver {
                repo.changelog("resolve-conflict").exits(0);
            }
            assert_eq!(repo.read(LOG), [HISTORY, &entry(SGLANG, &format!("{PULL}3")), &entry(VLLM, "XXX")].concat());
            repo.changelog("validate --strict").exits(0).reports("1 new entry");
        }
    }
}
