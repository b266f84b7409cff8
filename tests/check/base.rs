//! Which files are read, and which findings are shown.

use crate::support::Ran;
use crate::{CHANGELOG, MASTER, RECIPE, SCRIPT, findings, list_in_changelog, repository};

#[test]
fn the_work_tree_the_index_and_a_revision_are_told_apart() {
    let repository = repository();
    repository.edit(RECIPE, "v1.2.0", "v1.2.1").commit("Drift");
    repository.edit(RECIPE, "v1.2.1", "v1.2.0").edit(MASTER, "ep: 4", "ep: 3").git(&["add", "-A"]);
    repository.edit(MASTER, "ep: 3", "ep: 4").edit(MASTER, "v1.4.0", "latest");
    let found = |flags: &str| findings(&repository.run(&format!("infx-check --format json{flags}")));

    assert_eq!(found(""), ["warning mutable-image lab-master.yaml:2"]);
    assert_eq!(found(" --staged"), ["error gpu-topology lab-master.yaml:15"]);
    assert_eq!(found(" --head HEAD"), ["error container-mismatch agg.yaml:2"]);
    assert!(found(" --head HEAD~1").is_empty());
}

#[test]
fn old_findings_stay_hidden_when_their_lines_move() {
    let repository = repository();
    repository.edit(MASTER, "ep: 4", "ep: 3").edit(SCRIPT, "serving \\", "serving \\ ").commit("Old faults");
    repository.edit(MASTER, "vole-fp8", "# Moved down.\nvole-fp8").edit(SCRIPT, "vllm serve", "\nvllm serve");
    repository.run("infx-check").exits(1);
    repository.run("infx-check --base").exits(0).reports("no findings").reports("not shown: 2 findings that revision");

    // A second finding that reads like the first is new, and is the one that is shown.
    repository.edit(SCRIPT, "vllm serve", "vllm \\ \n serve");
    list_in_changelog(&repository, "vole-fp8-x900-vllm");
    let ran = repository.run("infx-check --base main --format json").exits(1);
    assert_eq!(findings(&ran), ["error shell-continuation vole_fp8_x900.sh:6"]);
}

#[test]
fn what_main_did_is_not_blamed_on_a_branch_that_is_behind_or_merging() {
    let repository = repository();
    repository.git(&["branch", "topic"]);
    repository.edit(MASTER, "v1.4.0", "v1.5.0").commit("Unlisted on main");
    repository.git(&["switch", "-q", "topic"]);
    repository.write("README.md", "Notes\n").commit("Notes");
    repository.run("infx-check --base main").exits(0).reports("no findings");

    repository.git(&["merge", "--no-commit", "main"]);
    repository.run("infx-check --base main --staged").exits(0).reports("no findings");
}

#[test]
fn a_broken_entry_is_one_finding_on_either_side() {
    let repository = repository();
    repository.edit(MASTER, "tp: 4, ep", "tp: 4, epp");
    let ran = repository.run("infx-check --base main --format json").exits(1).reports("not checked: 1 key");
    assert_eq!(findings(&ran), ["error unknown-field lab-master.yaml:15"]);

    repository.commit("Break").edit(MASTER, "epp", "ep");
    repository.run("infx-check --base main").exits(0).reports("no findings").reports("1 key for a changelog entry");
}

#[test]
fn the_changelog_is_judged_by_its_own_rules_and_flags() {
    let repository = repository();
    repository.edit(MASTER, "v1.4.0", "v1.5.0");
    list_in_changelog(&repository, "vole-fp8-x900-vllm");
    let found = |flags: &str| findings(&repository.run(&format!("infx-check --base main --format json{flags}")));
    assert!(found(" --pr-number 2 --strict").is_empty());
    assert_eq!(found(" --merged"), ["error pr-link perf-changelog.yaml:11"]);

    // The entry that was meant to list the key is the fault, and the key is not.
    repository.edit(CHANGELOG, "  description:\n    - Rerun\n", "");
    assert_eq!(found(""), ["error missing-field perf-changelog.yaml:7"]);
}

#[test]
fn a_first_commit_of_configs_has_a_base_too() {
    let repository = repository();
    let nothing = repository.git(&["mktree"]);
    let root = repository.git(&["commit-tree", "-m", "Empty", &nothing]);
    repository.git(&["reset", "--soft", &root]);
    let ran = repository.run("infx-check --base main --staged --format json").exits(0);
    let rules =
        ["vendor-image lab-master.yaml:46", "engine-first lab-master.yaml:50", "engine-first lab-master.yaml:74"];
    assert_eq!(findings(&ran), rules.map(|found| format!("warning {found}")));
}

#[test]
fn waivers_and_levels_decide_what_fails() {
    let repository = repository();
    repository.edit(RECIPE, "v1.2.0", "v1.2.1").edit(MASTER, "v1.4.0", "latest");
    let waive = |place: &str| {
        format!("checks:\n  waivers:\n  - {{rule: container-mismatch, place: '{place}', reason: Known}}\n")
    };
    for place in [RECIPE, "vole-fp8-r77-dynamo-vllm-agg", "*/vole/*.yaml"] {
        repository.write("infx.yaml", waive(place)).run("infx-check").exits(0).reports("not shown: 1 waived finding");
    }
    repository.write("infx.yaml", waive("vole-fp8-r77")).run("infx-check").exits(1).reports("[unused-waiver]");

    repository.write("infx.yaml", "checks: {levels: {container-mismatch: ignore, mutable-image: error}}");
    assert_eq!(
        findings(&repository.run("infx-check --format json").exits(1)),
        ["error mutable-image lab-master.yaml:2"]
    );
}

#[test]
fn a_waiver_needs_a_reason_and_its_removal_brings_the_finding_back() {
    let repository = repository();
    repository.write("infx.yaml", "checks: {waivers: [{rule: container-mismatch, place: '*'}]}");
    repository.run("infx-check").exits(1).reports("`reason`");

    repository.edit("infx.yaml", "'*'", "'*', reason: Known").edit(RECIPE, "v1.2.0", "v1.2.1").commit("Waive");
    repository.write("infx.yaml", "").run("infx-check --base main").exits(1).reports("[container-mismatch]");
}

#[test]
fn every_format_shows_both_places() {
    let repository = repository();
    repository.edit(RECIPE, "v1.2.0", "v1.2.1");
    for format in ["human", "github", "json", "sarif"] {
        let ran = repository.run(&format!("infx-check --format {format}")).exits(1);
        let findings = if format == "human" { ran.stderr } else { ran.stdout };
        assert!(findings.contains(RECIPE) && findings.contains(MASTER), "{format}: {findings}");
    }
    let under_actions = Ran::of(repository.command("infx-check").env("GITHUB_ACTIONS", "true"));
    assert!(under_actions.stdout.starts_with(&format!("::error file={RECIPE},line=2,")));
}

#[test]
fn what_cannot_be_opened_exits_2() {
    let repository = repository();
    repository.run("infx-check --base mian").exits(2).reports("unknown ref `mian`");
    repository.run("infx-check --base=--output=x").exits(2).reports("unknown ref");
    repository.run("infx-check --root runners").exits(2).reports("there is no file configs/*-master.yaml");
    repository.run("infx-check --pr-number 1").exits(2).reports("--base");
    repository.run("infx-check --base main impact configs").exits(2).reports("after the subcommand");
}

#[test]
fn a_move_to_the_next_edition_changes_no_point() {
    let repository = repository();
    repository.edit(
        "configs/runners.yaml",
        "hardware:",
        "hardware:\n  r77: {available-cpu-dram-mib: 1, gpus-per-node: 4}",
    );
    repository.edit(MASTER, "num-worker: 0, tp: 2", "num-worker: 0, tp: 1").commit("Hardware");
    repository.edit(MASTER, "prefill: {num-worker: 1", "worker: {num-worker: 1");
    repository.edit(MASTER, "decode: {num-worker: 0, tp: 1, ep: 8, dp-attn: true}", "num-nodes: 2");
    repository.run("infx-check --base main").exits(0).reports("checked 5 keys").reports("no findings");

    repository.edit(MASTER, "kv-p2p-transfer: nixl", "kv-p2p-transfer: mooncake");
    repository.run("infx-check --base main").exits(1).reports("[change-not-listed]");
}

#[test]
fn a_patch_is_covered_by_the_waiver_that_its_pull_request_adds() {
    let repository = repository();
    repository.write("docs/waiver/3.md", "An earlier fix.\n").commit("Waive");
    repository.edit(SCRIPT, "vllm serve", "patch -p1 < fix.diff\nvllm serve");
    list_in_changelog(&repository, "vole-fp8-x900-vllm");
    repository.run("infx-check --base main").reports("warning[engine-patch]");

    repository.write("docs/waiver/7.md", "The image cannot load the model.\n");
    repository.run("infx-check --base main").reports("no findings").reports("1 waived finding");
    repository.run("infx-check --base main --pr-number 7").reports("no findings");
    repository.run("infx-check --base main --pr-number 8").reports("warning[engine-patch]");
}

#[test]
fn a_tag_without_its_repository_is_known_by_its_line() {
    let repository = repository();
    repository.edit(MASTER, "v0.7.1-cu130", "v0.7.3-cu130");
    list_in_changelog(&repository, "vole-fp4-x900-sglang-agentic");
    repository.edit(CHANGELOG, "Rerun", "Follow v0.7.2 of 2026-01-05, and v0.7.2-rocm700");
    repository.run("infx-check --base main").reports("no findings");
    repository.edit(CHANGELOG, "rocm700", "cu130");
    repository.run("infx-check --base main").reports("names `v0.7.2-cu130`, but the key runs `v0.7.3-cu130`");
}

#[test]
fn a_link_may_point_to_the_repository_that_ci_runs_for() {
    let repository = repository();
    list_in_changelog(repository.edit(MASTER, "v1.4.0", "v1.5.0"), "vole-fp8-x900-vllm");
    repository.edit(CHANGELOG, "XXX", "https://github.com/example/lab/pull/2");
    repository.run("infx-check --base main").exits(1).reports("[pr-link]");
    Ran::of(repository.command("infx-check").args(["--base", "main"]).env("GITHUB_REPOSITORY", "example/lab")).exits(0);
}

#[test]
fn a_key_is_followed_again_when_anything_that_it_reads_changes() {
    let pin = "benchmarks/single_node/agentic/vole_fp4_x900_mtp.sh";
    let edits = [
        ("golden_al_distribution/vole_mtp.yaml", "2.6", "2.7"),
        ("benchmarks/benchmark_lib.sh", "run_benchmark_serving()", "TP=1\nrun_benchmark_serving()"),
        (pin, "=2.6", "=2.7"),
    ];
    for (file, from, to) in edits {
        let repository = repository();
        let whole = findings(&repository.edit(file, from, to).run("infx-check --format json"));
        let new = findings(&repository.run("infx-check --base main --format json"));
        assert!(!whole.is_empty() && whole.iter().all(|found| new.contains(found)), "{whole:?} and {new:?}");
    }

    let repository = repository();
    let waiver = format!("checks: {{waivers: [{{rule: golden-acceptance, place: {pin}, reason: Known}}]}}");
    repository.edit(pin, "=2.6", "=2.7").write("infx.yaml", waiver).commit("Waive");
    repository.run("infx-check --base main").exits(0).reports("no findings").reports("1 waived finding");
}
