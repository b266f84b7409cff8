//! What a user sees for each mistake. To add a test, add a file to `cases/`.

use std::fs;

use crate::support::{Sandbox, checkout};

#[test]
fn each_case_prints_its_snapshot() {
    insta::glob!("cases/*.yaml", |path| {
        let name = path.file_name().unwrap().to_str().unwrap();
        let text = fs::read_to_string(path).unwrap();
        let args = text.lines().next().and_then(|line| line.strip_prefix("# args:")).unwrap_or_default();
        let ran = Sandbox::empty().write(name, &text).run(&format!("infx-config validate {name}{args}")).exits(1);
        assert_eq!(ran.stdout, "");
        insta::assert_snapshot!(ran.stderr);
    });
}

#[test]
fn files_that_cannot_be_committed_as_cases() {
    let utf16: Vec<u8> = "\u{feff}a: 1\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let sandbox = Sandbox::empty();
    sandbox.write("utf16-master.yaml", utf16).write("latin1-master.yaml", b"a:\n  model: caf\xe9\n");
    sandbox
        .write("deep-master.yaml", format!("a: {}{}\n", "[".repeat(70), "]".repeat(70)))
        .write("infx.yaml", "version: 2\n");
    insta::assert_snapshot!(
        sandbox.run("infx-config validate utf16-master.yaml latin1-master.yaml deep-master.yaml").exits(1).stderr
    );
}

#[test]
fn mistakes_that_take_several_files() {
    let sandbox = Sandbox::copy_of("fixtures/november/inferencex-e2e");
    let settings = "recipes: {schema: recipe.json}\nfields: {entry: {team: {type: string}}}\n";
    sandbox.write("infx.yaml", settings).write("recipe.json", r#"{"properties": {"name": {"pattern": "^otter"}}}"#);
    sandbox.edit("configs/heron-master.yaml", "  runner: x900\n", "  runner: x900\n  team: 7\n");
    sandbox.edit("configs/heron-master.yaml", "agentic.yaml:override_plain", "agentic.yaml:override_plan");
    sandbox.edit("configs/badger-master.yaml", "srt-recipe: disagg.yaml:override_2p1d", "srt-recipe: disag.yaml");
    fs::remove_file(sandbox.path("configs/runners.yaml")).unwrap();
    let root = sandbox.root().canonicalize().unwrap();
    insta::assert_snapshot!(
        sandbox.run("infx-config validate").exits(1).stderr.replace(root.to_str().unwrap(), "ROOT")
    );
}

#[test]
fn the_snapshots_show_exactly_the_listed_rules() {
    let snapshots = fs::read_dir(checkout("tests/config/snapshots")).unwrap().map(|entry| entry.unwrap().path());
    let ours = snapshots.filter(|path| path.file_name().unwrap().to_string_lossy().contains("__diagnostics__"));
    let text: String = ours.map(|path| fs::read_to_string(path).unwrap()).collect();
    let headlines =
        text.lines().filter_map(|line| line.strip_prefix("error[").or_else(|| line.strip_prefix("warning[")));
    let shown: std::collections::BTreeSet<&str> = headlines.filter_map(|rest| rest.split(']').next()).collect();
    assert_eq!(Vec::from_iter(shown), Vec::from_iter(infx_config::RULES.iter().map(|(name, _)| *name)));
}
