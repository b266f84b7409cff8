//! Where the base, the head and their configs come from.

use std::os::unix::fs::PermissionsExt;

use crate::*;

#[test]
fn a_branch_behind_main_is_judged_against_the_merge_base() {
    let repo = repository();
    repo.append(&entry(VLLM, "XXX")).commit("Mine").advance_main(&entry(SGLANG, &format!("{PULL}3")));
    assert!(repo.findings("--base-ref main --head-ref work --strict").is_empty());
    let plan = repo.changelog("plan --base-ref main --head-ref work").exits(0).json();
    assert_eq!(plan["changelog_metadata"]["entries"].as_array().unwrap().len(), 1);
    repo.changelog("canonicalize --base-ref main --pr-number 7").exits(0);
}

#[test]
fn a_hook_during_a_merge_does_not_see_main_s_entries_as_new() {
    let repo = repository();
    repo.append(&entry(VLLM, "XXX")).commit("Mine").advance_main(&entry(SGLANG, &format!("{PULL}3")));
    repo.write(".git/hooks/pre-commit", "#!/bin/sh\nexec infx-changelog validate --strict --pr-number 7\n");
    std::fs::set_permissions(repo.path(".git/hooks/pre-commit"), PermissionsExt::from_mode(0o755)).unwrap();
    repo.run("git merge main").exits(1);
    repo.run("git commit -a --no-edit").exits(1).reports("unresolved merge conflict");
    repo.changelog("resolve-conflict").exits(0);
    repo.run("git commit -a --no-edit").exits(0).reports("1 new entry");
}

#[test]
fn configs_come_from_the_head_ref_unless_it_is_checked_out() {
    let repo = repository();
    repo.append(&entry(SGLANG, "XXX")).edit(MASTER, "[8, 64]", "[8, 128]").commit("Mine");
    let planned =
        || concs(&repo.changelog("plan --base-ref main --head-ref work").exits(0).json()["single_node"]["1k1k"]);
    repo.edit(MASTER, "[8, 128]", "[2]");
    assert_eq!(planned(), "[2]");
    repo.git(&["switch", "-q", "--force", "main"]);
    assert_eq!(planned(), "[8,128]");
}

#[test]
fn a_missing_base_is_named() {
    let (repo, shallow) = (repository(), Sandbox::empty());
    repo.append(&entry(VLLM, "XXX")).commit("Mine").advance_main(&entry(SGLANG, "XXX"));
    repo.changelog("validate --base-ref mian").exits(2).reports("unknown ref `mian`");
    repo.changelog("validate --base-ref=--all").exits(2).reports("unknown ref `--all`");

    let url = format!("file://{}", repo.root().display());
    shallow.git(&["clone", "-q", "--depth=1", "--no-single-branch", &url, "."]);
    shallow.changelog("plan --base-ref origin/main --head-ref HEAD").exits(2).reports("this shallow clone lacks");
    shallow.git(&["fetch", "-q", "--unshallow"]);
    shallow.changelog("plan --base-ref origin/main --head-ref HEAD").exits(0);
}

#[test]
fn the_file_may_be_new_elsewhere_or_named_from_a_subfolder() {
    let repo = repository();
    repo.write("logs/perf.yaml", &entry(VLLM, "XXX")[1..]);
    assert!(repo.findings("--changelog-file logs/perf.yaml --strict").is_empty());
    repo.changelog(&format!("plan --changelog-file {}", repo.path("logs/perf.yaml").display())).exits(0);
    let mut from_below = repo.command("infx-changelog");
    Ran::of(from_below.current_dir(repo.path("logs")).args(["plan", "--changelog-file", "perf.yaml"])).exits(0);
    repo.write("infx.yaml", "paths: {changelog: logs/perf.yaml}\n").changelog("plan").exits(0);
    repo.changelog("plan --changelog-file /perf.yaml").exits(2).reports("outside the repository");
    repo.changelog("plan --changelog-file nowhere.yaml").exits(2).reports("no file nowhere.yaml");
}

#[test]
fn a_plan_starts_four_git_processes() {
    let repo = repository();
    repo.append(&entry(VLLM, "XXX")).commit("Mine");
    let started = || {
        repo.write(".git/trace", "");
        let mut plan = repo.command("infx-changelog");
        plan.env("GIT_TRACE", repo.path(".git/trace")).args(["plan", "--base-ref", "main", "--head-ref", "work"]);
        Ran::of(&mut plan).exits(0);
        repo.read(".git/trace").matches("built-in: git").count()
    };
    assert_eq!(started(), 4);
    repo.advance_main(&entry(SGLANG, "XXX"));
    assert_eq!(started(), 4);
}
