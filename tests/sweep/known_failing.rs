//! Jobs under a known-failing mark.

use crate::desk::Desk;

const THRESHOLDS: &str = "repo/utils/evals/thresholds.yaml";
const CRASH: &str = r#"[ "$CONC" != 2 ] || exit 1"#;

fn mark(when: &str, until: &str) -> String {
    format!("known-failing: [{{{when}reason: It crashes, link: 'https://example.com/1', until: {until}}}]\n")
}

#[test]
fn a_job_that_crashes_under_a_mark_is_shown_and_fails_nothing() {
    let desk = Desk::new(&[1, 2], "");
    desk.sandbox.write(THRESHOLDS, mark("when: {conc: 2}, ", "2999-01-01"));
    desk.sweep("--out old").exits(0).prints("conc2 passed: it now passes, so remove its known-failing mark");

    let flags = "--out new --baseline old --fail-on-regression";
    let ran = desk.behave(CRASH).sweep(flags).exits(0).prints("jobs: 1 passed, 1 known-failing");
    ran.prints("known-failing until 2999-01-01: It crashes").prints("verdict: passed, but for 1 job known to fail");
    assert!(desk.sandbox.read("new/report.html").contains("It crashes"));
    desk.sandbox.run("infx-results triage new").exits(0).prints("nothing stands out");

    desk.sandbox.write(THRESHOLDS, mark("when: {conc: 2}, ", "2020-01-01"));
    desk.sweep(flags).exits(1).prints("its known-failing mark expired on 2020-01-01");
}

#[test]
fn a_mark_excuses_only_what_it_names() {
    let desk = Desk::new(&[1, 2], CRASH);
    for other in ["when: {conc: 1}, ", "metric: tput_per_gpu, "] {
        desk.sandbox.write(THRESHOLDS, mark(other, "2999-01-01"));
        desk.sweep("--out out").exits(1).prints("1 failed");
    }
    desk.sandbox.write(THRESHOLDS, mark("", "2999-01-01"));
    desk.sweep("--out out").exits(1).reports("this would excuse every failure");
}

#[test]
fn a_row_may_bring_its_own_mark_as_a_leg_does() {
    let desk = Desk::new(&[1, 2], CRASH);
    desk.sandbox.edit("rows.json", r#""conc":2"#, r#""conc":2,"known-failing":"It crashes""#);
    desk.sweep("--out out").exits(0).prints("known-failing: It crashes");
}
