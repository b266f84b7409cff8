//! Files as people save them, and files that cannot be read.

use infx_source::{Files, WorkTree};

use crate::{CHANGELOG, MASTER, RECIPE, SCRIPT, findings, repository};

#[test]
fn a_bom_and_crlf_change_no_finding_and_are_no_change() {
    let repository = repository();
    repository.edit(RECIPE, "size: 2", "size: 1").commit("Drift");
    let clean = findings(&repository.run("infx-check --format json").exits(1));
    for path in WorkTree::new(repository.root()).list("").unwrap() {
        if path != SCRIPT && path != CHANGELOG {
            repository.write(&path, format!("\u{feff}{}", repository.read(&path).replace('\n', "\r\n")));
        }
    }
    assert_eq!(findings(&repository.run("infx-check --format json")), clean);
    repository.run("infx-check --base main").exits(0).reports("no findings");
}

#[test]
fn a_file_that_cannot_be_read_is_a_finding_and_hides_no_other() {
    let repository = repository();
    repository
        .write(SCRIPT, b"echo caf\xe9\n")
        .edit(RECIPE, "  agg_workers", "\tagg_workers")
        .edit(MASTER, "ep: 4", "ep: 3");
    repository.write(CHANGELOG, "<<<<<<< HEAD\n- config-keys:\n  - a\n=======\n- config-keys:\n  - b\n>>>>>>> main\n");
    let found = findings(&repository.run("infx-check --format json").exits(1));
    let expected = [
        "error tab-indentation agg.yaml:4",
        "error encoding vole_fp8_x900.sh:1",
        "error gpu-topology lab-master.yaml:15",
        "error conflict-marker perf-changelog.yaml:1",
    ];
    assert_eq!(found[..4], expected);
}

#[test]
fn scripts_that_source_each_other_or_a_folder_are_read_once() {
    let repository = repository();
    repository.write("benchmarks/benchmark_lib.sh", format!("source \"$ROOT/{SCRIPT}\" odd.sh ../../../outside.sh\n"));
    repository.write("benchmarks/odd.sh/inside", "").edit(MASTER, "vole/agg.yaml", "vole");
    repository.run("infx-check").exits(0).reports("7 scripts");
}

#[test]
fn an_arm_that_cannot_be_expanded_is_reported_and_the_rest_is_checked() {
    let repository = repository();
    repository.write("configs/runners.yaml", repository.read("configs/runners.yaml").split("hardware").next().unwrap());
    repository.edit(MASTER, "kv-offloading: none", "kv-offloading: dram, kv-offload-backend: {name: cache}");
    repository
        .edit(MASTER, "    - search-space:", "    - dram-utilization: 0.5\n      search-space:")
        .edit(MASTER, "v1.4.0", "v1.5.0");
    let ran = repository.run("infx-check --base main --format json").exits(1).reports("for the GPUs of a node");
    assert_eq!(
        findings(&ran),
        ["error change-not-listed lab-master.yaml:1", "error missing-hardware lab-master.yaml:38"]
    );

    // An error in the runners file is no reason to miss its hardware too.
    repository.edit("configs/runners.yaml", "labels:", "models: {}\nlabels:");
    assert_eq!(findings(&repository.run("infx-check --format json")), ["error unknown-field runners.yaml:1"]);
}

#[test]
fn a_sparse_checkout_is_checked_as_a_whole_one() {
    let repository = repository();
    repository.edit(RECIPE, "v1.2.0", "v1.2.1").commit("Drift").git(&["sparse-checkout", "set", "configs"]);
    assert!(!repository.path(SCRIPT).exists());
    assert_eq!(findings(&repository.run("infx-check --format json")), ["error container-mismatch agg.yaml:2"]);
    repository.run("infx-check --base main").exits(0).reports("7 scripts and 2 recipes: no findings");
}

#[test]
fn line_ends_that_git_converts_are_no_finding() {
    let repository = repository();
    repository.git(&["config", "core.autocrlf", "true"]);
    repository.git(&["rm", "-qr", "."]);
    repository.git(&["reset", "-q", "--hard"]);
    assert!(repository.read(SCRIPT).contains("\\\r\n"));
    repository.run("infx-check --base main").exits(0).reports("no findings");
    repository.git(&["config", "core.autocrlf", "false"]);
    repository.run("infx-check").exits(1).reports("CRLF line ends");
}

#[test]
fn a_broken_entry_does_not_make_its_waiver_look_unused() {
    let repository = repository();
    repository.write("infx.yaml", "checks:\n  waivers:\n  - {rule: mutable-image, place: vole-*, reason: Nightly}\n");
    repository.edit(MASTER, "v1.4.0", "latest").edit(MASTER, "dp-attn: false", "dp_attn: false");
    let found = findings(&repository.run("infx-check --format json").exits(1));
    assert!(found.iter().all(|it| it.starts_with("error unknown-field")), "{found:?}");
}
