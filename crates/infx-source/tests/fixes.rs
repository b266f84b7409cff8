//! The fixes that reading a file offers, applied and shown.
#![allow(clippy::unwrap_used)]

use infx_source::{Changes, Diagnostic, Files, Findings, Fix, MemoryFiles, Overlay, RuleHelp, Source, sarif, yaml};
use serde_json::{Value as Json, json};

#[derive(Debug, serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[expect(dead_code)]
struct Arm {
    tp: Option<u32>,
    ep: Option<u32>,
    dp_attn: Option<bool>,
    precision: Option<String>,
}

fn findings(files: &dyn Files) -> Findings {
    yaml::read::<Arm>(files.source("arm.yaml").unwrap()).err().unwrap_or_default()
}

fn fixed(text: &str) -> String {
    let (files, mut changes) = (MemoryFiles::new().with("arm.yaml", text), Changes::new());
    while changes.apply_fixes(&findings(&Overlay::new(&files, &changes))) > 0 {}
    assert!(changes.iter().all(|(old, _)| old.text() == text));
    changes.text("arm.yaml").unwrap_or(text).to_owned()
}

#[test]
fn a_fix_that_uncovers_another_converges_and_keeps_every_other_byte() {
    let text = "\u{feff}dp_attn: 'true' # why\r\ntp: \"8\"\r\nprecison: fp8\r\n";
    assert_eq!(fixed(text), "\u{feff}dp-attn: true # why\r\ntp: 8\r\nprecision: fp8\r\n");
}

#[test]
fn a_guess_is_not_a_fix() {
    for text in ["dp: 8", "tp: '010'", "tp: '1.5'", "tp: eight", "dp-attn: true\ndp_attn: false", "tp: >\n  8\n"] {
        assert!(findings(&MemoryFiles::new().with("arm.yaml", text)).has_errors(), "{text}");
        assert_eq!(fixed(text), text);
    }
    assert_eq!(fixed("dp_attn: true\nDP-ATTN: false"), "dp-attn: true\nDP-ATTN: false");
}

#[test]
fn a_fix_is_left_out_whole_if_a_part_of_it_touches_another() {
    let [one, two] = ["one", "two"].map(|name| Source::new(name, "abc"));
    let fixes = [Fix::new("", one.at(3..3), "d"), Fix::new("", two.at(0..1), "x").and(one.at(3..3), "e")];
    let findings = fixes.map(|fix| Diagnostic::error("yaml-syntax", one.at(0..0), "").with_fix(fix));
    let mut changes = Changes::new();
    assert_eq!(changes.apply_fixes(&findings), 1);
    assert_eq!((changes.text("one"), changes.text("two")), (Some("abcd"), None));
    assert_eq!(changes.apply_fixes(&findings), 0, "they were made for the old text");
}

#[test]
fn sarif_has_the_fix_the_rule_and_the_end() {
    let found = findings(&MemoryFiles::new().with("arm.yaml", "{precision: 中, dp_attn: true}"));
    let log: Json = serde_json::from_str(&sarif(&found, |name| Some(RuleHelp::new(name, "A page.")))).unwrap();
    let (run, region) = (&log["runs"][0], json!({ "startLine": 1, "startColumn": 16, "endLine": 1, "endColumn": 23 }));
    assert_eq!(run["tool"]["driver"]["rules"][0]["help"]["markdown"], "A page.");
    assert_eq!(run["results"][0]["locations"][0]["physicalLocation"]["region"], region);
    assert_eq!(
        run["results"][0]["fixes"][0]["artifactChanges"][0]["replacements"],
        json!([{ "deletedRegion": region, "insertedContent": { "text": "dp-attn" } }])
    );
}
