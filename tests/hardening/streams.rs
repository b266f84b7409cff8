//! Standard output and error that cannot be written to.

use std::io::{self, PipeWriter};

use crate::scene::Scene;
use crate::support::{Ran, Sandbox};
use crate::{LAUNCHERS, PRINTERS, could_not_write};

fn closed_pipe() -> PipeWriter {
    io::pipe().unwrap().1
}

#[test]
fn a_closed_pipe_is_quiet() {
    let home = Sandbox::empty();
    let scene = Scene::at(home.root());
    for command in PRINTERS.into_iter().chain(["infx-check --help"]) {
        let ran = Ran::of(scene.shell(command).stdout(closed_pipe()));
        assert!(ran.code == Some(0) && !ran.stderr.contains("pipe"), "{command}: {ran:?}");
    }
}

#[test]
fn work_goes_on_when_nobody_reads_either_stream() {
    let home = Sandbox::empty();
    let scene = Scene::at(home.root());
    for command in PRINTERS.into_iter().chain(LAUNCHERS) {
        let status = scene.shell(command).stdout(closed_pipe()).stderr(closed_pipe()).status().unwrap();
        assert_eq!(status.code(), Some(0), "{command}");
    }
    assert!(home.path("sweep/report.html").exists());
}

#[test]
fn a_result_that_did_not_fit_on_the_disk_is_an_error() {
    let home = Sandbox::empty();
    let scene = Scene::at(home.root());
    for command in PRINTERS {
        scene
            .run(&format!("{command} >/dev/full"))
            .exits(could_not_write(command))
            .reports("cannot write to standard output: No space left");
    }
}
