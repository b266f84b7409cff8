//! Every rule on its file in `cases/`, which lists the edits to `fixtures/check` that make it fire, and near misses.
//!
//! An edit is `[file name, from, to]`, or `[path, text]` for a new file.

use std::collections::BTreeSet;
use std::fmt::Write;

use infx_source::yaml::{Document, Node};
use infx_source::{Files, WorkTree, read_source};

use crate::support::{Sandbox, checkout};
use crate::{findings, repository};

#[test]
fn the_fixture_has_no_findings() {
    repository().run("infx-check --base main").exits(0).reports("checked 5 keys, 7 scripts and 2 recipes: no findings");
}

#[test]
fn the_manuals_demo_has_no_findings() {
    assert_eq!(findings(&Sandbox::copy_of("fixtures/demo").run("infx-check --format json").exits(0)), [""; 0]);
}

#[test]
fn every_rule_has_cases() {
    let cases: BTreeSet<_> = WorkTree::new(checkout("tests/check/cases")).list("").unwrap().into_iter().collect();
    let own = infx_check::rules().into_iter().filter(|rule| rule.severity().is_some());
    assert_eq!(cases, own.map(|rule| format!("{}.yaml", rule.name())).collect());
}

#[test]
fn each_rule_fires_on_its_cases_and_not_on_near_misses() {
    let repository = repository();
    insta::glob!("cases/*.yaml", |path| {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let rule = infx_check::rules().into_iter().find(|rule| rule.name() == name).unwrap();
        let command = if rule.needs_base() { "infx-check --base main" } else { "infx-check" };
        let cases = Document::parse(read_source(path).unwrap()).unwrap();
        let mut shown = String::new();
        for (kind, should_fire) in [("fires", true), ("quiet", false)] {
            let cases = cases.root().get(kind).unwrap().entries();
            assert!(cases.len() > 0, "{name} has nothing under `{kind}`");
            for (title, edits) in cases {
                apply(edits, &repository);
                let ran = repository.run(command);
                let says = |severity: &str| ran.stderr.contains(&format!("{severity}[{name}]"));
                assert_eq!(says("error") || says("warning"), should_fire, "{name}, {}:\n{}", title.text(), ran.stderr);
                if should_fire {
                    let findings = ran.stderr.rsplit_once("\n\n").unwrap().0;
                    writeln!(shown, "## {} (exit {})\n\n{findings}\n", title.text(), ran.code.unwrap()).unwrap();
                } else {
                    ran.exits(0);
                }
            }
        }
        insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!("rule", shown);
        });
    });
}

fn apply(edits: Node<'_>, repository: &Sandbox) {
    repository.git(&["checkout", "-q", "."]);
    repository.git(&["clean", "-qfd"]);
    let paths = WorkTree::new(repository.root()).list("").unwrap();
    let path_of = |name: &str| paths.iter().find(|path| path.rsplit('/').next() == Some(name)).unwrap();
    for edit in edits.items() {
        match edit.items().map(Node::text).collect::<Vec<_>>()[..] {
            [name, from, to] => repository.edit(path_of(name), from, to),
            [path, text] => repository.write(path, text),
            _ => panic!("{edit:?} is not an edit"),
        };
    }
}
