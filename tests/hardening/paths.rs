//! Folders whose names have spaces, Chinese characters, and characters that mean something to a shell or a glob.

use std::fs;

use crate::scene::Scene;
use crate::support::Sandbox;
use crate::{LAUNCHERS, PRINTERS, WRITERS};

const HOME: &str = "基准 测试/it's [new] $HOME {x} 100%";

#[test]
fn every_command_works_there() {
    let outside = Sandbox::empty();
    let scene = Scene::at(&outside.path(HOME));
    for command in PRINTERS.into_iter().chain(LAUNCHERS).chain(WRITERS) {
        scene.run(command).exits(0);
    }
    scene.run(r#"cd / && infx-results compare "$HOME/sweep/results" "$HOME/sweep/results""#).exits(0).prints("1 point");
    assert_eq!(fs::read_dir(outside.root()).unwrap().count(), 1, "a path was cut at its space");
}

#[test]
fn git_finds_a_merge_driver_that_is_installed_there() {
    let outside = Sandbox::empty();
    let scene = Scene::at(&outside.path(HOME));
    let script = r#"
        cp "$(command -v infx-changelog)" ~ && ~/infx-changelog merge-driver --install
        git checkout -q -b topic && git commit -qam Mine && git checkout -q main
        infx-changelog add --config-keys otter-fp8-x900-vllm-mtp --description Theirs && git commit -qam Theirs
        git checkout -q topic && git merge --no-edit main
        infx-changelog validate --strict && tail -n 2 perf-changelog.yaml"#;
    scene.run(script).exits(0).prints("Measure again");
}

#[test]
fn a_finding_names_such_a_file_as_it_is_spelt() {
    let outside = Sandbox::empty();
    let scene = Scene::at(&outside.path(HOME));
    scene.run("echo 'a: [' > 'configs/新 集群-master.yaml'").exits(0);
    for command in ["infx-config validate", "git add -A && infx-check --staged"] {
        let findings = scene.run(&format!("{command} --format json")).exits(1).json();
        assert_eq!(findings[0]["file"], "configs/新 集群-master.yaml");
    }
}
