//! `infx-launch bisect` over eight commits, alone and crossed with the eight tags v1.0.0 to v1.7.0.

use rustix::process::Signal;

use crate::desk::Desk;
use crate::support::Ran;

const COMMITS: &str = "--good-commit c0 --bad-commit c7";
const PAIRS: &str = "--good-commit c0 --bad-commit c7 --good example/engine:v1.0.0 --bad example/engine:v1.7.0";

/// In `lines`, `$code` is the commit's number, which a file of the repository holds, and `$minor` the tag's.
fn planted(lines: &str) -> Desk {
    let mut desk = Desk::new(&[4], &format!("code=$(cat version) minor=$(echo $IMAGE | cut -d. -f2)\n{lines}"));
    desk.sandbox.write("tags", (0..8).map(|minor| format!("v1.{minor}.0\n")).collect::<String>());
    desk.sandbox.write("repo/utils/evals/thresholds.yaml", "bounds: [{metric: tput_per_gpu, min: 800}]\n");
    desk.sandbox.write(".gitignore", "/notes\n/out\n/state\n/.launcher*\n");
    desk.sandbox = desk.sandbox.with_git();
    for number in 0..8 {
        desk.sandbox.write("repo/version", number.to_string()).commit(&format!("Change {number}"));
        desk.sandbox.git(&["tag", &format!("c{number}")]);
    }
    desk
}

fn line(flags: &str) -> String {
    format!("bisect --row rows.json --tags-file tags --out out {flags}")
}

fn bisect(desk: &Desk, flags: &str) -> Ran {
    Ran::of(&mut desk.command(&line(flags)))
}

fn id(desk: &Desk, number: u32) -> String {
    desk.sandbox.git(&["rev-parse", &format!("c{number}")])
}

fn commit_answer(desk: &Desk, first_bad: u32) -> String {
    let (good, bad) = (id(desk, first_bad - 1), id(desk, first_bad));
    format!("last good commit: {good}\nfirst bad commit: {bad} Change {first_bad}\n")
}

const IMAGE_ANSWER: &str = "last good image: example/engine:v1.2.0\nfirst bad image: example/engine:v1.3.0\n";

#[test]
fn a_regression_in_a_commit_is_named_and_the_work_tree_is_left_alone() {
    let desk = planted("[ $code -lt 5 ] || tput=500");
    desk.sandbox.write("repo/version", "not committed").write("repo/scratch.txt", "mine");
    let before = desk.sandbox.git(&["status", "--porcelain", "--branch"]);
    assert_eq!(bisect(&desk, COMMITS).exits(0).stdout, commit_answer(&desk, 5));
    assert_eq!(desk.sandbox.git(&["status", "--porcelain", "--branch"]), before);
    assert!(!desk.sandbox.path("out/checkout").exists());

    let runs = desk.take_started().len();
    bisect(&desk, COMMITS).exits(0);
    assert_eq!((desk.take_started(), desk.history("out/history.jsonl").len()), (vec![], runs));
    let slow = desk.history("out/history.jsonl").into_iter().find(|row| row["value"] == 500.0).unwrap();
    assert_eq!(slow["commit"], id(&desk, 5));
    desk.sandbox.run("infx-results triage out/history.jsonl --metric tput_per_gpu").prints(&id(&desk, 5)[..7]);
}

#[test]
fn crossing_blames_the_commit_or_the_image_and_bisects_that_one() {
    let desk = planted("[ $code -lt 5 ] || tput=500");
    assert_eq!(bisect(&desk, PAIRS).exits(0).stdout, format!("to blame: the commit\n{}", commit_answer(&desk, 5)));
    let desk = planted("[ $minor -lt 3 ] || tput=500");
    assert_eq!(bisect(&desk, PAIRS).exits(0).stdout, format!("to blame: the image\n{IMAGE_ANSWER}"));
}

#[test]
fn both_are_bisected_if_both_are_to_blame() {
    for (test, how) in [("||", "each alone"), ("&&", "only together")] {
        let desk = planted(&format!("if [ $code -ge 5 ] {test} [ $minor -ge 3 ]; then tput=500; fi"));
        let expected = format!("to blame: the commit and the image, {how}\n{}{IMAGE_ANSWER}", commit_answer(&desk, 5));
        assert_eq!(bisect(&desk, PAIRS).exits(0).stdout, expected);
    }
}

#[test]
fn a_pair_that_cannot_start_is_reported_and_the_other_decides() {
    let desk = planted("[ $code -lt 5 ] || tput=500; [ $code$minor != 70 ] || exit 1");
    let untestable = format!("not testable: commit {} on example/engine:v1.0.0", &id(&desk, 7)[..9]);
    let expected = format!("{untestable}\nto blame: the commit\n{}", commit_answer(&desk, 5));
    assert_eq!(bisect(&desk, PAIRS).exits(0).stdout, expected);

    let desk = planted("[ $code -lt 5 ] || tput=500; [ $code = $minor ] || exit 1");
    bisect(&desk, PAIRS).exits(1).prints("not testable: commit").prints("to blame: unknown");
}

#[test]
fn one_slow_crossed_run_does_not_misdirect_the_search() {
    let desk = planted(r#"[ $minor -lt 3 ] || tput=500; [ -e "$NOTES/seen" ] || { touch "$NOTES/seen"; tput=100; }"#);
    assert_eq!(bisect(&desk, PAIRS).exits(0).stdout, format!("to blame: the image\n{IMAGE_ANSWER}"));
}

#[test]
fn a_commit_without_the_script_is_stepped_over() {
    let desk = planted("[ $code -lt 8 ] || tput=500");
    desk.sandbox.edit("repo/fleets/desk.yaml", "job.sh", "./job.sh");
    desk.sandbox.git(&["mv", "repo/job.sh", "repo/moved.sh"]);
    desk.sandbox.commit("Move");
    desk.sandbox.git(&["mv", "repo/moved.sh", "repo/job.sh"]);
    desk.sandbox.write("repo/version", "8").commit("Move back");
    bisect(&desk, "--good-commit c7 --bad-commit HEAD")
        .exits(0)
        .reports("it cannot start: there is no script")
        .prints("Move back\nnot testable, so perhaps bad already");
}

#[test]
fn killed_midway_it_resumes() {
    let hang = r#"if [ $code = 5 ] && [ ! -e "$NOTES/hung" ]; then touch "$NOTES/hung"; exec sleep 600; fi"#;
    let desk = planted(&format!("[ $code -lt 5 ] || tput=500; {hang}"));
    let bisection = desk.start(&line(COMMITS));
    desk.wait_for("notes/hung");
    bisection.signal(Signal::KILL);
    assert_eq!(bisect(&desk, COMMITS).exits(0).stdout, commit_answer(&desk, 5));
}

#[test]
fn wrong_ends_give_no_answer() {
    let desk = planted("");
    for flags in [COMMITS, PAIRS] {
        bisect(&desk, flags).exits(1).prints(&format!("no answer: commit {}", &id(&desk, 7)[..9])).prints("is good");
    }
    bisect(&desk, "--good-commit c7 --bad-commit c0").exits(2).reports("does not come before");
    bisect(&desk, "--good-commit c7 --bad-commit c7").exits(2).reports("does not come before");
    bisect(&desk, "--good-commit c0 --bad-commit c9").exits(2).reports("c9");
    bisect(&desk, "--good c0 --bad c7").exits(2).reports("pass --good-commit");
}
