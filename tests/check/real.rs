//! InferenceX's own files, from the conformance bundle. Its scripts are placeholders, so no rule can read their text.

use crate::findings;
use crate::support::{Sandbox, checkout};

fn reference_revision() -> Sandbox {
    let clone = Sandbox::empty();
    let bundle = checkout("../shared/conformance/history.bundle");
    clone.git(&["clone", "-q", "-b", "main", bundle.to_str().unwrap(), "."]);
    clone
}

#[test]
#[ignore = "needs ../shared"]
fn the_reference_revision_has_its_known_faults_and_no_other_error() {
    let ran =
        reference_revision().run("infx-check --format json").exits(1).reports("with nothing but comments to read");
    let found = findings(&ran);
    let starting = |start: &str| found.iter().filter(|it| it.starts_with(start)).cloned().collect::<Vec<_>>();
    let errors = [
        "error container-mismatch disagg-gb200-mid-curve-megamoe-mtp2.yaml:5",
        "error container-mismatch disagg-gb200-mid-curve-megamoe-mtp2.yaml:5",
        "error duplicate-key agg-gb200-tep16-balanced-agentic.yaml:114",
        "error duplicate-key agg-gb200-tp16-latency-agentic.yaml:111",
        "error recipe-missing nvidia-master.yaml:7147",
        "error recipe-missing nvidia-master.yaml:7180",
        "error script-missing nvidia-master.yaml:7199",
    ];
    let miscounted = [
        "error gpu-mismatch agg-gb200-dep16-throughput-agentic.yaml:88",
        "error gpu-mismatch agg-gb200-dep16-throughput-vllm-simple-offload-agentic.yaml:90",
        "error gpu-mismatch 1p3d-dep4-tp4-c24-agentic.yaml:92",
    ];
    let offloading = starting("error offload-mode");
    assert_eq!(starting("error gpu-mismatch"), miscounted);
    assert_eq!(offloading.len(), 13);
    assert_eq!(offloading.iter().filter(|it| it.contains("-kvoffload.yaml")).count(), 6);
    let mut others = starting("error");
    others.retain(|it| !miscounted.contains(&it.as_str()) && !offloading.contains(it));
    assert_eq!(others, errors);
    assert_eq!(starting("warning duplicate-point"), ["warning duplicate-point amd-master.yaml:857"]);
    assert_eq!(starting("warning unknown-runner").len(), 8);
}

#[test]
#[ignore = "needs ../shared"]
fn only_what_a_change_brings_to_the_reference_revision_is_reported() {
    let clone = reference_revision();
    clone.run("infx-check --base main").exits(0).reports("no findings");
    clone.run("infx-check impact qwen3.5-fp8-h100-sglang-agentic").exits(0).reports("1 key and 15 jobs");

    clone.edit("configs/amd-master.yaml", "conc-end: 64", "conc-end: 128");
    let found = findings(&clone.run("infx-check --base main --format json").exits(1));
    assert!(matches!(&found[..], [only] if only.starts_with("error change-not-listed")), "{found:?}");
}
