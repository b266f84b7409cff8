//! `report`, as files. `browser` opens them.

use serde_json::json;

use crate::support::Sandbox;
use crate::{HOSTILE, fixtures, result};

#[test]
fn the_page_has_plots_and_tables_and_refers_to_nothing() {
    let sandbox = fixtures();
    sandbox.run("infx-results report refresh/baseline refresh/new").exits(0);
    let page = sandbox.read("report.html");
    assert_eq!(
        [page.matches("<svg").count(), page.matches("class=\"mark\"").count(), page.matches("<table").count()],
        [5, 50, 3]
    );
    assert!(page.contains("+74.5%") && page.contains("capped at 48"));
    assert!(!["http:", "https:", "src=", "url(", "@import"].iter().any(|reference| page.contains(reference)));
}

#[test]
fn a_baseline_is_optional_and_so_are_latencies() {
    fixtures()
        .run("infx-results report agentic.json --output -")
        .exits(0)
        .prints("owl · agentic")
        .prints("no baseline");
    let sandbox = Sandbox::empty();
    sandbox.write("r.json", result(json!({"median_tpot": 0, "median_ttft": null, "tput_per_gpu": 0})).to_string());
    let page = sandbox.run("infx-results report r.json -o -").exits(0).stdout;
    assert!(!page.contains("NaN") && !page.contains("\"inf"));
}

#[test]
fn each_plot_is_exported_under_a_name_of_its_own() {
    let sandbox = Sandbox::empty();
    let models = ["../owl", "owl", HOSTILE].map(|model| result(json!({"infmax_model_prefix": model})));
    sandbox
        .write("r.json", json!(models).to_string())
        .run("infx-results report r.json --svg plots")
        .exits(0)
        .reports("12 plots");
    assert_eq!(std::fs::read_dir(sandbox.path("plots")).unwrap().count(), 12);
    assert!(sandbox.read("plots/owl-8k1k-2-frontier.svg").starts_with("<svg xmlns="));
    assert!(!sandbox.read("report.html").contains("<img"));
}

#[test]
fn a_result_with_no_model_or_lengths_still_has_a_heading() {
    let sandbox = Sandbox::empty();
    sandbox.write("r.json", r#"{"conc": 4, "tput_per_gpu": 300, "median_tpot": 0.1}"#);
    sandbox.run("infx-results report r.json -o -").exits(0).prints("<h2>Results</h2>");
}
