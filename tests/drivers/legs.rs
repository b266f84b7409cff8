//! `legs`: `nightly-configs.yaml` as a matrix.

use serde_json::{Value, json};

use crate::support::Sandbox;

const LEGS: &str = "infx-launch legs nightly-configs.yaml";

#[test]
fn each_recipe_is_a_leg() {
    let sandbox = Sandbox::copy_of("fixtures/nightly");
    let legs =
        sandbox.run(&format!("{LEGS} --runner r77")).exits(0).reports("2p1d-wide-mtp is known to fail: draft").json();
    let names: Vec<&Value> = legs.as_array().unwrap().iter().map(|leg| &leg["name"]).collect();
    assert_eq!(names, ["otter-fp8-1k1k-1p1d", "otter-fp8-1k1k-2p1d-wide-mtp", "otter-fp8-8k500-1p1d-pinned"]);
    assert_eq!(legs[1]["known_failing"], "draft capture runs out of dispatch buffers");
    let expected = json!([{
        "name": "otter-fp4-1k1k-1p1d", "exp_name": "otter-fp4-x900-sglang", "runner": "x900",
        "model": "example/Otter-70B-FP4", "model_prefix": "otter", "model_path": "", "precision": "fp4",
        "isl": "1024", "osl": "1024", "config_file": "recipes/1p1d.yaml", "known_failing": "",
    }]);
    assert_eq!(sandbox.run(&format!("{LEGS} --filter otter-fp4-1k1k-1p1d")).exits(0).json(), expected);
}

#[test]
fn a_nightly_that_would_run_nothing_or_overwrite_itself_is_refused() {
    let sandbox = Sandbox::copy_of("fixtures/nightly");
    sandbox.run(&format!("{LEGS} --runner x901")).exits(2).reports("did you mean `x900`?");
    sandbox.edit("nightly-configs.yaml", "recipes/2p1d-wide-mtp.yaml", "other/1p1d.yaml");
    sandbox
        .run(LEGS)
        .exits(1)
        .reports("two legs are named `otter-fp8-1k1k-1p1d`")
        .reports("nightly-configs.yaml:13:24");
}

#[test]
fn a_legs_mark_holds_until_its_last_day() {
    let marked = |until: &str| {
        let sandbox = Sandbox::copy_of("fixtures/nightly");
        let mark = format!("{{reason: It hangs, link: 'https://example.com/1', until: {until}}}");
        sandbox.edit("nightly-configs.yaml", "draft capture runs out of dispatch buffers", &mark);
        sandbox.run(&format!("{LEGS} --filter otter-fp8-1k1k-2p1d-wide-mtp"))
    };
    let leg = marked("2999-01-01").exits(0).json()[0].take();
    assert_eq!([&leg["known_failing"], &leg["known_failing_until"]], ["It hangs", "2999-01-01"]);
    assert_eq!(marked("2020-01-01").exits(0).reports("expired on 2020-01-01").json()[0]["known_failing"], "");
    marked("soon").exits(1).reports("nightly-configs.yaml:");
}
