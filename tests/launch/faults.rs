//! Whose fault a failure is, by the messages of Slurm, srtctl, pyxis and Docker, which stand-ins replay.

use crate::fleet::{Fleet, WRITE_RESULT};

const CONFIG: i32 = 2;
const INFRASTRUCTURE: i32 = 3;
const SLURM: &str = "scheduler: {kind: slurm, partition: gpu, retries: 0}";
const POLICY: &str = "salloc: error: Job submit/allocate failed: Job violates accounting/QOS policy \
                      (job submit limit, user's size and/or time limits)";

fn failing_with(message: &str) -> String {
    format!("cat >&2 <<'END'\n{message}\nEND\nexit 1")
}

/// A Slurm that has no jobs, and whose `salloc` is this script.
fn slurm(settings: &str, salloc: &str) -> Fleet {
    Fleet::new(settings, WRITE_RESULT)
        .with_program("squeue", "")
        .with_program("scancel", "")
        .with_program("salloc", salloc)
}

#[track_caller]
fn assert_verdict(fleet: &Fleet, code: i32, cause: &str) {
    fleet.run().exits(code);
    let message = fleet.record()["message"].take();
    assert!(message.as_str().unwrap().contains(cause), "no {cause:?} in {message}");
}

#[test]
fn slurms_refusals_are_told_from_its_troubles() {
    let failed = |why: &str| format!("salloc: error: Job submit/allocate failed: {why}");
    let cases = [
        (failed("Invalid account or account/partition combination specified"), CONFIG, "Invalid account"),
        (failed("Requested node configuration is not available"), CONFIG, "node configuration"),
        (format!("salloc: error: QOSMaxWallDurationPerJobLimit\n{POLICY}"), CONFIG, "QOSMaxWallDuration"),
        (format!("salloc: error: QOSMaxSubmitJobPerUserLimit\n{POLICY}"), INFRASTRUCTURE, "QOSMaxSubmitJob"),
        (failed("Slurm backup controller in standby mode"), INFRASTRUCTURE, "standby"),
        (failed("Zero Bytes were transmitted or received"), INFRASTRUCTURE, "Zero Bytes"),
        (failed("Unable to contact slurm controller (connect failure)"), INFRASTRUCTURE, "Unable to contact"),
        (failed("Rate limit exceeded, please retry later"), INFRASTRUCTURE, "Rate limit"),
        (failed("Unexpected message received"), INFRASTRUCTURE, "Unexpected message"),
        (failed("Communication connection failure"), INFRASTRUCTURE, "connection failure"),
        (failed("Required partition not available (inactive or drain)"), INFRASTRUCTURE, "or drain"),
        ("salloc: error: Something is wrong with the boot of the nodes.".into(), INFRASTRUCTURE, "the boot"),
    ];
    for (message, code, cause) in cases {
        assert_verdict(&slurm(SLURM, &failing_with(&message)), code, cause);
    }
}

#[test]
fn a_passing_fault_is_tried_again_and_a_job_that_somebody_cancelled_is_not() {
    let settings = SLURM.replace("retries: 0", "retries: 1");
    for (message, attempts) in [("Slurm backup controller in standby mode", 2), ("job 7 has been cancelled", 1)] {
        let fleet = slurm(&settings, &failing_with(message));
        assert_verdict(&fleet, INFRASTRUCTURE, message);
        assert_eq!(fleet.record()["attempts"].as_array().unwrap().len(), attempts);
    }
}

#[test]
fn slurm_failing_a_wrapper_in_the_foreground_is_not_the_benchmarks_fault() {
    let settings = format!("{SLURM}\ndriver: {{kind: submit, command: [salloc]}}");
    for (why, code) in [("Slurm backup controller in standby mode", INFRASTRUCTURE), ("Invalid qos", CONFIG)] {
        let refusal = failing_with(&format!("salloc: error: Job submit/allocate failed: {why}"));
        assert_verdict(&slurm(&settings, &refusal), code, why);
    }
    assert_verdict(&slurm(&settings, &failing_with("the server's Message send failure")), 1, "the server's");
}

#[test]
fn a_step_that_srun_could_not_start_is_not_the_benchmarks_fault() {
    let refusal = "srun: error: Unable to confirm allocation for job 7: Unexpected message received\n\
                   srun: Check SLURM_JOB_ID environment variable. Expired or invalid job 7";
    let srun = format!("case \"$*\" in *benchmarks/*) ;; *) echo fine; exit ;; esac\n{}", failing_with(refusal));
    let fleet = slurm(SLURM, "echo 'salloc: Granted job allocation 7' >&2")
        .with_program("squeue", "case \"$*\" in *--jobs*) [ -e cancelled ] || echo 'RUNNING|n1|None' ;; esac")
        .with_program("scancel", "touch cancelled")
        .with_program("srun", &srun);
    assert_verdict(&fleet, INFRASTRUCTURE, "Unexpected message received");
}

#[test]
fn an_error_on_stdout_counts_though_it_is_coloured_and_wrapped() {
    let submitter = "echo 'INFO | Loaded config' >&2\n\
                     printf '\\033[1;31mError:\\033[0m sbatch: error: Batch job submission failed: Unable to contact \\n'\n\
                     echo 'slurm controller (connect failure)'; exit 1";
    let settings = format!("{SLURM}\ndriver: {{kind: submit, command: [submitter], log: job.log}}");
    let fleet = slurm(&settings, "").with_program("submitter", submitter);
    assert_verdict(&fleet, INFRASTRUCTURE, "Unable to contact slurm controller");
}

#[test]
fn a_job_that_is_held_for_a_lost_reservation_meets_the_queue_timeout() {
    let scheduler = SLURM.replace("retries: 0", "queue_timeout: 1s");
    let settings = format!("{scheduler}\ndriver: {{kind: submit, command: [echo, '7'], log: job.log}}");
    let squeue =
        "case \"$*\" in *--jobs*) [ -e cancelled ] || echo 'RESV_DEL_HOLD||ReservationDeleted' ;; *) exit 1 ;; esac";
    let fleet = slurm(&settings, "").with_program("squeue", squeue).with_program("scancel", "touch cancelled");
    assert_verdict(&fleet, INFRASTRUCTURE, "did not start within the queue_timeout");
}

#[test]
fn a_missing_image_is_told_from_a_missing_network_and_the_cause_is_quoted() {
    let resolve = r#"Error response from daemon: failed to resolve reference "registry.example/a:1": "#;
    let pyxis = |cause: &str| {
        let lines = [
            "pyxis: printing enroot log file:",
            cause,
            "pyxis: couldn't start container",
            "spank: required plugin spank_pyxis.so: task_init() failed with rc=-1",
            "pyxis: container was not started successfully by another task",
            "pyxis: child 4711 failed with error code: 1",
        ];
        lines.map(|line| format!("slurmstepd: error: {line}\n")).concat()
    };
    let cases = [
        ("Error response from daemon: manifest for a:1 not found: manifest unknown".into(), CONFIG, "manifest unknown"),
        (format!("{resolve}registry.example/a:1: not found"), CONFIG, "not found"),
        (format!("{resolve}failed to do request: dial tcp: connection refused"), INFRASTRUCTURE, "connection refused"),
        ("no matching manifest for linux/arm64/v8 in the manifest list entries".into(), CONFIG, "arm64"),
        ("Error response from daemon: unauthorized: authentication required".into(), CONFIG, "unauthorized"),
        (pyxis("pyxis:     [ERROR] URL https://registry.example/v2/a returned error code: 404"), CONFIG, "code: 404"),
        (pyxis("pyxis:     enroot-mount: failed to mount: /gone at /r/data: No such file"), INFRASTRUCTURE, "/gone"),
    ];
    for (message, code, cause) in cases {
        let engine = format!("[ $1 != ps ] || exit 0\n{}", failing_with(&message));
        let fleet = Fleet::new("container: {kind: docker, command: [engine]}", WRITE_RESULT);
        assert_verdict(&fleet.with_program("engine", &engine), code, cause);
    }
}
