//! `infx-launch cleanup` after a sweep or a bisection was killed.

use rustix::process::Signal;

use crate::desk::{Desk, hang_once_at, hung_job_lives};
use crate::support::Ran;

const SWEEP: &str = "sweep rows.json --out out";

fn killed(line: &str) -> Desk {
    let desk = Desk::new(&[1], &hang_once_at(1));
    desk.sandbox.write("tags", "v1.0.0\nv1.1.0\n");
    let launcher = desk.start(line);
    desk.wait_for("notes/hung");
    cleanup(&desk, "").exits(0).reports("is alive").reports("after 0 runs");
    launcher.signal(Signal::KILL);
    assert!(hung_job_lives(&desk));
    desk
}

fn cleanup(desk: &Desk, places: &str) -> Ran {
    Ran::of(&mut desk.command(&format!("cleanup {places}")))
}

fn listed_runs(desk: &Desk) -> usize {
    std::fs::read_dir(desk.sandbox.path("state/infx/runs")).unwrap().count()
}

#[test]
fn a_killed_launchers_jobs_are_found_with_or_without_their_folder() {
    let bisect = "bisect --row rows.json --good example/e:v1.0.0 --bad example/e:v1.1.0 --tags-file tags --out out";
    let run = "run --row rows.json --fleet desk --record elsewhere.json";
    for (line, places) in [(SWEEP, ""), (SWEEP, "out"), (SWEEP, "out/jobs"), (bisect, ""), (bisect, "out"), (run, "")] {
        let desk = killed(line);
        cleanup(&desk, places).exits(0).reports("after 1 run");
        assert!(!hung_job_lives(&desk) && listed_runs(&desk) == 0, "{line}, {places}");
        cleanup(&desk, places).exits(0).reports("after 0 runs");
    }
}

#[test]
fn a_job_whose_folder_was_deleted_is_ended_by_its_id() {
    let desk = killed(SWEEP);
    std::fs::remove_dir_all(desk.sandbox.path("out")).unwrap();
    // Without Slurm's commands, so that no cluster of this machine is asked.
    Ran::of(desk.command("cleanup").env("PATH", crate::support::bin_dir())).exits(1).reports("is no longer at");
    assert!(!hung_job_lives(&desk));
    cleanup(&desk, "").exits(0).reports("after 0 runs");
}

#[test]
fn a_resumed_sweep_leaves_nothing_to_clean_up() {
    let desk = killed(SWEEP);
    desk.sweep("--out out").exits(0);
    assert_eq!(listed_runs(&desk), 0);
    cleanup(&desk, "out").exits(0).reports("after 0 runs");
}
