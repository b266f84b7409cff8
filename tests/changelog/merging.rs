//! Two branches that both append.

use crate::*;

/// The entries that `main` and `work` each add.
fn sides() -> (String, String) {
    (entry(SGLANG, &format!("{PULL}3")), entry(VLLM, "XXX"))
}

fn diverged() -> Sandbox {
    let (repo, (theirs, mine)) = (repository(), sides());
    repo.append(&mine).commit("Mine").advance_main(&theirs);
    repo
}

fn with_driver(repo: Sandbox) -> Sandbox {
    repo.changelog("merge-driver --install").exits(0);
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
    repo
}

fn merged() -> String {
    format!("{HISTORY}{}{}", sides().0, sides().1)
}

const WAYS: [(&str, &str); 6] = [
    ("work", "git merge --no-edit main"),
    ("work", "git rebase main"),
    ("work", "git rebase --apply main"),
    ("work", "git pull --no-rebase --no-edit . main"),
    ("main", "git merge --no-edit work"),
    ("main", "git cherry-pick work"),
];

#[test]
fn the_driver_puts_main_first_however_they_are_joined() {
    for (branch, join) in WAYS {
        let repo = with_driver(diverged());
        repo.git(&["switch", "-q", branch]);
        repo.run(join).exits(0);
        assert_eq!(repo.read(FILE), merged(), "{join} on {branch}");
    }
}

#[test]
fn resolve_conflict_puts_main_first_however_they_are_joined() {
    for (branch, join) in WAYS {
        let repo = diverged();
        repo.git(&["switch", "-q", branch]);
        repo.run(join).exits(1);
        repo.changelog("resolve-conflict").exits(0);
        assert_eq!(repo.read(FILE), merged(), "{join} on {branch}");
        repo.changelog("resolve-conflict --pr-number 7").exits(0);
        assert_eq!(repo.read(FILE), merged().replace("XXX", &format!("{PULL}7")));
    }
}

#[test]
fn a_main_branch_of_another_name_can_be_named() {
    let repo = diverged();
    repo.git(&["branch", "-m", "main", "trunk"]);
    repo.changelog("merge-driver --install --main-ref trunk").exits(0);
    repo.git(&["switch", "-q", "trunk"]);
    repo.git(&["merge", "--no-edit", "work"]);
    assert_eq!(repo.read(FILE), merged());
}

#[test]
fn the_driver_mends_separators_and_leaves_links_alone() {
    let (repo, (theirs, _)) = (with_driver(repository()), sides());
    let mine = entry(VLLM, "TBD");
    repo.write(FILE, HISTORY.replace("  \n", "\n") + mine.trim()).commit("Mine").advance_main(&theirs);
    repo.git(&["merge", "--no-edit", "main"]);
    assert_eq!(repo.read(FILE), format!("{HISTORY}{theirs}{mine}"));
}

#[test]
fn a_rebase_carries_later_changes_to_the_branch_s_own_entry() {
    let repo = with_driver(diverged());
    repo.edit(FILE, "XXX", &format!("{PULL}7")).commit("Link");
    repo.edit(FILE, &format!("Tune {VLLM}"), "Reworded").commit("Reword");
    repo.git(&["rebase", "main"]);
    assert_eq!(
        repo.read(FILE),
        merged().replace("XXX", &format!("{PULL}7")).replace(&format!("Tune {VLLM}"), "Reworded")
    );
}

#[test]
fn a_cherry_pick_takes_only_its_own_entry() {
    let (repo, later) = (with_driver(diverged()), entry(DYNAMO, "XXX"));
    repo.append(&later).commit("Later");
    repo.git(&["switch", "-q", "main"]);
    repo.git(&["cherry-pick", "work"]);
    assert_eq!(repo.read(FILE), format!("{HISTORY}{}{later}", sides().0));
}

#[test]
fn edited_history_leaves_an_ordinary_conflict() {
    let repo = with_driver(diverged());
    repo.edit(FILE, "新增配置", "改动").commit("Edit");
    repo.run("git merge --no-edit main").exits(1).reports("an old entry was edited");
    let text = repo.read(FILE);
    assert!(["<<<<<<< ours", "改动", VLLM, SGLANG].iter().all(|part| text.contains(part)), "{text}");
    repo.refuses("resolve-conflict", 1).reports("an old entry was edited");
    assert_eq!(repo.findings(""), ["error conflict-marker 4", "error conflict-marker 18"]);
}

#[test]
fn an_edit_far_from_the_other_side_s_entry_conflicts_too() {
    let (first, second) = HISTORY.split_once("  \n").unwrap();
    let edits = [HISTORY.replace("新增配置", "改动"), second.to_owned(), format!("{second}\n{first}")];
    for (edited, (branch, join)) in edits.iter().flat_map(|edited| [WAYS[0], WAYS[1], WAYS[4]].map(|way| (edited, way)))
    {
        let repo = with_driver(repository());
        repo.write(FILE, edited).commit("Edit").advance_main(&sides().0);
        repo.git(&["switch", "-q", branch]);
        repo.run(join).exits(1).reports("an old entry was edited");
        let text = repo.read(FILE);
        assert!(text.contains("<<<<<<< ours") && text.contains(SGLANG), "{join}\n{text}");
        assert!(HISTORY.lines().chain(edited.lines()).all(|line| text.contains(line)), "{join}\n{text}");
    }
}

#[test]
fn only_the_main_branch_may_bring_an_edit_of_history() {
    let repo = with_driver(diverged());
    repo.git(&["switch", "-q", "-c", "other", "main"]);
    let edited = repo.edit(FILE, "新增配置", "改动").commit("Edit").read(FILE);
    repo.git(&["switch", "-q", "work"]);
    repo.run("git merge --no-edit other").exits(1).reports("an old entry was edited");
    repo.git(&["merge", "--abort"]);
    repo.git(&["branch", "-f", "main", "other"]);
    repo.git(&["merge", "--no-edit", "main"]);
    assert_eq!(repo.read(FILE), edited + &sides().1);
}

#[test]
fn comments_survive_a_merge() {
    let repo = with_driver(repository());
    let corrected = repo.edit(FILE, "pull/2", "pull/22 # was a typo").commit("Correct").read(FILE);
    repo.advance_main(&sides().0).git(&["merge", "--no-edit", "main"]);
    assert_eq!(repo.read(FILE), corrected + &sides().0);

    let repo = with_driver(repository());
    repo.append(&entry(SGLANG, "XXX # ask first")).commit("Same").advance_main(&sides().0);
    repo.run("git merge --no-edit main").exits(1);
    assert!(repo.read(FILE).contains("# ask first"));
}

#[test]
fn a_driver_that_is_gone_leaves_both_sides() {
    let repo = with_driver(diverged());
    let driver = repo.git(&["config", "merge.infx-changelog.driver"]);
    repo.git(&["config", "merge.infx-changelog.driver", &driver.replace("/infx-changelog", "/moved-away")]);
    repo.run("git merge --no-edit main").exits(1);
    assert!(["<<<<<<< ours", VLLM, SGLANG].iter().all(|part| repo.read(FILE).contains(part)));
}

#[test]
fn resolve_conflict_refuses_a_bad_branch_or_an_empty_result() {
    let repo = diverged();
    repo.refuses("resolve-conflict", 2).reports("no conflict");
    repo.edit(FILE, "XXX", "TBD").commit("Link").run("git merge main").exits(1);
    repo.refuses("resolve-conflict --pr-number 7", 1).reports("TBD");

    let repo = repository();
    repo.append(&entry(SGLANG, "XXX")).commit("Same").advance_main(&sides().0).run("git merge main").exits(1);
    repo.refuses("resolve-conflict", 1).reports("already has every entry");
}

#[test]
fn a_link_correction_is_applied_again() {
    let repo = repository();
    repo.edit(FILE, "pull/2", "pull/22").commit("Correct").advance_main(&sides().0);
    repo.git(&["switch", "-q", "main"]);
    repo.edit(FILE, "\"Raise the batch size\"", "'Raise the batch size'").commit("Requote");
    let expected = repo.read(FILE).replace("pull/2\n", "pull/22\n");
    repo.git(&["switch", "-q", "work"]);
    repo.run("git merge main").exits(1);
    repo.changelog("resolve-conflict --pr-number 7").exits(0);
    assert_eq!(repo.read(FILE), expected);
}

#[test]
fn the_driver_is_installed_once_for_an_awkward_path() {
    let (repo, path) = (repository(), "perf logs/[new].yaml");
    for _ in 0..2 {
        Ran::of(repo.command("infx-changelog").args(["merge-driver", "--install", "--changelog-file", path])).exits(0);
    }
    assert_eq!(repo.read(".git/info/attributes").matches("\"/perf logs").count(), 1);
    assert!(repo.git(&["check-attr", "merge", path]).ends_with("infx-changelog"));
    assert!(repo.git(&["check-attr", "merge", "perf logs/n.yaml"]).ends_with("unspecified"));
}

#[test]
fn a_linked_work_tree_shares_the_driver_and_has_its_own_rebase() {
    let (repo, linked) = (diverged(), Sandbox::empty());
    repo.git(&["switch", "-q", "main"]);
    repo.git(&["worktree", "add", "-q", linked.root().to_str().unwrap(), "work"]);
    linked.run("git rebase main").exits(1);
    linked.changelog("resolve-conflict").exits(0);
    assert_eq!(linked.read(FILE), merged());

    linked.git(&["rebase", "--abort"]);
    let linked = with_driver(linked);
    linked.git(&["merge", "--no-edit", "main"]);
    assert_eq!(linked.read(FILE), merged());
    assert!(linked.findings("--strict").is_empty());
    assert!(repo.git(&["check-attr", "merge", FILE]).ends_with("infx-changelog"));
}
