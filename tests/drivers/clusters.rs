//! Rows of edition 2026-11, on the clusters that `runners.yaml` describes. They are tested up to the submission.

use std::process::Command;

use infx_source::Source;
use infx_source::yaml::Document;
use serde_json::{Value, json};

use crate::launcher::{assert_has, line};
use crate::support::{Ran, Sandbox, bin_dir, checkout};

const RUNNERS: &str = "inferencex-e2e/configs/runners.yaml";
const SINGLE: &str = "otter-fp8-x900-vllm --conc 8";
const MULTI: &str = "otter-fp8-r77-dynamo-sglang --conc 256";

fn november() -> Sandbox {
    Sandbox::copy_of("fixtures/november").with_git()
}

fn choose(sandbox: &Sandbox, selection: &str) {
    let rows = sandbox.run(&format!("infx-matrix test-config --no-evals --config-keys {selection}")).exits(0).json();
    sandbox.write("row.json", rows[0].to_string());
}

fn launch(sandbox: &Sandbox, line: &str) -> Command {
    let mut command = sandbox.command("infx-launch");
    command.args(line.split_whitespace()).env("HOME", sandbox.path("home"));
    command
}

fn plan(sandbox: &Sandbox, flags: &str) -> Value {
    Ran::of(&mut launch(sandbox, &format!("plan --row row.json --format json {flags}"))).exits(0).json()
}

fn yaml(text: &str) -> Value {
    serde_json::to_value(Document::parse(Source::new("written.yaml", text)).unwrap().root()).unwrap()
}

/// A file that the plan will write for srtctl.
fn file(plan: &Value, name: &str) -> Value {
    yaml(plan["details"][name].as_str().unwrap())
}

#[test]
fn every_row_is_planned_with_no_profile_and_no_noise() {
    let sandbox = november();
    let ran = Ran::of(&mut launch(&sandbox, "plan-all")).exits(0).reports("0 refused");
    assert_eq!((&*ran.stdout, ran.stderr.lines().count()), ("", 1));

    sandbox.edit("inferencex-e2e/configs/heron-master.yaml", "tp: 4, conc-start", "tp: 2, conc-start");
    Ran::of(&mut launch(&sandbox, "plan-all"))
        .exits(1)
        .prints("otter-fp8-x900-vllm: no recipe fits")
        .reports("3 refused");
}

#[test]
fn a_multi_node_job_gets_its_bound_recipe_and_the_clusters_settings() {
    let sandbox = november();
    choose(&sandbox, MULTI);
    let planned = plan(&sandbox, "--runner-name r77-badger_1");
    let image = "/pool/images/registry.example_engines_sglang_v0.9.1.sqsh";
    let expected = json!({
        "cluster": "r77-badger", "default_partition": "west", "default_time_limit": "4:00:00", "gpus_per_node": 4,
        "network_interface": "ib0", "output_dir": "/pool/outputs", "use_exclusive_sbatch_directive": true,
        "default_sbatch_directives": {"exclude": "badger-13"},
    });
    let settings = file(&planned, "srtslurm.yaml");
    expected.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&settings[key], value, "{key}"));
    assert_eq!(settings["model_paths"]["hf:example/Otter-70B"], "/pool/models/otter/70b");
    assert_eq!(settings["containers"]["registry.example/engines/sglang:v0.9.1"], image);
    assert_has(settings["containers"]["dcgm-exporter"].as_str().unwrap(), &["/pool/images/nvcr.io_"]);

    let recipe = file(&planned, "Bound recipe");
    assert_eq!(
        (&recipe["roles"]["prefill"]["workers"], &recipe["benchmark"]["concurrencies"]),
        (&json!(2), &json!([256]))
    );
    assert_eq!(recipe["roles"]["decode"]["srun_options"]["mem"], "800000M");
    assert_eq!(recipe["telemetry"]["dcgm_exporter"]["port"], 9411);
    assert!(recipe.to_string().contains("hca0,hca1") && !recipe.to_string().contains("@fabric"));
    assert_eq!(planned["variables"]["FABRIC_CLASS"], json!({"value": "96", "origin": {"by": "cluster"}}));
    assert_has(&line(&planned, "submit"), &["srtctl apply -f infx-recipe.yaml --tags r77,"]);
}

#[test]
fn a_single_node_job_gets_its_share_of_a_node_and_the_registrys_image() {
    let sandbox = november();
    let more = "outputs: /tank/outputs\n        single-node-exclusive: false\n        gpus-per-node-directive: false\n        \
                mounts: {~/cache: /cache}\n        host-setup: {script: set up.sh, env: {MODE: a b}}\n        \
                extra: {exporter: 'serve :{port}'}";
    sandbox.edit(RUNNERS, "outputs: /tank/outputs", more);
    choose(&sandbox, SINGLE);
    let planned = plan(&sandbox, "--runner-name x900-heron_0");
    let (settings, image) = (file(&planned, "srtslurm.yaml"), "registry.example/engines/vllm:v1.2.0");
    assert_eq!(settings["containers"][image], "registry.example#engines/vllm:v1.2.0");
    assert_eq!(settings["default_sbatch_directives"], json!({"cpus-per-task": "96", "gres": "gpu:8"}));
    assert_eq!(
        settings["default_mounts"],
        json!({"/tank/hub": "/hub", sandbox.path("home/cache").to_str().unwrap(): "/cache"})
    );
    let keys = ["default_time_limit", "use_exclusive_sbatch_directive", "use_segment_sbatch_directive", "exporter"];
    assert_eq!(json!(keys.map(|key| &settings[key])), json!(["3:00:00", false, false, "serve :{port}"]));
    assert_has(
        settings["default_host_setup"]["commands"][0].as_str().unwrap(),
        &["'MODE=a b' bash '", "e2e/set up.sh'"],
    );
    let recipe = file(&planned, "Bound recipe");
    assert_eq!(
        (&recipe["roles"]["agg"]["srun_options"]["mem"], &recipe["benchmark"]["env"]["CONC"]),
        (&json!("750000M"), &json!("8"))
    );

    sandbox.edit(RUNNERS, "extra: {exporter:", "extra: {gpus_per_node:");
    Ran::of(&mut launch(&sandbox, "plan --row row.json --fleet x900-heron"))
        .exits(1)
        .reports("repeats `gpus_per_node`");
}

#[test]
fn a_row_a_workflows_environment_and_the_generator_give_one_recipe() {
    let sandbox = november();
    for (key, conc, runner) in [
        ("otter-fp8-x900-vllm", 32, "x900-heron_1"),
        ("lynx-fp4-x900-sglang-agentic", 24, "x900-heron_1"),
        ("lynx-fp4-r77-vllm-agentic", 8, "r77-badger_0"),
        ("otter-fp8-r77-dynamo-sglang", 256, "r77-badger_0"),
    ] {
        choose(&sandbox, &format!("{key} --conc {conc}"));
        let variables =
            Ran::of(&mut launch(&sandbox, &format!("env --row row.json --runner-name {runner}"))).exits(0).json();
        let mut workflow = launch(&sandbox, "plan --format json");
        workflow.envs(variables.as_object().unwrap().iter().map(|(name, value)| (name, value.as_str().unwrap())));
        let bound = file(&Ran::of(workflow.env("GITHUB_WORKSPACE", sandbox.root())).exits(0).json(), "Bound recipe");
        assert_eq!(bound, file(&plan(&sandbox, &format!("--runner-name {runner}")), "Bound recipe"));
        let generated = sandbox.run(&format!("infx-matrix recipe {key} --conc {conc}")).exits(0).stdout;
        let generated: Value = yaml(generated.split("\n---").next().unwrap());
        assert_eq!((&bound["model"], &bound["benchmark"]), (&generated["model"], &generated["benchmark"]), "{key}");
    }
}

#[test]
fn an_eval_job_runs_the_eval_recipe_and_a_forced_image_reaches_the_recipe() {
    let sandbox = november();
    choose(&sandbox, "otter-fp8-r77-dynamo-sglang --conc 16");
    let recipe = |flags: &str| file(&plan(&sandbox, &format!("--fleet r77-badger {flags}")), "Bound recipe");
    assert_ne!(recipe(""), recipe("--lane eval"));
    assert_eq!(recipe("--image other/engine:v2")["model"]["container"], "other/engine:v2");
}

#[test]
fn a_profile_adds_to_the_record_and_repeats_nothing() {
    let sandbox = november();
    let profile = "schema: 1\nfleet: r77-badger\nscheduler: {qos: high}\ndriver: {repo: /srv/srt-slurm, ref: v2}";
    sandbox.write("inferencex-e2e/fleets/badger.yaml", profile);
    choose(&sandbox, MULTI);
    for flags in ["--runner-name r77-badger_0", "--profile inferencex-e2e/fleets/badger.yaml"] {
        let planned = plan(&sandbox, flags);
        assert_has(&line(&planned, "submit"), &["/.venv/bin/srtctl apply"]);
        assert_eq!(file(&planned, "srtslurm.yaml")["default_partition"], "east");
        assert_eq!(file(&planned, "Recipe sets")["sbatch_directives.qos"], "high");
    }
    Ran::of(&mut launch(&sandbox, "plan --row row.json --fleet r77-badgr")).exits(2).reports("`r77-badger`");
    Ran::of(&mut launch(&sandbox, "sweep row.json --dry-run")).exits(0).prints("r77-badger");
}

#[test]
fn a_video_row_has_an_environment_and_no_plan() {
    let sandbox = november();
    choose(&sandbox, "finch-bf16-x900-sglang-video --scenario-type video-generation");
    let variables = Ran::of(&mut launch(&sandbox, "env --row row.json --runner-name x900-heron_0")).exits(0).json();
    let names = ["VIDEO_SPEC", "CONC_LIST", "GPU_COUNT", "IS_AGENTIC"];
    assert_eq!(json!(names.map(|name| &variables[name])), json!(["clips.yaml", "1 2", "4", "0"]));
    Ran::of(&mut launch(&sandbox, "plan --row row.json --fleet x900-heron")).exits(1).reports("video");
}

#[test]
fn a_field_that_infx_does_not_know_becomes_a_variable() {
    let sandbox = november();
    sandbox.edit("inferencex-e2e/infx.yaml", "checks:", "fields: {arm: {host-pool-ratio: {type: number}}}\nchecks:");
    sandbox.edit(
        "inferencex-e2e/configs/heron-master.yaml",
        "tp: 4, conc-start",
        "tp: 4, host-pool-ratio: 1.5, conc-start",
    );
    choose(&sandbox, SINGLE);
    assert_eq!(plan(&sandbox, "--fleet x900-heron")["variables"]["HOST_POOL_RATIO"]["value"], "1.5");
    let row = sandbox.read("row.json");
    for field in ["path", "hf-token", "ep-size", "9lives"] {
        sandbox.write("row.json", row.replace("host-pool-ratio", field));
        Ran::of(&mut launch(&sandbox, "env --row row.json --runner-name x_0"))
            .exits(2)
            .reports(&format!("field `{field}`"));
    }
}

#[test]
#[ignore = "needs the Slurm lab"]
fn srtctl_is_handed_the_bound_recipe_and_its_job_is_followed() {
    let sandbox = november();
    sandbox.edit(RUNNERS, "partition: bench\n      account: perf", "partition: gpu\n      exclude: [n1, retired-node]");
    sandbox.edit(RUNNERS, "/tank/outputs", "~/outputs");
    choose(&sandbox, SINGLE);
    let stand_in = checkout("tests/drivers/stand-ins/srtctl.sh");
    sandbox.write("bin/srtctl", format!("#!/bin/sh\ntouch installed\nexec bash '{}' \"$@\"", stand_in.display()));
    sandbox.run("chmod +x bin/srtctl").exits(0);
    let mut run = launch(&sandbox, "run --row row.json --runner-name x900-heron_0 --set results.wait=1s");
    run.env(
        "PATH",
        format!("{}:{}:{}", sandbox.path("bin").display(), bin_dir().display(), std::env::var("PATH").unwrap()),
    );
    Ran::of(run.env("SLURM_CONF", std::env::var("SLURM_CONF").unwrap())).exits(0).reports("passed in");
    assert_has(
        &sandbox.read("inferencex-e2e/LOGS/config.yaml"),
        &["path: hf:example/Otter-70B", "mem: 750000M", "exclude: n1\n"],
    );
    assert_has(&sandbox.read("inferencex-e2e/LOGS/srtslurm.yaml"), &["cluster: x900-heron", "exclude: n1\n"]);
}
