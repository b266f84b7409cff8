//! Edition 2026-11: finding the project, and reporting to GitHub from within it.

use crate::support::{Ran, Sandbox};

const MASTER: &str = "inferencex-e2e/configs/heron-master.yaml";

fn november() -> Sandbox {
    Sandbox::copy_of("fixtures/november").with_git()
}

#[test]
fn the_project_is_found_from_anywhere_in_the_checkout() {
    let checkout = november();
    checkout.write("docs/notes.md", "");
    for folder in ["", "docs", "inferencex-e2e", "inferencex-e2e/benchmarks/multi_node"] {
        let mut validate = checkout.command("infx-config");
        Ran::of(validate.arg("validate").current_dir(checkout.path(folder))).exits(0).reports("14 files: no findings");
    }
    let elsewhere = Sandbox::empty();
    let mut validate = elsewhere.command("infx-config");
    Ran::of(validate.arg("validate").env("INFERENCEX_REPOSITORY_ROOT", checkout.root())).exits(0);
}

#[test]
fn github_gets_paths_from_the_top_of_the_checkout() {
    let checkout = november();
    checkout.edit(MASTER, "spec-decoding", "spec_decoding");
    let report = |format| checkout.run(&format!("infx-config validate --format {format} {MASTER}")).exits(1);
    assert_eq!(report("json").json()[0]["file"], "configs/heron-master.yaml");
    report("github").prints(&format!("::error file={MASTER},line=16,col=41,"));
    let result = &report("sarif").json()["runs"][0]["results"][0];
    assert_eq!(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], MASTER);
    assert_eq!(result["fixes"][0]["artifactChanges"][0]["artifactLocation"]["uri"], MASTER);
}

#[test]
fn a_new_srt_slurm_key_only_warns() {
    let checkout = november();
    checkout.edit(
        "inferencex-e2e/configs/runners.yaml",
        "network-interface: eth0",
        "network-interface: eth0\n        x: 1",
    );
    checkout.run("infx-config validate").exits(0).reports("1 warning");
    checkout.run("infx-matrix full-sweep").exits(0);
}

#[test]
fn junes_layout_is_one_message() {
    let fork = Sandbox::empty();
    fork.write(".github/configs/runners.yaml", "x900: [x900-heron_0]\n");
    fork.write(
        ".github/configs/a-master.yaml",
        "a: {scenarios: {agentic-coding: [{search-space: [{offloading: none}]}]}}",
    );
    for files in ["", " .github/configs/a-master.yaml", " .github/configs/runners.yaml"] {
        fork.run(&format!("infx-config validate{files}")).exits(1).reports("June 2026").reports(": 1 error");
    }
    fork.run("infx-matrix full-sweep").exits(1).reports("June 2026");
}
