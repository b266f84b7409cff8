//! `infx-launch bisect`, over the sixteen tags v1.0.0 to v1.15.0.

use rustix::process::Signal;

use crate::desk::Desk;
use crate::support::Ran;

const BISECT: &str =
    "bisect --row rows.json --good example/engine:v1.0.0 --bad example/engine:v1.15.0 --tags-file tags --out out";

/// `$minor` is the tag's middle number, and throughput halves from `first_bad` on.
fn planted(first_bad: u32, own_lines: &str) -> Desk {
    let prelude = r#"minor=$(echo "$IMAGE" | cut -d. -f2); echo "$minor" >> "$NOTES/tried""#;
    let desk = Desk::new(&[4], &format!("{prelude}\n[ $minor -lt {first_bad} ] || tput=500\n{own_lines}"));
    let tags: String = (0..16).map(|minor| format!("v1.{minor}.0\nv1.{minor}.0-rocm\n")).collect();
    desk.sandbox.write("tags", tags + "latest\n");
    desk.sandbox.write("repo/utils/evals/thresholds.yaml", "bounds: [{metric: tput_per_gpu, min: 800}]\n");
    desk
}

fn bisect(desk: &Desk, flags: &str) -> Ran {
    Ran::of(&mut desk.command(&format!("{BISECT} {flags}")))
}

fn tried(desk: &Desk) -> Vec<u32> {
    desk.sandbox.read("notes/tried").lines().map(|line| line.parse().unwrap()).collect()
}

#[test]
fn finds_a_planted_regression_in_at_most_six_candidates() {
    for first_bad in [1, 6, 11, 15] {
        let desk = planted(first_bad, "");
        let expected = format!(
            "last good image: example/engine:v1.{}.0\nfirst bad image: example/engine:v1.{first_bad}.0\n",
            first_bad - 1
        );
        assert_eq!(bisect(&desk, "").exits(0).stdout, expected);
        assert!(std::collections::BTreeSet::from_iter(tried(&desk)).len() <= 6, "{:?}", tried(&desk));
    }
}

#[test]
fn a_failure_that_has_been_marked_as_known_is_still_found() {
    for scope in ["metric: tput_per_gpu", "when: {conc: 4}"] {
        let (desk, file) = (planted(6, ""), "repo/utils/evals/thresholds.yaml");
        let mark =
            format!("known-failing: [{{{scope}, reason: Slow, link: 'https://example.com', until: 2999-01-01}}]");
        desk.sandbox.write(file, desk.sandbox.read(file) + &mark);
        bisect(&desk, "").exits(0).prints("first bad image: example/engine:v1.6.0");
    }
}

#[test]
fn a_close_verdict_is_repeated_and_outvoted() {
    let desk = planted(11, r#"if [ $minor = 7 ] && [ ! -e "$NOTES/seen" ]; then touch "$NOTES/seen"; tput=790; fi"#);
    bisect(&desk, "").exits(0).prints("first bad image: example/engine:v1.11.0").reports("v1.7.0 is good");
    assert_eq!(tried(&desk)[..4], [7, 7, 7, 11]);
}

#[test]
fn one_very_slow_run_does_not_blame_its_image() {
    let desk = planted(12, r#"if [ $minor = 7 ] && [ ! -e "$NOTES/seen" ]; then touch "$NOTES/seen"; tput=300; fi"#);
    bisect(&desk, "").exits(0).prints("first bad image: example/engine:v1.12.0");
}

#[test]
fn an_image_that_failed_by_chance_can_be_retried() {
    let desk = planted(8, r#"if [ $minor = 7 ] && [ ! -e "$NOTES/seen" ]; then touch "$NOTES/seen"; exit 1; fi"#);
    bisect(&desk, "").exits(0).prints("last good image: example/engine:v1.6.0");
    bisect(&desk, "--retry-failed").exits(0).prints("last good image: example/engine:v1.7.0");
}

#[test]
fn images_that_do_not_start_are_stepped_over() {
    let crashing = |first_bad| planted(first_bad, "[ $minor != 7 ] || exit 1");
    assert!(
        !bisect(&crashing(12), "")
            .exits(0)
            .prints("first bad image: example/engine:v1.12.0")
            .stdout
            .contains("testable")
    );
    bisect(&crashing(8), "")
        .exits(0)
        .prints("last good image: example/engine:v1.6.0")
        .prints("perhaps bad already: `example/engine:v1.7.0`");
    bisect(&crashing(8), "--failure-is-bad").exits(0).prints("first bad image: example/engine:v1.7.0");
}

#[test]
fn killed_midway_it_repeats_only_the_interrupted_candidate() {
    let desk =
        planted(10, r#"if [ $minor = 9 ] && [ ! -e "$NOTES/hung" ]; then touch "$NOTES/hung"; exec sleep 600; fi"#);
    let bisection = desk.start(BISECT);
    desk.wait_for("notes/hung");
    bisection.signal(Signal::KILL);
    bisect(&desk, "").exits(0).prints("first bad image: example/engine:v1.10.0");
    assert_eq!(tried(&desk), [7, 11, 9, 9, 10, 10]);
}

#[test]
fn runs_from_before_a_change_to_the_script_are_not_reused() {
    let desk = planted(6, "");
    bisect(&desk, "").exits(0);
    desk.sandbox.edit("repo/job.sh", "-lt 6", "-lt 11");
    bisect(&desk, "").exits(2).reports("before a change to job.sh");
    bisect(&desk, "--rerun-changed").exits(0).prints("first bad image: example/engine:v1.11.0");
}

#[test]
fn a_baseline_can_stand_in_for_a_bound() {
    let desk = planted(3, "");
    desk.sandbox.write("repo/utils/evals/thresholds.yaml", "default: {gsm8k: 0.9}\n");
    bisect(&desk, "").exits(2).reports("nothing tells good from bad");
    desk.sweep("--out old").exits(0);
    bisect(&desk, "--baseline old").exits(0).prints("first bad image: example/engine:v1.3.0");
}

#[test]
fn wrong_ends_give_no_answer() {
    bisect(&planted(0, ""), "").exits(1).reports("--good example/engine:v1.0.0 is bad");
    bisect(&planted(99, ""), "").exits(1).reports("--bad example/engine:v1.15.0 is good");
    for (from, to) in [
        ("v1.15.0 ", "v1.15.0-rocm "),
        ("example/engine:v1.0.0", "other/engine:v1.0.0"),
        ("v1.0.0", "v2.0.0"),
        ("v1.0.0", "v1.15.0"),
    ] {
        let desk = planted(5, "");
        Ran::of(&mut desk.command(&BISECT.replace(from, to))).exits(2);
        assert_eq!(desk.take_started(), [0; 0]);
    }
}
