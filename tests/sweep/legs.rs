//! Sweeping and bisecting the output of `infx-launch legs`.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Ran, Sandbox, bin_dir, checkout};

/// The invented nightly with short requests, on a fleet whose SGLang is a stand-in around the simulator.
fn nightly() -> Sandbox {
    let sandbox = Sandbox::copy_of("fixtures/nightly");
    sandbox.edit("nightly-configs.yaml", "isl: 1024\n      osl: 1024", "isl: 32\n      osl: 8");
    let stand_in = checkout("tests/drivers/stand-ins/sglang.sh");
    let driver = format!(
        "driver: {{kind: sglang-pd, command: [bash, '{{workspace}}/python.sh'], scratch: '{}'}}",
        sandbox.path("scratch").display()
    );
    let slurm = "scheduler: {kind: slurm, partition: gpu, time: 10m, exclusive: true}\nresults: {wait: 1s}";
    sandbox.write("fleets/r77.yaml", format!("schema: 1\nfleet: r77\n{slurm}\n{driver}\n"));
    let accuracy = "export SIM_ACCURACY=0.95; case $IMAGE in *-2026030[3-9]) SIM_ACCURACY=0.5;; esac";
    sandbox.write("python.sh", format!("{accuracy}\nexec bash '{}' \"$@\"\n", stand_in.display()));
    sandbox.write("legs.json", sandbox.run("infx-launch legs nightly-configs.yaml --runner r77").exits(0).stdout);
    sandbox
}

fn launch(sandbox: &Sandbox, line: &str) -> Command {
    let mut command = sandbox.command("infx-launch");
    command.args(line.split(' ')).env("SGLANG_USE_CHECKOUT_RUNTIME", "0").env("XDG_STATE_HOME", sandbox.path("state"));
    command.env("SIM_BENCH", bin_dir().join("infx-bench")).env("SIM_CALLS", sandbox.path("calls"));
    command.envs(std::env::var_os("SLURM_CONF").map(|file| ("SLURM_CONF", file)));
    command
}

#[test]
fn legs_are_planned_as_their_workflow_would_run_them() {
    let sandbox = nightly();
    Ran::of(&mut launch(&sandbox, "sweep legs.json --dry-run"))
        .exits(0)
        .prints("0001-otter-fp8-328-2p1d-wide-mtp_conc2");
    let image = |index: u32| {
        let mut plan = launch(&sandbox, &format!("plan --row legs.json --index {index} --fleet r77 --format json"));
        let plan = Ran::of(plan.env("IMAGE_OVERRIDE", "example/engine:tonight")).exits(0).stdout;
        serde_json::from_str::<Value>(&plan).unwrap()["image"]["name"].clone()
    };
    assert_eq!(image(0), "example/engine:tonight");
    assert!(image(2).as_str().unwrap().starts_with("example/engine:v"), "the recipe pins it");

    sandbox.edit("legs.json", r#""isl":"32""#, r#""isl":"many""#);
    Ran::of(&mut launch(&sandbox, "sweep legs.json --dry-run")).exits(1).reports("legs.json:1:").reports("a length");
}

#[test]
#[ignore = "needs a lab"]
fn slurm_legs_are_swept_and_bisected() {
    let sandbox = nightly();
    sandbox.write("leg.json", sandbox.run("infx-launch legs nightly-configs.yaml --filter otter-fp8-328-1p1d").stdout);
    Ran::of(&mut launch(&sandbox, "sweep leg.json --out old")).exits(0).prints("2 points, with no baseline");
    let results: Vec<Value> = serde_json::from_str(&sandbox.read("old/agg_results.json")).unwrap();
    let facts = results.iter().map(|it| json!([it["conc"], it["hw"], it["num_decode_gpu"], it["image"]]));
    assert_eq!(Vec::from_iter(facts), [1, 4].map(|conc| json!([conc, "r77", 8, "example/engine:v0.9.1-20260301"])));
    assert!(sandbox.read("old/history.jsonl").contains(r#""point":"otter-fp8-328-1p1d: "#));

    sandbox.write("tags", (1..=4).map(|day| format!("v0.9.1-2026030{day}\n")).collect::<String>());
    let ends = "--good example/engine:v0.9.1-20260301 --bad example/engine:v0.9.1-20260304";
    Ran::of(&mut launch(&sandbox, &format!("bisect --row legs.json --index 0 {ends} --tags-file tags --out search")))
        .exits(0)
        .prints("first bad image: example/engine:v0.9.1-20260303");
}

#[test]
fn a_marked_leg_that_cannot_run_is_known_failing() {
    let sandbox = nightly();
    sandbox.write("fleets/r77.yaml", "schema: 1\nfleet: r77\ndriver: {command: ['false']}\n");
    let sweep = |until: &str| {
        let leg = serde_json::from_str::<Value>(&sandbox.read("legs.json")).unwrap()[1].take().to_string();
        let mark = format!(r#"{{"known_failing_link":"https://example.com/1","known_failing_until":"{until}","#);
        sandbox.write("leg.json", leg.replacen('{', &mark, 1));
        Ran::of(&mut launch(&sandbox, &format!("sweep leg.json --out {until}")))
    };
    sweep("2999-01-01").exits(0).prints("known-failing until 2999-01-01: draft capture");
    sweep("2020-01-01").exits(1).prints("expired on 2020-01-01");
}

#[test]
fn a_leg_whose_recipe_names_no_image_is_bisected_on_those_given() {
    let sandbox = nightly();
    sandbox.edit("recipes/1p1d.yaml", "  image: example/engine:v0.9.1-20260301\n", "");
    sandbox
        .write("fleets/r77.yaml", "schema: 1\nfleet: r77\ndriver: {command: ['false']}\n")
        .write("tags", "v1.0.0\nv1.1.0\n");
    sandbox.write("leg.json", sandbox.run("infx-launch legs nightly-configs.yaml --filter otter-fp8-328-1p1d").stdout);
    let line = "bisect --row leg.json --good a/b:v1.0.0 --bad a/b:v1.1.0 --tags-file tags --out search";
    Ran::of(&mut launch(&sandbox, line)).exits(1).reports("trying a/b:v1.1.0");
}
