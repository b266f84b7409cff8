//! What `bump --to` writes, and when it writes nothing.

use crate::support::Ran;
use crate::{CHANGELOG, MASTER, repository, touched};

const BUMP: &str = "infx-config bump otter-fp8-h100-sglang --to acme/engine:v0.10.0-cu130";

fn bumped(master: &str) -> String {
    master.replacen("v0.9.0-cu130", "v0.10.0-cu130", 1)
}

#[test]
fn one_line_changes_and_one_entry_is_added() {
    let sandbox = repository();
    let (master, changelog) = (sandbox.read(MASTER), sandbox.read(CHANGELOG));

    let ran = sandbox.run(BUMP).exits(0);

    insta::assert_snapshot!(ran.stdout + &ran.stderr);
    assert_eq!(sandbox.read(MASTER), bumped(&master));
    assert!(
        sandbox.read(CHANGELOG).starts_with(&format!("{changelog}\n- config-keys:\n    - otter-fp8-h100-sglang\n"))
    );
    assert_eq!(touched(&sandbox), ["lab-master.yaml", CHANGELOG]);
    sandbox.run("infx-changelog validate --strict --base-ref main").exits(0);
}

#[test]
fn a_dry_run_prints_the_same_and_writes_nothing() {
    let sandbox = repository();
    let dry = sandbox.run(&format!("{BUMP} --dry-run")).exits(0).reports("dry run");
    assert!(touched(&sandbox).is_empty());
    assert_eq!(dry.stdout, sandbox.run(BUMP).exits(0).stdout);
}

#[test]
fn a_second_run_changes_nothing() {
    let sandbox = repository();
    sandbox.run(BUMP).exits(0);
    sandbox.commit("Bump");
    sandbox.run(BUMP).exits(0).reports("nothing to change");
    assert!(touched(&sandbox).is_empty());
}

#[test]
fn the_way_a_file_was_saved_is_kept() {
    let image = "acme/engine:v0.9.0-cu130 # the last with the old scheduler";
    let forms: [&dyn Fn(&str) -> String; 5] = [
        &|text| format!("\u{feff}{}", text.replace('\n', "\r\n")),
        &|text| text.trim_end().to_owned(),
        &|text| text.replace(image, "\"acme/engine:v0.9.0-cu130\"   "),
        &|text| text.replace(image, "&unused !!str acme/engine:v0.9.0-cu130"),
        &|text| text.replace(image, ">-\n    acme/engine:v0.9.0-cu130"),
    ];
    for form in forms {
        let sandbox = repository();
        let master = form(&sandbox.read(MASTER));
        sandbox.write(MASTER, &master).run(BUMP).exits(0);
        assert_eq!(sandbox.read(MASTER), bumped(&master));
    }
}

#[test]
fn a_pattern_makes_one_entry_and_json_has_stdout_to_itself() {
    let sandbox = repository();
    let mut command = sandbox.command("infx-config");
    command.args(["bump", "otter-fp8-*", "--to", "acme/engine:v0.10.0-cu130", "--format", "json"]);
    let ran = Ran::of(command.args(["--description", "Faster: \"much\""])).exits(0);

    assert_eq!(ran.json()["keys"].as_array().unwrap().len(), 2);
    assert!(sandbox.read(MASTER).contains("image: 'acme/engine:v0.10.0-cu130'\n"));
    let changelog = sandbox.read(CHANGELOG);
    assert_eq!(changelog.matches("- config-keys:").count(), 2);
    assert!(changelog.ends_with("v0.10.0-cu130\"\n    - \"Faster: \\\"much\\\"\"\n  pr-link: XXX\n"), "{changelog}");
}

#[test]
fn an_image_shared_through_an_alias_stops_the_bump() {
    let sandbox = repository();
    sandbox
        .edit(MASTER, "image: acme", "image: &engine acme")
        .edit(MASTER, "'acme/engine:v0.9.0-cu130'", "*engine")
        .commit("Share");

    sandbox.run(BUMP).exits(1).reports("shared with `otter-fp8-h200-sglang`");
    assert!(touched(&sandbox).is_empty());
    sandbox.run(&format!("{BUMP} otter-fp8-h200-sglang")).exits(0).prints("2 points, identical except image");
    assert!(sandbox.read(MASTER).contains("image: *engine"));
}

#[test]
fn a_changelog_that_cannot_take_the_entry_leaves_the_config_alone() {
    for changelog in ["<<<<<<< ours\n- a\n=======\n- b\n>>>>>>> theirs\n", "entries: {}\n"] {
        let sandbox = repository();
        sandbox.write(CHANGELOG, changelog).commit("Break");
        sandbox.run(BUMP).exits(1).reports("perf-changelog.yaml:1");
        assert!(touched(&sandbox).is_empty());
    }
}

#[test]
fn a_file_that_cannot_be_written_leaves_the_others_alone() {
    let sandbox = repository();
    sandbox.write("infx.yaml", "version: 1\npaths: {changelog: absent/log.yaml}\n").commit("Move");
    sandbox.run(BUMP).exits(2).reports("nothing was changed: cannot write");
    assert!(touched(&sandbox).is_empty());
}

#[test]
fn slips_on_the_command_line_are_named() {
    let sandbox = repository();
    for (args, message) in [
        ("otter-fp8-h100-sglnag --to a/b:v1", "did you mean `otter-fp8-h100-sglang`?"),
        ("otter-fp8-h100-sglang --to v0.10.0-cu130", "write `--to acme/engine:v0.10.0-cu130`"),
        ("otter-fp8-h100-sglang --to=-rm", "not an image reference"),
        ("otter-fp8-h100-sglang", "--to <IMAGE>|--latest"),
    ] {
        sandbox.run(&format!("infx-config bump {args}")).exits(2).reports(message);
    }
    assert!(touched(&sandbox).is_empty());
}

#[test]
fn an_older_tag_or_another_line_is_a_warning() {
    let to = |tag| repository().run(&format!("infx-config bump otter-fp8-h100-sglang --to acme/engine:{tag}")).exits(0);
    to("v0.8.0-cu130").reports("`v0.8.0-cu130` is older than `v0.9.0-cu130`");
    to("v0.10.0-rocm700").reports("from `cu130` to `rocm700`");
}

#[test]
fn a_forgotten_tag_is_a_warning() {
    repository().run("infx-config bump otter-fp8-h100-sglang --to acme/engine").exits(0).reports("[mutable-image]");
}

#[test]
fn a_changelog_keeps_its_crlf() {
    let [unix, windows] = [repository(), repository()];
    windows.write(CHANGELOG, windows.read(CHANGELOG).replace('\n', "\r\n")).commit("Save on Windows");
    for sandbox in [&unix, &windows] {
        sandbox.run(BUMP).exits(0);
        sandbox.run("infx-changelog validate --strict --base-ref main").exits(0);
    }
    assert_eq!(windows.read(CHANGELOG), unix.read(CHANGELOG).replace('\n', "\r\n"));
}
