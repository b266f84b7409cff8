//! Writes that fail: the message gives the cause, nothing is lost, and the same command works afterwards.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use crate::scene::Scene;
use crate::support::{Ran, Sandbox, bin_dir};
use crate::{LAUNCHERS, PRINTERS, WRITERS, could_not_write};

const NOBODY: u32 = 65534;

/// A small file system, until it is dropped.
struct Tmpfs<'a>(&'a Path);

impl<'a> Tmpfs<'a> {
    fn over(folder: &'a Path) -> Self {
        Ran::of(Command::new("mount").args(["-t", "tmpfs", "-o", "size=4m", "tmpfs"]).arg(folder)).exits(0);
        Self(folder)
    }
}

impl Drop for Tmpfs<'_> {
    fn drop(&mut self) {
        Command::new("umount").arg("--lazy").arg(self.0).status().unwrap();
    }
}

fn fill_disk(scene: &Scene, free_kib: usize) {
    scene.run("cat /dev/zero > ~/filler").exits(1).reports("No space left");
    scene.run(&format!("truncate --size=-{free_kib}K ~/filler")).exits(0);
}

#[test]
fn a_limit_on_file_size_leaves_every_file_as_it_was() {
    let home = Sandbox::empty();
    let scene = Scene::at(home.root());
    for command in WRITERS {
        let limited = format!("trap '' XFSZ; ulimit -f 0; {command}");
        scene.is_untouched_by(|| drop(scene.run(&limited).exits(could_not_write(command)).reports("error: ")));
    }
}

#[test]
#[ignore = "needs root, to mount a tmpfs"]
fn a_full_disk_leaves_every_file_as_it_was() {
    let home = Sandbox::empty();
    let _disk = Tmpfs::over(home.root());
    let scene = Scene::at(home.root());
    fill_disk(&scene, 0);
    for command in WRITERS.into_iter().chain(LAUNCHERS) {
        scene.is_untouched_by(|| drop(scene.run(command).exits(could_not_write(command)).reports("error: ")));
    }
    // There is room for the first of the two files that a bump edits.
    fill_disk(&scene, 4);
    scene.is_untouched_by(|| drop(scene.run(WRITERS[0]).exits(2).reports("No space left")));

    scene.run("rm ~/filler").exits(0);
    WRITERS.into_iter().chain(LAUNCHERS).for_each(|command| drop(scene.run(command).exits(0)));
}

#[test]
#[ignore = "needs root, to mount a tmpfs"]
fn a_sweep_resumes_wherever_the_disk_filled_up() {
    let home = Sandbox::empty();
    let _disk = Tmpfs::over(home.root());
    let scene = Scene::at(home.root());
    for free_kib in (4..1024).step_by(4) {
        fill_disk(&scene, free_kib);
        let squeezed = scene.run(LAUNCHERS[1]);
        assert!(matches!(squeezed.code, Some(0..=2)), "with {free_kib} KiB: {squeezed:?}");
        scene.run(&format!("rm ~/filler; {}", LAUNCHERS[1])).exits(0).prints("jobs: 1 passed");
        scene.run("infx-results compare ~/sweep/results ~/sweep/results").exits(0).prints("1 point");
        scene.run("infx-results triage ~/sweep/history.jsonl; rm -r ~/sweep").exits(0);
        if squeezed.code == Some(0) {
            return assert!(free_kib > 4);
        }
    }
    panic!("the sweep never fitted");
}

#[test]
#[ignore = "needs root, to become another user"]
fn a_read_only_folder_is_read_and_never_written() {
    let home = Sandbox::empty();
    let scene = Scene::at(home.root());
    // The build folder may be closed to other users.
    let lock = format!(
        r#"find "$BIN" -maxdepth 1 -name 'infx-*' -executable -exec cp -t ~ {{}} +
        chown -R {NOBODY} ~ && chmod -R a-w ~"#
    );
    Ran::of(scene.shell(&lock).env("BIN", bin_dir())).exits(0);
    let as_nobody = |command: &str| {
        println!("$ {command}");
        Ran::of(scene.shell(&format!("PATH=~:$PATH; {command}")).uid(NOBODY).gid(NOBODY))
    };
    for command in PRINTERS {
        as_nobody(command).exits(0);
    }
    for command in WRITERS {
        scene.is_untouched_by(|| drop(as_nobody(command).exits(could_not_write(command)).reports("Permission denied")));
    }
    as_nobody(LAUNCHERS[0]).exits(2).reports("pass --record FILE");
    as_nobody(LAUNCHERS[1]).exits(2).reports("Permission denied");
}
