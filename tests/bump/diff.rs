//! `infx-matrix diff`.

use crate::support::Sandbox;
use crate::{MASTER, repository};

/// A work tree with a change of every kind.
fn changed() -> Sandbox {
    let sandbox = repository();
    sandbox.edit(MASTER, "v0.9.0-cu130", "v0.10.0-cu130").edit(
        MASTER,
        "conc-start: 4, conc-end: 64",
        "conc-start: 8, conc-end: 128",
    );
    sandbox.edit(MASTER, "otter-fp8-h200-sglang", "otter-fp8-h200-renamed");
    sandbox.edit(MASTER, "otter/plain.yaml]", "otter/plain.yaml, PREFILL_NODES=1]");
    sandbox
}

#[test]
fn every_kind_of_change_in_every_format() {
    let sandbox = changed();
    for format in ["table", "markdown", "json"] {
        insta::assert_snapshot!(
            format,
            sandbox.run(&format!("infx-matrix diff --base main --format {format}")).exits(0).stdout
        );
    }
    sandbox.run("infx-matrix diff --base main --exit-code").exits(1);
}

#[test]
fn a_rewrite_that_keeps_the_points_is_no_difference() {
    let sandbox = repository();
    sandbox.edit(MASTER, "conc-start: 4, conc-end: 64", "ep: 1, conc-list: [64, 32, 16, 8, 4]");
    sandbox.run("infx-matrix diff --base main --exit-code").exits(0).prints("No points differ");
}

#[test]
fn what_the_base_gained_since_the_branch_began_is_not_the_branchs() {
    let sandbox = repository();
    sandbox.git(&["checkout", "-q", "-b", "topic"]);
    sandbox.edit(MASTER, "v0.9.0-cu130", "v0.10.0-cu130").commit("Bump");
    sandbox.git(&["checkout", "-q", "main"]);
    sandbox.edit(MASTER, "tp: 4, conc-list", "tp: 2, conc-list").commit("Move on");

    let diff = sandbox.run("infx-matrix diff --base main --head topic --format json").exits(0).json();

    assert_eq!(diff["keys"].as_array().unwrap().len(), 1);
    assert_eq!(diff["keys"][0]["summary"], "5 points, identical except image");
}

#[test]
fn a_broken_head_is_an_error_and_a_broken_base_a_warning() {
    let sandbox = repository();
    sandbox
        .edit(MASTER, "tp: 8", "tp: eight")
        .run("infx-matrix diff --base main")
        .exits(1)
        .reports("lab-master.yaml:15");
    sandbox.commit("Break").edit(MASTER, "tp: eight", "tp: 8");
    sandbox.run("infx-matrix diff --base main").exits(0).reports("has 1 error").prints("new key, 5 points");
    sandbox.run("infx-matrix diff --base mian").exits(2).reports("unknown ref `mian`");
}

#[test]
fn a_configs_text_stays_text_in_markdown() {
    let sandbox = repository();
    sandbox.edit(MASTER, "model: acme/Otter-70B", r#"model: "a|b`<i>""#);
    sandbox.run("infx-matrix diff --base main --format markdown").exits(0).prints(r"<code>a\|b\`&lt;i&gt;</code> |");
}
