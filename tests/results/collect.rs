//! `collect`

use serde_json::json;

use crate::support::Sandbox;
use crate::{read_json, result};

#[test]
fn results_are_gathered_in_order_of_path() {
    let (sandbox, [a, b, c]) = (Sandbox::empty(), [1, 2, 3].map(|conc| result(json!({"conc": conc}))));
    sandbox
        .write("z/agg_c.json", format!("\u{feff}{c:#}").replace('\n', "\r\n"))
        .write("a.json", json!([a, b]).to_string());
    sandbox.write("z/power_validation_c.json", "{}").write("z/c.json", r#"{"total_token_throughput": 1}"#);
    // The second run finds its own output in the folder.
    for _ in 0..2 {
        sandbox.run("infx-results collect . bmk").exits(0).reports("3 results").reports("left out 2 files");
        assert_eq!(read_json(&sandbox, "agg_bmk.json"), json!([a, b, c]));
    }
}

#[test]
fn a_damaged_file_is_named_and_the_rest_are_kept() {
    let sandbox = Sandbox::empty();
    sandbox.write("in/cut.json", "{\"hw\": \"h2").write("in/empty.json", "").write("in/number.json", "7");
    sandbox.write("in/wide.json", b"{\0}\0").write("in/whole.json", r#"{"hw": "NaN", "std_intvty": Infinity}"#);
    let ran = sandbox.run("infx-results collect in bmk").exits(1);
    ran.reports("in/cut.json").reports("in/empty.json").reports("in/number.json").reports("UTF-16");
    assert_eq!(read_json(&sandbox, "agg_bmk.json"), json!([{"hw": "NaN", "std_intvty": null}]));
}

#[test]
fn a_missing_folder_leaves_the_last_output_alone() {
    let sandbox = Sandbox::empty();
    sandbox.write("agg_bmk.json", "[1]").run("infx-results collect nowhere bmk").exits(2).reports("nowhere");
    assert_eq!(sandbox.read("agg_bmk.json"), "[1]");
}
