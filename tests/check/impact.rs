//! `infx-check impact`.

use crate::support::{Ran, Sandbox};
use crate::{MASTER, RECIPE, SCRIPT, repository};

/// The affected keys, without what they all begin with.
fn keys(repository: &Sandbox, arguments: &str) -> Vec<String> {
    let ran = repository.run(&format!("infx-check impact --format keys {arguments}")).exits(0);
    ran.stdout.lines().map(|key| key.trim_start_matches("vole-").to_owned()).collect()
}

#[test]
fn every_kind_of_target_leads_to_its_keys() {
    let repository = repository();
    let single_node = ["fp8-x900-vllm", "fp8-x900-vllm-mtp", "fp4-x900-sglang-agentic"];
    assert_eq!(keys(&repository, SCRIPT), ["fp8-x900-vllm"]);
    assert_eq!(keys(&repository, "benchmarks/benchmark_lib.sh"), single_node);
    assert_eq!(keys(&repository, "benchmarks/single_node/"), single_node);
    assert_eq!(keys(&repository, RECIPE), ["fp8-r77-dynamo-vllm-agg"]);
    assert_eq!(keys(&repository, "runners/launch_x900-ibis.sh"), single_node[..2]);
    assert_eq!(keys(&repository, "x900-heron_0"), single_node);
    assert_eq!(keys(&repository, "cluster:x900-heron"), single_node[2..]);
    assert_eq!(keys(&repository, "registry.example/lab/engine:v0.7.0"), ["fp8-r77-dynamo-sglang"]);
    assert_eq!(keys(&repository, "vllm/engine").len(), 3);
    assert_eq!(keys(&repository, MASTER).len(), 5);
    assert_eq!(keys(&repository, "*-mtp *-agg"), ["fp8-x900-vllm-mtp", "fp8-r77-dynamo-vllm-agg"]);
}

#[test]
fn a_path_may_be_typed_from_a_subfolder() {
    let repository = repository();
    let mut command = repository.command("infx-check");
    command.current_dir(repository.path("benchmarks")).args(["impact", "benchmark_lib.sh"]);
    Ran::of(&mut command).exits(0).reports("affects 3 keys and 7 jobs");
}

#[test]
fn a_recipe_leads_to_the_script_that_it_runs() {
    let repository = repository();
    repository.edit(RECIPE, "benchmark:", "benchmark:\n  command: bash /mounted/benchmarks/replay.sh");
    repository.write("benchmarks/replay.sh", "python3 \"$ROOT/utils/replay.py\"\n").write("utils/replay.py", "");
    assert_eq!(keys(&repository, "utils/replay.py"), ["fp8-r77-dynamo-vllm-agg"]);
}

#[test]
fn one_key_shows_all_that_it_runs_on() {
    let repository = repository();
    let shown = ["vole-fp8-x900-vllm", "vole-fp8-r77-dynamo-sglang"]
        .map(|key| repository.run(&format!("infx-check impact {key}")).exits(0).stdout);
    insta::assert_snapshot!(shown.concat());
}

#[test]
fn a_change_affects_only_the_arms_that_it_reaches() {
    let repository = repository();
    assert!(keys(&repository, "--base main").is_empty());

    repository.edit(MASTER, "[32]", "[32, 48]").edit(RECIPE, "[512]", "[256, 512]");
    repository.edit(MASTER, "vole-fp4-x900-sglang-agentic", "vole-fp4-x900-sglang");
    let ran =
        repository.run("infx-check impact --base main").exits(0).reports("vole-fp4-x900-sglang-agentic is removed");
    insta::assert_snapshot!(ran.stdout);

    let json = repository.run("infx-check impact --base main --format json").exits(0).json();
    assert_eq!((&json["keys"][0]["jobs"], &json["keys"][0]["gpus"]), (&2.into(), &8.into()));
    assert_eq!(json["keys"][2]["because"][0], RECIPE);
}

#[test]
fn an_unused_file_is_an_answer_and_an_unknown_name_is_not() {
    let repository = repository();
    repository.run("infx-check impact perf-changelog.yaml").exits(0).reports("no job depends on perf-changelog.yaml");
    repository.run("infx-check impact vole-fp8-x900-vlm").exits(2).reports("did you mean `vole-fp8-x900-vllm`?");
    repository.run("infx-check impact").exits(2);
    repository
        .edit(MASTER, "tp: 4", "tp: four")
        .run("infx-check impact configs")
        .exits(1)
        .reports("lab-master.yaml:15");
}

#[test]
fn excluding_a_node_changes_no_result() {
    let (repository, launcher) = (repository(), "runners/launch_x900-ibis.sh");
    for flag in ["--exclude=ibis-3", "\\\n  --exclude ibis-[3,4]"] {
        repository.write(launcher, format!("#!/usr/bin/env bash\nsrun --partition ibis {flag} \"$@\"\n"));
        assert_eq!(keys(&repository, "--base main"), [""; 0]);
    }
    repository.edit(launcher, "srun", "srun --exclusive");
    assert_eq!(keys(&repository, "--base main").len(), 2);

    let (demo, profile) = (Sandbox::copy_of("fixtures/demo").with_git(), "fleets/x900-heron.yaml");
    demo.write(profile, demo.read(profile) + "exclude: [{nodes: sim-3, reason: Its disk is full}]\n");
    assert_eq!(keys(&demo, "--base main"), [""; 0]);
    demo.write(profile, demo.read(profile) + "aliases: [other]\n");
    assert_ne!(keys(&demo, "--base main"), [""; 0]);
}
