//! Edits at the same moment all land, and a signal leaves all of an edit or none.

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};

use infx_source::EditLock;

use crate::support::{Ran, Sandbox};
use crate::{CHANGELOG, MASTER, repository, touched};

const ADD: &str = "infx-changelog add --config-keys otter-* --description";
const BUMP: &str = "infx-config bump otter-fp4-h200-dynamo --to registry.invalid/acme/runtime:9.0.0";

/// Starts a command, and returns once it says that it waits for the lock.
fn waiting(sandbox: &Sandbox, line: &str) -> Child {
    let (program, args) = line.split_once(' ').unwrap();
    let mut command = sandbox.command(program);
    let mut child = command.args(args.split(' ')).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let said = BufReader::new(child.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
    assert!(said.contains("waiting for another command"), "{line}: {said}");
    child
}

#[test]
fn edits_at_the_same_moment_all_land() {
    let sandbox = repository();
    sandbox.run(&format!("{ADD} First")).exits(0);
    let mut lines = Vec::from_iter((0..6).map(|number| format!("{ADD} Change{number}")));
    lines.extend(
        ["h100", "h200"].map(|gpu| format!("infx-config bump otter-fp8-{gpu}-sglang --to acme/engine:v1.0.0-cu130")),
    );
    lines.extend(["fix", "canonicalize --pr-number 7"].map(|command| format!("infx-changelog {command}")));

    let lock = EditLock::acquire(sandbox.root(), || {}).unwrap();
    let children = Vec::from_iter(lines.iter().map(|line| waiting(&sandbox, line)));
    sandbox.run(&format!("{BUMP} --dry-run")).exits(0);
    drop(lock);
    for child in children {
        Ran::from(child.wait_with_output().unwrap()).exits(0);
    }

    assert_eq!(sandbox.read(MASTER).matches("v1.0.0-cu130").count(), 2);
    assert!(sandbox.read(CHANGELOG).contains("First\n  pr-link: https://"));
    sandbox.run("infx-changelog validate --strict").exits(0).reports("9 new entries");
}

#[test]
fn resolving_a_conflict_and_installing_the_driver_wait_too() {
    let sandbox = repository();
    let _lock = EditLock::acquire(sandbox.root(), || {}).unwrap();
    for line in ["infx-changelog resolve-conflict", "infx-changelog merge-driver --install"] {
        let mut child = waiting(&sandbox, line);
        child.kill().unwrap();
        child.wait().unwrap();
    }
}

#[test]
#[ignore = "needs strace, to send a signal at a chosen system call"]
fn a_signal_leaves_the_whole_edit_or_none_of_it_and_no_litter() {
    for line in [BUMP, &format!("{ADD} Tune")] {
        let undisturbed = repository();
        undisturbed.run(line).exits(0);
        let moments = [("flock", 1), ("fsync", 1), ("/^rename", 1), ("/^rename", touched(&undisturbed).len())];
        for ((call, nth), signal) in moments.into_iter().flat_map(|moment| [1, 2, 15].map(|signal| (moment, signal))) {
            let sandbox = repository();
            // A shell's background job, or nohup, would pass on a signal as ignored.
            let mut strace = sandbox.command("env");
            strace.args(["--default-signal", "strace", "-o", "/dev/null"]);
            strace.args(["-e", &format!("inject={call}:signal={signal}:when={nth}")]);
            assert_eq!(strace.args(line.split(' ')).output().unwrap().status.signal(), Some(signal), "at {call}");

            let state = |sandbox: &Sandbox| (touched(sandbox), sandbox.git(&["diff"]));
            let expected = if call == "flock" { Default::default() } else { state(&undisturbed) };
            assert_eq!(state(&sandbox), expected, "signal {signal} at {call} {nth}");
        }
    }
}
