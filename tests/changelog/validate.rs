//! The gate: each mistake is named, at its line in the file.

use crate::*;

/// The findings for a head, and what the user reads.
#[track_caller]
fn expect(head: &str, findings: &[&str], text: &str) {
    let repo = repository();
    repo.write(FILE, head);
    assert_eq!(repo.findings(""), findings);
    repo.changelog("validate").reports(text);
}

fn appended(link: &str) -> String {
    format!("{HISTORY}{}", entry(VLLM, link))
}

#[test]
fn history_is_not_judged() {
    expect(HISTORY, &[], "unchanged");
    expect(&appended("XXX"), &[], "1 new entry");
    expect(&appended(&format!("{PULL}XXX")), &[], "no findings");
}

#[test]
fn a_bad_link_names_both_placeholders() {
    expect(&appended("TBD"), &["error pr-link 17"], &format!("`XXX` or `{PULL}XXX`"));
    expect(&appended(&format!("{PULL}7/changes")), &["error pr-link 17"], &format!("write `{PULL}7`"));
    expect(&appended(""), &["error wrong-type 17"], "infx-changelog fix");
}

#[test]
fn the_link_depends_on_the_pull_request_and_the_repository() {
    let repo = repository();
    repo.write(FILE, appended(&format!("{PULL}7")));
    assert!(repo.findings("--pr-number 7 --merged").is_empty());
    assert_eq!(repo.findings("--pr-number 8"), ["error pr-link 17"]);
    assert_eq!(repo.findings("--repo lab/bench"), ["error pr-link 17"]);
    repo.write("infx.yaml", "repository: lab/bench\n").write(FILE, appended("https://github.com/lab/bench/pull/XXX"));
    assert!(repo.findings("--pr-number 8").is_empty());
    assert_eq!(repo.findings("--merged"), ["error pr-link 17"]);
}

#[test]
fn byte_breaches_warn_and_fail_only_when_strict() {
    let new = entry(VLLM, "XXX");
    expect(&format!("{}\n{HISTORY}", &new[1..]), &["warning entry-misplaced 1"], "at the top");
    expect(&appended("XXX").replace("  \n", "\n"), &["warning history-bytes 6"], "whitespace was trimmed");
    expect(&format!("{HISTORY}{}", &new[1..]), &["warning entry-separator 12"], "no empty line");
    expect(&format!("{HISTORY}{new}\n{new}"), &["warning entry-separator 20"], "more than one");
    expect(&format!("{HISTORY}{new}\n"), &["warning final-newline 18"], "infx-changelog fix");
    expect(&appended("XXX").replace('\n', "\r\n"), &["warning forbidden-character 1"], "CRLF");
    expect(&format!("\u{feff}{HISTORY}{new}"), &["warning history-bytes 1"], "byte-order mark");
    expect(appended("XXX").trim_end(), &["error final-newline 17"], "does not end with a newline");

    let repo = repository();
    repo.append(&new[1..]);
    assert_eq!(repo.findings("--strict"), ["error entry-separator 12"]);
}

#[test]
fn history_may_not_change() {
    let head = appended("XXX");
    expect(&head.replace("Raise", "Lower"), &["error history-edited 10"], "`description` changed");
    expect(head.split_once("  \n").unwrap().1, &["error history-edited 1"], "`retired-key` (TBD)");
    expect(&HISTORY.replace("  \n", "\n"), &["warning history-bytes 6", "error no-entries 11"], "no entry");
    let (first, second) = HISTORY.split_once("  \n").unwrap();
    expect(&format!("{second}\n{first}{}", entry(VLLM, "XXX")), &["error history-edited 7"], "changed places");
}

#[test]
fn a_link_correction_passes_alone_and_only_to_a_real_link() {
    let real = format!("{PULL}1");
    expect(&HISTORY.replace("TBD", &real), &[], "1 corrected link");
    expect(&HISTORY.replace("TBD", "XXX"), &["error pr-link 5"], "only to a real link");
    expect(&appended("XXX").replace("TBD", &real), &["error mixed-change 5"], "a pull request of its own");
}

#[test]
fn yaml_slips_are_named_by_their_cause() {
    let described = |text: &str| appended("XXX").replace(&format!("\"Tune {VLLM}\""), text);
    expect(&described("Bump image: v2"), &["error unquoted-text 16"], "- \"Bump image: v2\"");
    expect(&described("#12 is fixed"), &["error unquoted-text 16"], "- \"#12 is fixed\"");
    expect(&described("Follow up on #12"), &["warning text-cut-off 16"], "only `Follow up on`");
    expect(&described("\"Follow up on #12\" # fine"), &[], "no findings");
    expect(&(appended("XXX") + "  eval-only: true\n"), &["error unknown-field 18"], "`evals-only`");
    expect(&(appended("XXX") + "  pr-link: XXX\n"), &["error duplicate-key 18"], "is repeated");
    let second = entry(SGLANG, "XXX").replace("\n- config-keys:\n", "");
    expect(&(appended("XXX") + &second), &["error entries-fused 18"], "accept both");
    expect(&format!("{HISTORY}{second}"), &["error entries-fused 12"], "accept both");
}

#[test]
fn keys_must_match_and_all_mistakes_come_at_once() {
    let head = format!("{HISTORY}{}{}", entry("otter-fp8-x900-vlm", "TBD"), entry("seal-*", "XXX"));
    let found = ["error unknown-config-key 14", "error pr-link 17", "error unknown-config-key 20"];
    expect(&head, &found, &format!("did you mean `{VLLM}`?"));
    expect(&format!("{HISTORY}{}", entry("otter-fp?-x900-vllm", "XXX")), &["error unknown-config-key 14"], "only `*`");
}

#[test]
fn canonicalize_sets_only_new_placeholders() {
    let repo = repository();
    repo.append(&entry(VLLM, "'XXX' # mine")).append(&entry(SGLANG, &format!("{PULL}XXX")));
    repo.changelog("canonicalize --base-ref main --pr-number 7").exits(0);
    let link = format!("{PULL}7");
    assert_eq!(repo.read(FILE), format!("{HISTORY}{}{}", entry(VLLM, &format!("{link} # mine")), entry(SGLANG, &link)));
    repo.refuses("canonicalize --base-ref main --pr-number 7", 0).reports("already");
    repo.refuses("canonicalize --base-ref main --pr-number 8", 1).reports("not the link of this pull request");
    repo.append("\n").refuses("canonicalize --base-ref main --pr-number 7", 1).reports("ends in an empty line");
}
