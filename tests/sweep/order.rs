//! Which jobs start, and when.

use serde_json::json;

use crate::desk::{Desk, hang_once_at, hung_job_lives, row};

#[test]
fn the_canary_goes_first_and_then_the_highest_priority() {
    let desk = Desk::new(&[], "");
    let rows = [(8, "1.000"), (16, "2.500"), (2, "0.000"), (4, "1.000")].map(|(conc, priority)| {
        let mut row = row(conc);
        row["priority"] = json!(priority);
        row
    });
    desk.sandbox.write("rows.json", json!(rows).to_string());
    let listed = desk.sweep("--dry-run").exits(0).stdout;
    assert_eq!(Vec::from_iter(listed.lines().skip(1).map(|line| &line[..4])), ["0002", "0001", "0000", "0003"]);
    assert_eq!(desk.take_started(), [0; 0]);

    desk.sweep("--out out").exits(0).reports("[1/4] 0002-otter_1k1k_conc2 passed; about").prints("jobs: 4 passed");
    assert_eq!(desk.take_started(), [2, 16, 8, 4]);
    desk.sweep("--out other --no-canary").exits(0);
    assert_eq!(desk.take_started(), [16, 8, 4, 2]);
}

#[test]
fn a_failed_canary_stops_the_rest_until_it_is_retried() {
    let desk = Desk::new(&[8, 4], "echo out of memory; exit 1");
    desk.sweep("--out out -j 2").exits(1).prints("jobs: 1 failed, 1 not run").reports("--retry-failed");
    assert!(desk.sandbox.read("out/jobs/0001-otter_1k1k_conc4/run-1.log").contains("out of memory"));
    desk.behave("").sweep("--out out").exits(1);
    assert_eq!(desk.take_started(), [4]);
    desk.sweep("--out out --retry-failed").exits(0);
    assert_eq!(desk.take_started(), [4, 8]);
}

#[test]
fn one_failure_leaves_the_other_results() {
    let desk = Desk::new(&[1, 2, 3], r#"[ "$CONC" != 2 ] || exit 0"#);
    desk.sweep("--out out").exits(1).prints("jobs: 2 passed, 1 failed").prints("report.html");
    assert_eq!(desk.counted("out", "conc"), json!([1, 3]));
}

#[test]
fn fail_fast_ends_the_running_jobs() {
    let fail_when_hung = r#"if [ "$CONC" = 3 ]; then until [ -e "$NOTES/hung" ]; do sleep 0.02; done; exit 1; fi"#;
    let desk = Desk::new(&[1, 2, 3, 4], &format!("{}\n{fail_when_hung}", hang_once_at(2)));
    desk.sweep("--out out -j 2 --fail-fast").exits(1).prints("jobs: 1 passed, 1 failed, 2 not run");
    assert!(!hung_job_lives(&desk) && !desk.take_started().contains(&4));
}

#[test]
fn exactly_the_limit_runs_at_once() {
    // A job notes how many are running, and the first three wait for each other.
    let lines = r#"
        touch "$NOTES/running.$CONC"; ls "$NOTES" | grep -c running >> "$NOTES/counts"
        until [ "$(wc -l < "$NOTES/counts")" -ge 3 ]; do sleep 0.02; done
        rm "$NOTES/running.$CONC""#;
    let desk = Desk::new(&[1, 2, 3, 4, 5, 6, 7], lines);
    desk.sweep("--out out -j 3 --no-canary").exits(0);
    assert_eq!(desk.sandbox.read("notes/counts").lines().max(), Some("3"));
}

#[test]
fn nothing_starts_if_any_job_cannot_be_planned() {
    let desk = Desk::new(&[1, 2, 3], "");
    desk.sandbox.write("repo/fleets/desk.yaml", "schema: 1\nfleet: desk\n");
    desk.sweep("--out out").exits(2).reports("(and 2 more): there is no script");
    assert!(!desk.sandbox.path("out").exists());
}

#[test]
fn jobs_are_planned_for_the_folder_that_they_will_run_in() {
    let desk = Desk::new(&[1], "");
    desk.sweep("--dry-run --out a:b --set container.kind=docker").exits(2).reports("cannot mount");
    desk.sweep("--out new/../out/deep").exits(0);
    assert_eq!(desk.counted("out/deep", "conc"), json!([1]));
}

#[test]
fn a_repeated_row_runs_again_with_a_warning() {
    let desk = Desk::new(&[1, 2, 1], "");
    let warning = "warning: 0002-otter_1k1k_conc1 has the same row as 0000-otter_1k1k_conc1";
    assert_eq!(desk.sweep("--dry-run").exits(0).reports(warning).stderr.lines().count(), 1);
    desk.sweep("--out out").exits(0).reports(warning).prints("jobs: 3 passed");
}

#[test]
fn a_listed_fleet_takes_only_the_rows_of_its_labels() {
    let desk = Desk::new(&[1, 2], "");
    desk.sandbox.edit("rows.json", r#""runner":"desk""#, r#""runner":"r77""#);
    desk.sweep("--dry-run").exits(2).reports("no profile for the fleet `r77`");
    assert_eq!(desk.sweep("--dry-run --fleet desk").exits(0).stdout.lines().count(), 3);
    desk.sandbox.write("repo/configs/runners.yaml", "labels: {desk: [gone_0, desk_0], r77: [r77-badger_0]}");
    desk.sweep("--out out --fleet desk").exits(0).reports("leaving out 1 row for other fleets");
    assert_eq!(desk.take_started(), [2]);
}
