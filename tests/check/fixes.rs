//! `--fix` and `--diff`.

use crate::support::Sandbox;
use crate::{CHANGELOG, MASTER, list_in_changelog, repository};

/// A misspelt key, `dp_attn` and a quoted number.
fn with_slips() -> Sandbox {
    let repository = repository();
    repository.edit(MASTER, "precision: fp8", "precison: fp8").edit(MASTER, "dp-attn: false", "dp_attn: false");
    repository.edit(MASTER, "{tp: 4, ep", "{tp: '4', ep");
    repository
}

#[test]
fn slips_are_repaired_and_nothing_else_changes() {
    let repository = with_slips();
    repository.run("infx-check").exits(1).reports("--fix would repair 3 findings");
    repository.run("infx-check --fix").exits(0).reports(&format!("fixed {MASTER}")).reports("no findings");
    assert_eq!(repository.git(&["status", "--short"]), "");
}

#[test]
fn a_diff_writes_nothing_and_git_can_apply_it() {
    let repository = with_slips();
    let before = repository.read(MASTER);
    let ran = repository.run("infx-check --diff").exits(1).prints("+          dp-attn: false\n");
    assert_eq!(repository.read(MASTER), before);
    repository.write("fixes.diff", ran.stdout).git(&["apply", "fixes.diff"]);
    assert_eq!(repository.run("infx-check --diff").exits(0).stdout, "");
}

#[test]
fn sarif_has_the_fix() {
    let log = with_slips().run("infx-check --format sarif").exits(1).json();
    let replacement = &log["runs"][0]["results"][0]["fixes"][0]["artifactChanges"][0]["replacements"][0];
    assert_eq!(replacement["insertedContent"]["text"], "precision");
}

#[test]
fn what_has_no_single_repair_is_left_and_still_fails() {
    let repository = with_slips();
    repository.edit(MASTER, "ep: 4", "ep: 3").run("infx-check --fix").exits(1).reports("[gpu-topology]");
    assert_eq!(repository.git(&["diff", "--numstat"]), format!("1\t1\t{MASTER}"));
    repository.run("infx-check --fix --staged").exits(2);
}

#[test]
fn a_change_that_a_slip_hid_gets_its_changelog_entry() {
    let repository = with_slips();
    repository.edit(MASTER, "v1.4.0", "v1.5.0").edit(MASTER, "v1.3.0", "v1.5.0");
    repository.run("infx-check --base main --pr-number 7 --fix").exits(0).reports("no findings");
    let changelog = repository.read(CHANGELOG);
    for text in ["- vole-fp8-x900-vllm\n", "- vole-fp8-x900-vllm-mtp\n", "to vllm/engine:v1.5.0", "/pull/7\n"] {
        assert!(changelog.contains(text), "no {text:?} in\n{changelog}");
    }
    assert_eq!(changelog.matches("config-keys").count(), 2, "both keys share one new entry");
    repository.run("infx-changelog validate --base-ref main --pr-number 7 --strict").exits(0);
    repository.run("infx-check --base main --pr-number 7 --fix").exits(0);
    assert_eq!(repository.read(CHANGELOG), changelog);
}

#[test]
fn a_tbd_link_becomes_the_pull_requests() {
    let repository = repository();
    list_in_changelog(repository.edit(MASTER, "v1.4.0", "v1.5.0"), "vole-fp8-x900-vllm");
    repository.edit(CHANGELOG, "XXX", "TBD").run("infx-check --base main --pr-number 7 --fix").exits(0);
    assert!(repository.read(CHANGELOG).ends_with("/pull/7\n"));
}
