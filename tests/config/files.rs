//! Which files are checked, and as what.

use crate::support::{Ran, Sandbox};

const HERON: &str = "configs/heron-master.yaml";

fn demo() -> Sandbox {
    Sandbox::copy_of("fixtures/demo")
}

#[test]
fn with_no_arguments_checks_the_repository_from_any_folder() {
    let demo = demo();
    demo.run("infx-config validate").exits(0).reports("checked 4 files: no findings");
    demo.edit("configs/runners.yaml", "gpus-per-node: 8", "gpus-per-node: 0");
    let from_inside =
        Ran::of(demo.command("infx-config").args(["validate", "runners.yaml"]).current_dir(demo.path("configs")));
    from_inside.exits(1).reports("--> configs/runners.yaml:");
    Ran::of(Sandbox::empty().command("infx-config").arg("validate").arg("--root").arg(demo.root()))
        .exits(1)
        .reports("--> configs/runners.yaml:");
}

#[test]
fn tells_kinds_by_content_and_skips_the_rest() {
    let demo = demo();
    demo.write("draft 草稿.yml", demo.read(HERON).replace("tp: 4", "tp: four"));
    demo.write("machines.yaml", "labels: {x900: [a], r77: []}\n").write("logo.png", b"\x89PNG\xff");
    let others = ["perf-changelog.yaml", "configs/ci-priority.yaml", "logo.png"];
    let skipped = Ran::of(demo.command("infx-config").arg("validate").args(others)).exits(0);
    assert_eq!(skipped.stderr.matches("note: skipped").count(), others.len());
    Ran::of(demo.command("infx-config").args(["validate", "draft 草稿.yml"]))
        .exits(1)
        .reports("`tp` must be a whole number");
    demo.run("infx-config validate machines.yaml").exits(1).reports("`r77` is empty");
}

#[test]
fn one_named_file_is_held_against_the_keys_of_the_others() {
    let demo = demo();
    demo.edit(HERON, "otter-fp8-x900-vllm:", "otter-fp8-r77-dynamo-sglang:");
    let found = demo.run(&format!("infx-config validate --format json {HERON}")).exits(1).json();
    assert_eq!((&found[0]["rule"], &found[0]["file"]), (&"duplicate-key".into(), &HERON.into()));
    assert_eq!(found[0]["related"][0]["file"], "configs/badger-master.yaml");
}

#[test]
fn a_file_that_cannot_be_opened_is_not_a_finding() {
    demo()
        .run("infx-config validate configs/gone-master.yaml")
        .exits(2)
        .reports("there is no file configs/gone-master.yaml");
    demo().run("infx-config validate gone.txt").exits(2).reports("gone.txt");
    demo().run("infx-config validate configs").exits(2).reports("cannot read");
    Sandbox::empty().run("infx-config validate").exits(2).reports("configs/*-master.yaml");
}

#[test]
fn settings_move_the_files() {
    let demo = demo();
    demo.write("bench/a.yaml", demo.read(HERON)).write("bench/machines.yml", "labels: {x900: []}\n");
    demo.write("infx.yaml", "paths: {masters: ['bench/*.yaml'], runners: bench/machines.yml}\n");
    demo.run("infx-config validate").exits(1).reports("bench/machines.yml:1:10").reports("checked 3 files: 1 error");
}

#[test]
fn a_later_layout_is_one_message() {
    let moved = Sandbox::empty();
    moved.write("inferencex-e2e/configs/amd-master.yaml", "a: {b: c}\n");
    let clustered = demo();
    clustered.write("configs/runners.yaml", "clusters: {heron: {}}\n").edit(
        HERON,
        "  runner: x900\n",
        "  cluster: heron\n",
    );
    for sandbox in [moved, clustered] {
        let found = sandbox.run("infx-config validate --format json").exits(1).json();
        assert_eq!((found.as_array().unwrap().len(), &found[0]["rule"]), (1, &"unsupported-layout".into()));
    }
}

#[test]
fn version_1_settings_open_whole() {
    let source = infx_source::read_source(crate::support::checkout("tests/config/settings-v1.yaml")).unwrap();
    let settings = infx_config::Settings::parse(source).unwrap();
    assert_eq!(
        (settings.repository.as_str(), settings.edition),
        ("example/lab", Some(infx_config::Edition::September2026))
    );
    assert_eq!((settings.paths.fleets.as_str(), settings.paths.masters.len()), ("ops/fleets", 2));
    assert_eq!(settings.seq_len_name(infx_config::Lengths { isl: 32768, osl: 512 }), "long");
    assert_eq!(settings.vendor_evals["otter"].suite, "tools");
    assert_eq!((settings.checks.waivers.len(), settings.checks.max_jobs), (1, 128));
}

#[test]
fn workflows_and_scripts_are_skipped_whatever_they_are_called_or_mention() {
    let demo = demo();
    demo.write(".github/workflows/build-master.yml", "on: push\njobs: {}\n");
    demo.write("tool", "#!/bin/sh\nyq '.[].scenarios' a: b: | grep search-space\n");
    demo.run("infx-config validate .github/workflows/build-master.yml tool").exits(0).reports("checked 0 files");
}

#[test]
#[cfg(unix)]
fn a_pipe_is_read_once() {
    let demo = demo();
    let script = format!("cat {HERON} | infx-config validate /dev/stdin");
    Ran::of(demo.command("sh").args(["-c", &script])).exits(0).reports("checked 1 file: no findings");
}

#[test]
fn a_repeated_field_names_its_entry_in_flow_style_too() {
    let found = Sandbox::empty()
        .write("a-master.yaml", "{first: {}, second: {model: a, model: b}, third: {}}")
        .run("infx-config validate a-master.yaml --format json");
    found.exits(1).prints("second: `model` is repeated");
}

#[test]
fn a_retired_file_may_share_keys_but_a_draft_beside_the_others_may_not() {
    let demo = demo();
    demo.write("configs/retired/old-master.yaml", demo.read(HERON)).write("configs/draft.yaml", demo.read(HERON));
    demo.run(&format!("infx-config validate {HERON} configs/retired/old-master.yaml"))
        .exits(0)
        .reports("checked 2 files");
    demo.run(&format!("infx-config validate {HERON} configs/draft.yaml")).exits(1).reports("duplicate-key");
}
