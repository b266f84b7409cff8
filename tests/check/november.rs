//! Edition 2026-11, where every job runs a recipe that is bound to its row.

use crate::findings;
use crate::support::Sandbox;

const HERON: &str = "inferencex-e2e/configs/heron-master.yaml";
const CHANGELOG: &str = "inferencex-e2e/perf-changelog.yaml";
const SINGLE: &str = "inferencex-e2e/benchmarks/single_node/srt-slurm-recipes/otter/vllm/8k1k.yaml";
const AGENTIC: &str = "inferencex-e2e/benchmarks/single_node/srt-slurm-recipes/lynx/sglang/agentic.yaml";
const DISAGG: &str = "inferencex-e2e/benchmarks/multi_node/srt-slurm-recipes/otter/sglang/disagg.yaml";
const BLOCK: &str = "inferencex-e2e/configs/srt-recipes/fixed-sequence-multi.yaml";

fn repository() -> Sandbox {
    Sandbox::copy_of("fixtures/november").with_git()
}

fn found(repository: &Sandbox, flags: &str) -> Vec<String> {
    findings(&repository.run(&format!("infx-check --format json{flags}")))
}

fn list(repository: &Sandbox, fields: &str) {
    let entry =
        format!("\n- config-keys:\n    - otter-fp8-x900-vllm\n{fields}  description: [Rerun]\n  pr-link: XXX\n");
    repository.write(CHANGELOG, repository.read(CHANGELOG) + &entry);
}

#[test]
fn the_fixture_has_no_findings() {
    repository().run("infx-check --base main").exits(0).reports("checked 5 keys, 0 scripts and 5 recipes: no findings");
}

#[test]
fn an_unbound_row_is_one_error() {
    let repository = repository();
    repository.edit(HERON, "[32, 64]", "[32, 64, 128]");
    assert_eq!(found(&repository, ""), ["error unbound-row heron-master.yaml:16"]);
    list(&repository, "");
    assert_eq!(found(&repository, " --base main"), ["error unbound-row heron-master.yaml:16"]);
}

#[test]
fn append_only_allows_a_new_variant_and_no_edit_of_an_old_one() {
    let repository = repository();
    repository.edit(HERON, "[32, 64]", "[32, 64, 128]").edit(SINGLE, "\"64\"]", "\"64\", \"128\"]");
    list(repository.edit(SINGLE, "[32, 64]", "[32, 64, 128]"), "  append-only: true\n");
    assert_eq!(found(&repository, " --base main"), [""; 0]);
    repository.edit(SINGLE, "0.9", "0.95").run("infx-check --base main").exits(1).reports("error[append-only-recipe]");
}

#[test]
fn labels_are_held_to_the_bound_recipe() {
    let cases = [
        (HERON, "gpus-per-worker: 4", "gpus-per-worker: 2", "error gpu-mismatch 8k1k.yaml:15"),
        (SINGLE, "seqs: [32, 64]", "seqs: [32, 32]", "warning concurrency-cap 8k1k.yaml:24"),
        (DISAGG, "size: 8,", "size: 8, enable-dp-attention: true,", "error recipe-topology disagg.yaml:15"),
        (AGENTIC, "mem-fraction-static: 0.85", "enable-lmcache: true", "error offload-mode agentic.yaml:10"),
        (AGENTIC, "cache: true", "cache: false", "error offload-mode agentic.yaml:22"),
        (
            BLOCK,
            "benchmark:",
            "roles: {decode: {args: {context-length: 9000}}}\nbenchmark:",
            "error context-length fixed-sequence-multi.yaml:1",
        ),
    ];
    for (file, from, to, expected) in cases {
        let mut all = found(Sandbox::copy_of("fixtures/november").edit(file, from, to), "");
        all.dedup();
        assert_eq!(all, [expected]);
    }
}

#[test]
fn an_edit_reaches_the_jobs_whose_bound_recipe_it_changes() {
    let repository = repository();
    let impact = |arguments: &str| repository.run(&format!("infx-check impact --format keys {arguments}")).exits(0);
    assert_eq!(impact(BLOCK).stdout, "otter-fp8-r77-dynamo-sglang\n");
    repository.edit(SINGLE, "size: 4", "size: 4\n        enforce-eager: true");
    impact("--base main").reports("affects 1 key and 3 jobs");
    assert_eq!(found(&repository, " --base main"), ["error change-not-listed heron-master.yaml:1"]);
    repository.run("infx-check --base main --fix").exits(0).reports("no findings");

    repository.write("inferencex-e2e/benchmarks/multi_node/srt_fixed_sequence.sh", "client\n");
    assert_eq!(impact("benchmarks/multi_node/srt_fixed_sequence.sh").stdout, "otter-fp8-r77-dynamo-sglang\n");
}

#[test]
fn an_edit_to_a_cluster_reaches_its_keys_unless_it_only_excludes_a_node() {
    let (repository, runners) = (repository(), "inferencex-e2e/configs/runners.yaml");
    let impact = || repository.run("infx-check impact --format keys --base main").exits(0);
    repository.edit(runners, "[badger-13]", "[badger-13, badger-14]");
    assert_eq!(impact().stdout, "");
    repository.edit(runners, "rdma-tc: 96", "rdma-tc: 104");
    assert_eq!(impact().stdout, "otter-fp8-r77-dynamo-sglang\nlynx-fp4-r77-vllm-agentic\n");
}

#[test]
fn a_key_that_the_base_cannot_load_counts_as_affected() {
    let repository = repository();
    repository.edit(HERON, "  precision:", "  precison:").commit("Misspell a field");
    repository.edit(HERON, "  precison:", "  precision:");
    assert_eq!(repository.run("infx-check impact --format keys --base main").exits(0).stdout, "otter-fp8-x900-vllm\n");
}

#[test]
fn a_key_that_is_gone_needs_a_retired_entry() {
    let repository = repository();
    let master = repository.read(HERON);
    repository.write(HERON, &master[master.find("lynx-fp4").unwrap()..]);
    assert_eq!(found(&repository, " --base main"), ["warning change-not-listed heron-master.yaml:1"]);
    list(&repository, "  retired: true\n");
    assert_eq!(found(&repository, " --base main"), [""; 0]);
}
