//! The changelog's rules cut the file into entries by its lines. A reading of the whole file must agree with them.
//!
//! An input is the base, the main branch and the other branch, separated by `%%` lines. In a branch, `@@` stands
//! for the base.

use infx_changelog::{Change, Links, Strictness, merge_bytes};
use infx_source::Source;
use serde_json::Value as Json;

use super::yaml::{can_be_shown, meaning};

pub(super) fn holds(input: &[u8]) {
    let input = String::from_utf8_lossy(input);
    let [base, main, branch] = input.split("%%\n").collect::<Vec<_>>()[..] else { return };
    // A `|+` scalar at the end of a file takes in the empty line that must come before the next entry.
    if input.contains('+') {
        return;
    }
    let [main, branch] = [main, branch].map(|side| side.replacen("@@", base, 1));
    merge_keeps_both_sides(base, &main, &branch);
    check_sees_what_yaml_sees(base, &branch);
    fix_converges(base, &branch);
}

/// The entries of a sound list of mappings, without their links.
fn entries(text: &str) -> Option<Vec<Json>> {
    let mut entries = serde_json::from_value::<Option<Vec<Json>>>(meaning(text)?).ok()?.unwrap_or_default();
    for entry in &mut entries {
        entry.as_object_mut()?.remove("pr-link");
    }
    Some(entries)
}

fn change(base: &str, head: &str) -> Change {
    Change::between(Source::new("perf-changelog.yaml", base), Source::new("perf-changelog.yaml", head))
}

fn links() -> Links {
    Links::new("lab/bench")
}

fn merge_keeps_both_sides(base: &str, main: &str, branch: &str) {
    let text = match merge_bytes(base.as_bytes(), main.as_bytes(), branch.as_bytes()) {
        Ok(text) => text,
        Err(findings) => return assert!(findings.has_errors()),
    };
    let [Some(base), Some(main), Some(branch)] = [base, main, branch].map(entries) else { return };
    let merged = entries(&text).unwrap_or_else(|| panic!("three sound files merged into {text:?}"));
    assert!(merged.starts_with(&main), "the main branch's entries changed in {text:?}");
    assert!(merged[main.len()..].iter().all(|entry| branch.contains(entry)), "an entry was invented in {text:?}");
    assert!(branch.iter().all(|entry| base.contains(entry) || merged.contains(entry)), "one was lost in {text:?}");
}

fn check_sees_what_yaml_sees(base: &str, head: &str) {
    let change = change(base, head);
    let findings = change.check(&links(), Strictness::Strict);
    can_be_shown(&findings);
    let Some(old) = entries(base).filter(|_| !findings.has_errors()) else { return };
    let new = entries(head).unwrap_or_else(|| panic!("an unsound file passed: {head:?}"));
    assert!(new.starts_with(&old), "history changed unnoticed in {head:?}");
    assert_eq!(new.len() - old.len(), change.added().len(), "new entries in {head:?}");
}

fn fix_converges(base: &str, head: &str) {
    let Ok(fixed) = change(base, head).fix(&links()) else { return };
    let again = change(base, &fixed);
    assert!(!again.check(&links(), Strictness::Strict).has_errors(), "still at fault: {fixed:?}");
    assert_eq!(again.fix(&links()).ok().as_ref(), Some(&fixed));
    check_sees_what_yaml_sees(base, &fixed);
}
