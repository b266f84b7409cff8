//! `bump` where recipes are bound, and so name no image.

use crate::support::Sandbox;
use crate::touched;

const BUMP: &str = "infx-config bump *-sglang* --to registry.example/engines/sglang:v1.0.0";

#[test]
fn only_masters_change_and_the_entry_runs_video_too() {
    let sandbox = Sandbox::copy_of("fixtures/november").with_git();
    let ran = sandbox.run(BUMP).exits(0);
    assert_eq!((ran.stdout.matches("identical except image").count(), &*ran.stderr), (3, "bumped 3 keys in 3 files\n"));
    assert_eq!(touched(&sandbox), ["badger-master.yaml", "heron-master.yaml", "perf-changelog.yaml"]);
    let plan = sandbox.run("infx-changelog plan").exits(0).json();
    for rows in [&plan["single_node"]["video"], &plan["single_node"]["agentic"], &plan["multi_node"]["8k1k"]] {
        assert_eq!(rows[0]["image"], "registry.example/engines/sglang:v1.0.0");
    }
}

#[test]
fn a_recipe_that_repeats_the_old_image_is_a_warning() {
    let sandbox = Sandbox::copy_of("fixtures/november");
    let recipe = "inferencex-e2e/benchmarks/multi_node/srt-slurm-recipes/otter/sglang/disagg.yaml";
    sandbox.edit(recipe, "base:\n", "base:\n  client_image: registry.example/engines/sglang:v0.9.1\n");
    sandbox.run(BUMP).exits(0).reports("[old-version]").reports("disagg.yaml");
}
