//! The README's first command.

use crate::support::{Ran, Sandbox, bin_dir};

#[test]
fn the_demo_replays_sessions_compares_two_images_and_changes_nothing() {
    let (demo, scratch) = (Sandbox::copy_of("fixtures/demo").with_git(), Sandbox::empty());
    let ran = Ran::of(demo.command("bash").arg("run").env("INFX_BIN_DIR", bin_dir()).env("TMPDIR", scratch.root()));
    let ran = ran.exits(0).prints("is simulated").prints("jobs: 4 passed");
    let reports = Vec::from_iter(ran.stdout.lines().filter_map(|line| line.strip_prefix("report: ")));
    assert!(std::fs::read_to_string(reports[2]).unwrap().contains("simulated"));
    assert!(!ran.stdout.contains("is labelled"), "{ran:?}");
    assert!(ran.stdout.lines().nth_back(1).unwrap().starts_with("verdict: "), "{ran:?}");

    let agentic = std::fs::read_to_string(reports[0].replace("report.html", "agg_results.json")).unwrap();
    let agentic: Vec<serde_json::Value> = serde_json::from_str(&agentic).unwrap();
    assert_eq!(Vec::from_iter(agentic.iter().map(|result| &result["conc"])), [2, 4, 8, 16]);
    assert!(agentic.iter().all(|result| result["num_requests_successful"].as_u64() > Some(0)));
    assert_eq!(demo.git(&["status", "--porcelain", "--ignored"]), "");
}
