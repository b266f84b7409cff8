//! Real Podman, and the stand-ins for enroot and pyxis over the real srun and mksquashfs.

use std::process::{Child, Command};

use rustix::process::{Pid, Signal, kill_process};

use crate::fleet::{AWKWARD, Fleet, HANG, SECRET, WRITE_RESULT, wait_until};
use crate::lab::{self, SLURM, queue, tool};
use crate::local::BENCHMARK;

const PODMAN: &str = "container: {kind: podman, args: [--network=host]}";
const PYXIS: &str = "container: {kind: pyxis, root: true, cache: {dir: '{home}/images'}}";
const IMAGE_FILE: &str = "home/images/localhost_lab_1.sqsh";

fn imports() -> usize {
    std::fs::read_to_string(lab::folder().join("log/imports.log")).unwrap_or_default().lines().count()
}

fn containers() -> String {
    tool("podman ps --all --format={{.Names}}")
}

/// Runs infx-bench in the image, and checks all that a container is given.
fn check_contained(settings: &str) -> Fleet {
    let mounts = format!("mounts: {{/opt/bin: {{from: '{}', read_only: true}}}}", crate::support::bin_dir().display());
    let look = r#"printf '%s\n' "$(cat /etc/lab-image) $PWD $RESULT_DIR $HF_TOKEN" "$EVAL_LIMIT" > seen"#;
    let script = format!("{look}\ntouch /opt/bin/written && exit 1\nPATH=$PATH:/opt/bin\n{BENCHMARK}");
    let fleet =
        lab::fleet(&format!("{settings}\n{mounts}\nworkspace: {{mount: /ix}}"), &script).with("EVAL_LIMIT", AWKWARD);
    fleet.launch(&["run", "--results", "out"]).exits(0);
    assert_eq!(fleet.read("out/seen"), format!("lab /ix /ix/results {SECRET}\n{AWKWARD}\n"));
    assert!(fleet.read("out/otter.json").contains(r#""completed""#));
    assert_eq!((queue(), containers()), Default::default());
    fleet
}

#[test]
#[ignore = "needs a lab"]
fn podman_runs_the_job_locally_and_under_slurm() {
    check_contained(PODMAN).launch(&["doctor"]).exits(0);
    check_contained(&format!("{SLURM}\n{PODMAN}"));
}

/// Docker Engine, with its socket and all its files in the lab, and no network of its own.
struct DockerEngine(Child);

impl Drop for DockerEngine {
    fn drop(&mut self) {
        kill_process(Pid::from_child(&self.0), Signal::TERM).unwrap();
        self.0.wait().unwrap();
    }
}

#[test]
#[ignore = "needs a lab and Docker Engine"]
fn docker_runs_the_job_locally_and_under_slurm_and_leaves_no_container() {
    let lab = lab::folder().display().to_string();
    let host = format!("--host=unix://{lab}/docker.sock");
    let options = format!(
        "{host} --data-root={lab}/docker --exec-root={lab}/run/docker --pidfile={lab}/run/docker.pid \
         --storage-driver=vfs --iptables=false --ip-forward=false --bridge=none --log-level=error"
    );
    // Its mounts end with it.
    let _engine =
        DockerEngine(Command::new("unshare").args(["--mount", "dockerd"]).args(options.split(' ')).spawn().unwrap());
    let docker = |arguments: &str| tool(&format!("/usr/bin/docker {host} {arguments}"));
    wait_until("Docker", || Command::new("/usr/bin/docker").args([&*host, "ps"]).output().unwrap().status.success());
    tool(&format!("tar -cf {lab}/image.tar -C {lab}/registry/localhost_lab_1 ."));
    docker(&format!("import {lab}/image.tar localhost/lab:1"));

    let settings = format!("container: {{kind: docker, command: [/usr/bin/docker, '{host}'], args: [--network=host]}}");
    check_contained(&settings).launch(&["doctor"]).exits(0);
    check_contained(&format!("{SLURM}\n{settings}"));
    let fleet = lab::fleet(&settings, HANG);
    let launcher = fleet.start(&["run"]);
    fleet.wait_for("started");
    launcher.signal(Signal::KILL);
    assert_ne!(docker("ps --all --quiet"), "");
    fleet.launch(&["cleanup"]).exits(0);
    assert_eq!(docker("ps --all --quiet"), "");
}

#[test]
#[ignore = "needs a lab"]
fn an_image_is_imported_for_the_nodes_and_is_reused_without_its_lock() {
    let fleet = lab::fleet(&format!("{SLURM}\n{PYXIS}\nhardware: {{arch: aarch64}}"), WRITE_RESULT);
    fleet.run().exits(0);
    assert_eq!(fleet.sandbox.read(&format!("{IMAGE_FILE}.source")), "docker://localhost#lab:1\naarch64\n");
    fleet.sandbox.run(&format!("stat -c %a {IMAGE_FILE}.lock")).prints("666");
    let fleet = fleet.with_program("flock", "exit 65");
    fleet.run().exits(0).prints("reusing");
    for when in ["container.cache.import_on=job", "container.cache.import_on=never"] {
        let ran = fleet.launch(&["run", "--set", "hardware.arch=x86_64", "--set", when]);
        ran.exits(2).reports("is for aarch64, not x86_64");
    }
    fleet.launch(&["run", "--image", "localhost/lab:2"]).exits(2).reports("writable for every user");
}

#[test]
#[ignore = "needs a lab"]
fn pyxis_runs_the_job_from_the_cache_or_pulls_the_image_itself() {
    let fleet = check_contained(&format!("{SLURM}\n{PYXIS}"));
    assert_eq!(fleet.sandbox.read(&format!("{IMAGE_FILE}.source")), "docker://localhost#lab:1\n");
    check_contained(&format!("{SLURM}\ncontainer: {{kind: pyxis}}"));
}

#[test]
#[ignore = "needs a lab"]
fn no_signal_leaks_a_container_and_a_neighbours_is_left_alone() {
    tool("podman create --name=neighbour --network=host localhost/lab:1 true");
    for settings in [PODMAN.to_owned(), format!("{SLURM}\n{PODMAN}")] {
        for signal in [Signal::TERM, Signal::KILL] {
            let fleet = lab::fleet(&settings, HANG);
            let launcher = fleet.start(&["run"]);
            fleet.wait_for("started");
            launcher.signal(signal);
            if signal == Signal::KILL {
                assert!(containers().contains("infx-"));
                // As the workflow does by name. The container outlives the job.
                tool("scancel --partition=gpu");
                fleet.launch(&["cleanup"]).exits(0);
                wait_until("cleanup's own short jobs to complete", || tool("squeue -h -t completing").is_empty());
            }
            assert_eq!((queue().as_str(), containers().as_str()), ("", "neighbour"));
        }
    }
    tool("podman rm neighbour");
}

#[test]
#[ignore = "needs a lab"]
fn a_listing_that_fails_once_does_not_leak_the_container() {
    let fleet = lab::fleet(PODMAN, HANG);
    let launcher = fleet.start(&["run"]);
    fleet.wait_for("started");
    launcher.signal(Signal::KILL);
    let podman = format!(
        "[ $1 = ps ] && mkdir failed 2>/dev/null && exit 125\nexec {}/bin/podman \"$@\"",
        lab::folder().display()
    );
    let fleet = fleet.with_program("podman", &podman);
    fleet.launch(&["cleanup"]).exits(0);
    assert!(fleet.has("failed"));
    assert_eq!(containers(), "");
}

/// Slurm gives a job 30 s to end by default. The lab gives it 2 s, so stand-ins draw that out.
#[test]
#[ignore = "needs a lab"]
fn cleanup_waits_for_a_cancelled_job_to_leave_the_node() {
    let fleet = lab::fleet(&format!("{SLURM}\n{PODMAN}"), HANG);
    let launcher = fleet.start(&["run"]);
    fleet.wait_for("started");
    launcher.signal(Signal::KILL);
    tool("scancel --partition=gpu");
    let squeue =
        "echo >> asked\n[ $(wc -l < asked) -gt 5 ] || exec echo 'COMPLETING|n1|None'\nexec /usr/bin/squeue \"$@\"";
    let srun = "[ $(wc -l < asked) -gt 5 ] || exit 1\nexec /usr/bin/srun \"$@\"";
    fleet.with_program("squeue", squeue).with_program("srun", srun).launch(&["cleanup"]).exits(0);
    assert_eq!(containers(), "");
}

#[test]
#[ignore = "needs a lab"]
fn a_container_that_cannot_start_is_not_the_benchmarks_fault() {
    let gone = "mounts: {/data: /no/such/folder}";
    lab::fleet(&format!("{PODMAN}\n{gone}"), WRITE_RESULT).run().exits(3).reports("/no/such/folder");
    lab::fleet(PODMAN, "exit 125").run().exits(1);
    let fleet = lab::fleet(&format!("{SLURM}\n{PYXIS}\n{gone}"), WRITE_RESULT);
    fleet.launch(&["run", "--set", "scheduler.retries=1"]).exits(3).reports("trying again");
    assert!(fleet.record()["message"].as_str().unwrap().contains("/no/such/folder"));
}

#[test]
#[ignore = "needs a lab"]
fn two_jobs_import_one_image_once() {
    let fleet = lab::fleet(&format!("{SLURM}\n{PYXIS}"), WRITE_RESULT).with("LAB_IMPORT_SECONDS", "3");
    // What a killed launcher of InferenceX's leaves.
    fleet.sandbox.write(IMAGE_FILE, "half an image");
    let before = imports();
    let launchers = ["a", "b"].map(|folder| fleet.start(&["run", "--results", folder]));
    let said = launchers.map(|launcher| launcher.finish().exits(0).stderr).concat();
    assert!(said.contains("imported ") && said.contains("reusing "), "{said}");
    assert_eq!(imports() - before, 1);
    assert_eq!(std::fs::read_dir(fleet.sandbox.path("home/images")).unwrap().count(), 3);
}

#[test]
#[ignore = "needs a lab"]
fn an_image_can_be_imported_before_any_gpu_is_taken() {
    for place in ["login", "own-job"] {
        let fleet = lab::fleet(&format!("{SLURM}\n{PYXIS}"), WRITE_RESULT);
        let import_on = format!("container.cache.import_on={place}");
        let ran = fleet.launch(&["run", "--set", &import_on, "--set", "scheduler.gres=gpu:99"]).exits(2);
        assert!(fleet.sandbox.path(IMAGE_FILE).exists(), "{ran:?}");
        fleet.launch(&["run", "--set", &import_on]).exits(0).prints("reusing");
        assert_eq!(queue(), "");
    }
}

#[test]
#[ignore = "needs a lab"]
fn a_wrong_image_is_the_configs_fault_and_leaves_no_file() {
    let fleet = lab::fleet(&format!("{SLURM}\n{PYXIS}"), WRITE_RESULT);
    fleet.launch(&["run", "--image", "localhost/lab:gone"]).exits(2).reports("404");
    assert!(!fleet.sandbox.path("home/images/localhost_lab_gone.sqsh").exists());
    fleet.launch(&["run", "--set", "container.cache.import_on=never"]).exits(2).reports("never imports");
    fleet.run().exits(0);
    fleet.launch(&["run", "--image", "localhost_lab:1"]).exits(2).reports("holds docker://localhost#lab:1");
}

#[test]
#[ignore = "needs a lab"]
fn files_that_a_container_leaves_as_another_user_are_reported() {
    let fleet = lab::fleet(PODMAN, &format!("{WRITE_RESULT}; mkdir core; chown 1234 core"));
    fleet.run().exits(0).reports("another user owns 1 path");
}
