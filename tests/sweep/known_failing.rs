//! Jobs under a known-failing mark.

use crate::desk::Desk;
use crate::support::Ran;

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

    desk.behave("").sweep("--out mended").exits(0).prints("remove its known-failing mark");
    desk.sandbox.edit("rows.json", r#","known-failing":"It crashes""#, "");
    desk.sweep("--out mended").exits(0).reports("2 of 2 jobs have ended");
}

#[test]
fn a_job_that_misses_a_bound_under_a_mark_has_not_passed() {
    let desk = Desk::new(&[1, 2], r#"[ "$CONC" != 2 ] || tput=500"#);
    for scope in ["when: {conc: 2}, ", "metric: tput_per_gpu, when: {conc: 2}, "] {
        let bound = "bounds: [{metric: tput_per_gpu, min: 800}]\n";
        desk.sandbox.write(THRESHOLDS, mark(scope, "2999-01-01") + bound);
        let ran = desk.sweep("--out out").exits(0).prints("jobs: 1 passed, 1 known-failing").prints("(< 800");
        assert!(!ran.stdout.contains("it now passes"), "{ran:?}");
    }
}

#[test]
fn a_mark_does_not_excuse_the_cluster() {
    let desk = Desk::new(&[2], "");
    desk.sandbox.write(THRESHOLDS, mark("when: {conc: 2}, ", "2999-01-01"));
    desk.sandbox.write("repo/engine.sh", "[ $1 = ps ] || { echo 'the daemon is down' >&2; exit 1; }");
    let engine = format!("container={{kind:docker,command:[sh,{}]}}", desk.sandbox.path("repo/engine.sh").display());
    let mut sweep = desk.command("sweep rows.json --out out");
    Ran::of(sweep.args(["--set", &engine.replace(':', ": ")])).exits(1).prints("conc2 failed: infrastructure failed");
}

#[test]
fn a_marked_job_is_not_the_canary() {
    let desk = Desk::new(&[1, 2, 4], "exit 1");
    desk.sandbox.write(THRESHOLDS, mark("when: {conc: 1}, ", "2999-01-01"));
    desk.sweep("--out out --jobs 3").exits(1);
    assert_eq!(desk.take_started(), [2]);
}
