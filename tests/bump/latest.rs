//! `--latest` and `--check-tag` with the tags in a file.

use crate::{CHANGELOG, MASTER, repository, touched};

const TAGS: &str = ".git/tags.txt";

#[test]
fn each_key_moves_along_its_own_line() {
    let sandbox = repository();
    let engine = "v0.9.0-cu130\nv0.10.0-cu130\nv0.11.0rc1-cu130\nv0.12.0-cu140\nlatest\n";
    sandbox.write(TAGS, format!("{engine}registry.invalid#acme/runtime:1.10.0\nacme/other:2.0.0\n"));

    let ran = sandbox.run(&format!("infx-config bump otter-* --latest --tags-file {TAGS}")).exits(0);

    assert_eq!(ran.stderr.matches("passing over the pre-release `v0.11.0rc1-cu130`").count(), 1);
    let master = sandbox.read(MASTER);
    assert_eq!(master.matches("acme/engine:v0.10.0-cu130").count(), 2);
    assert!(master.contains("registry.invalid/acme/runtime:1.10.0"));
    assert!(sandbox.read(CHANGELOG).contains("v0.10.0-cu130 for otter-fp8-h100-sglang, otter-fp8-h200-sglang"));
}

#[test]
fn tags_that_cannot_be_ordered_are_all_reported_and_nothing_changes() {
    let sandbox = repository();
    sandbox.edit(MASTER, "v0.9.0-cu130", "nightly-1a2b3c4").commit("Follow nightlies");
    sandbox.write(TAGS, "nightly-9f8e7d6\nv0.10.0-cu130\n");

    let ran = sandbox.run(&format!("infx-config bump otter-* --latest --tags-file {TAGS}")).exits(1);

    ran.reports("`nightly-1a2b3c4` has no release or build date")
        .reports("no listed tag is of the same line as `1.2.0`");
    assert!(touched(&sandbox).is_empty());
}

#[test]
fn a_digest_is_dropped_only_with_a_warning() {
    let sandbox = repository();
    sandbox
        .edit(MASTER, "v0.9.0-cu130", &format!("v0.9.0-cu130@sha256:{}", "0".repeat(64)))
        .write(TAGS, "v1.0.0-cu130");
    sandbox
        .run(&format!("infx-config bump otter-fp8-h100-sglang --latest --tags-file {TAGS}"))
        .exits(0)
        .reports("no longer pinned");
    assert!(sandbox.read(MASTER).contains("acme/engine:v1.0.0-cu130 #"));
}

#[test]
fn a_tag_that_is_not_listed_changes_nothing() {
    let sandbox = repository();
    sandbox.write(TAGS, r#"{"name": "acme/engine", "tags": ["v0.10.0-cu130"]}"#);
    let to =
        |tag| sandbox.run(&format!("infx-config bump otter-fp8-h100-sglang --tags-file {TAGS} --to acme/engine:{tag}"));

    to("v0.10.1-cu130").exits(1).reports("did you mean `v0.10.0-cu130`?");
    assert!(touched(&sandbox).is_empty());
    to("v0.10.0-cu130").exits(0);
}

#[test]
#[cfg(not(feature = "registry"))]
fn a_build_without_the_client_says_what_to_do() {
    repository().run("infx-config bump otter-fp4-h200-dynamo --latest").exits(2).reports("--tags-file");
}

#[test]
fn a_range_bounds_the_move_and_never_makes_it_go_back() {
    let within = |range: &str| {
        let sandbox = repository();
        let releases = ["0.8.0", "0.9.0", "0.9.4", "0.9.4.post1", "0.9.5.post1.dev1", "0.10.0", "1.0.0"];
        sandbox.write(TAGS, releases.map(|release| format!("v{release}-cu130\n")).concat());
        let ran = sandbox
            .run(&format!("infx-config bump otter-fp8-h100-sglang --latest --tags-file {TAGS} --within {range}"));
        (ran, sandbox)
    };
    for (range, release) in [("~0.9", "0.9.4.post1"), (">=0.9,<1", "0.10.0"), ("=0.9.0", "0.9.0"), ("*", "1.0.0")] {
        let (ran, sandbox) = within(range);
        ran.exits(0);
        assert!(sandbox.read(MASTER).contains(&format!("acme/engine:v{release}-cu130 #")), "{range}");
    }
    for (range, code, message) in [("~0.8", 1, "is within `~0.8`"), ("~2", 1, "is within `~2`"), ("new", 2, "--within")]
    {
        let (ran, sandbox) = within(range);
        ran.exits(code).reports(message);
        assert!(touched(&sandbox).is_empty());
    }
}
