//! `fix` repairs what has one right repair, and otherwise touches nothing.

use crate::*;

#[track_caller]
fn repairs(broken: &str, expected: &str) {
    let repo = repository();
    repo.write(FILE, broken).changelog("fix").exits(0).reports("repaired");
    assert_eq!(repo.read(FILE), expected);
    assert!(repo.findings("--strict").is_empty());
    repo.refuses("fix", 0).reports("nothing to repair");
}

#[test]
fn history_comes_back_and_the_entry_goes_last() {
    let new = entry(VLLM, "XXX");
    let saved_badly =
        format!("\u{feff}{}\n{}", entry(VLLM, "TBD").trim_start(), HISTORY.replace("  \n", "\n").trim_end());
    repairs(&saved_badly.replace('\n', "\r\n"), &format!("{HISTORY}{new}"));
    repairs(&format!("{}\n\n{new}\n", HISTORY.replace('"', "'")), &format!("{HISTORY}{new}"));
    repairs(&HISTORY.replace("  \n", "\n"), HISTORY);
}

#[test]
fn near_miss_links_are_mended() {
    let head = |link: &str| format!("{HISTORY}{}", entry(VLLM, link));
    repairs(&head(&format!("{PULL}PLACEHOLDER")), &head(&format!("{PULL}XXX")));
    repairs(&head(&format!("{PULL}7/changes")), &head(&format!("{PULL}7")));
    repairs(&head(""), &head("XXX"));
    repairs(&head("").replace("  pr-link: \n", ""), &head("XXX"));
}

#[test]
fn fused_entries_are_split() {
    let (first, second) = (entry(VLLM, "XXX"), entry(SGLANG, "XXX"));
    let fused = format!("{HISTORY}{first}{}", second.replace("\n- config-keys:\n", ""));
    repairs(&fused, &format!("{HISTORY}{first}{second}"));
}

#[test]
fn an_entry_is_made_to_begin_with_its_keys() {
    let expected = format!("{HISTORY}{}", entry(VLLM, "XXX"));
    repairs(&format!("{HISTORY}\n- {{pr-link: TBD, description: [Tune {VLLM}], config-keys: [{VLLM}]}}\n"), &expected);
    let commented = format!("{HISTORY}\n# Ask first{}", entry(VLLM, "XXX"));
    repairs(&commented, &expected.replace(&format!("    - {VLLM}"), &format!("    # Ask first\n    - {VLLM}")));
}

#[test]
fn nothing_that_the_author_wrote_is_discarded() {
    let repo = repository();
    let head = format!("{HISTORY}{}\n", entry(VLLM, "TBD"));
    repo.write(FILE, head.replace("Raise", "Lower")).refuses("fix", 1).reports("an old entry was edited");
    repo.write(FILE, head.replace("otter-*", "otter-* # all of them"))
        .refuses("fix", 1)
        .reports("perf-changelog.yaml:8:");
    repo.write(FILE, format!("% ask first\n{head}")).refuses("fix", 1).reports("not-a-list");
    repo.write(FILE, head.split_once("  \n").unwrap().1).refuses("fix", 1).reports("was removed");
    repo.write(FILE, format!("{HISTORY}\n{}", entry(VLLM, "ask the team"))).refuses("fix", 1).reports("yaml:18:12");
    repo.write(FILE, format!("{HISTORY}\n{}", entry("seal", "TBD"))).refuses("fix", 1).reports("yaml:15:7");
}

#[test]
fn a_link_given_to_an_old_entry_that_had_none_is_not_discarded() {
    let repo = repository();
    repo.edit(FILE, "  pr-link: TBD\n", "").commit("No link");
    repo.write(FILE, HISTORY.replace("TBD", &format!("{PULL}1")));
    repo.refuses("fix --base-ref HEAD", 1).reports("`pr-link` changed");
}
