//! Plans of srtctl jobs.

use serde_json::{Value, json};

use crate::launcher::{Fleet, assert_has, command, line};
use crate::rows::{multi, with};
use crate::support::checkout;

pub(crate) const ROW: [&str; 2] = ["--row", "../row.json"];
pub(crate) const LOCAL: &str = "CONFIG_FILE=recipes/otter.yaml";
pub(crate) const RECIPE: &str = "repo/srt-recipes/otter.yaml";
pub(crate) const POWER: &str = "telemetry: {provider: dcgm-power, enabled: true}\nhealth_check:";

const PROFILE: &str = "
hardware: {gpus_per_node: 8}
scheduler: {kind: slurm, partition: gpu, time: 90m, job_name: 'ci-{RUNNER_NAME}'}
container: {kind: pyxis, cache: {dir: '{home}/images', import_on: login}}
model: {paths: [/models/otter], alias: otter}
mounts: {/hf_hub_cache: /tank/hf}
results: {wait: 1s}
driver:
  kind: srt
  repo: '{home}/../srt-slurm'
  ref: v1
  overlay: {recipes: srt-recipes}
  images: {nginx-sqsh: 'localhost/lab:1'}
  settings: {use_gpus_per_node_directive: false}
  patch: {health_check.max_attempts: 720}
  remove: [backend.*.FORCE_ACCEPTANCE]
  args: [--no-preflight]
";

/// A job whose recipe is in the workspace, and whose srtctl is the stand-in.
pub(crate) fn srt_job(row: &Value) -> Fleet {
    let stand_in = checkout("tests/drivers/stand-ins/srtctl.sh");
    let launcher = Fleet::of(&format!("{PROFILE}  command: [bash, '{}']\n", stand_in.display()));
    let recipe = "name: mine\nmodel: {path: otter, container: dynamo-vllm}\n\
                  backend:\n  decode_environment: {FORCE_ACCEPTANCE: 3, TIMEOUT: '4:00'}\nhealth_check: {interval_seconds: 5}\n";
    let row = with(row.clone(), json!({"image": "localhost/lab:1"}));
    launcher.sandbox.write(RECIPE, recipe).write("row.json", row.to_string());
    launcher
}

#[test]
fn the_plan_shows_the_files_and_commands_for_srtctl() {
    let launcher = srt_job(&multi(&["CONFIG_FILE=recipes/otter.yaml:zip_override_wide[0]"]));
    let shown = launcher.launch(&[&["plan"], &ROW[..]].concat()).exits(0).stdout;
    let (_, details) = shown.split_once("srt-slurm").unwrap();
    let details = details.split_once("Commands").unwrap().0;
    insta::assert_snapshot!(details.replace(launcher.sandbox.root().to_str().unwrap(), "SANDBOX"));

    let plan = launcher.plan(&ROW);
    assert_eq!(plan["script"], "srt-recipes/otter.yaml");
    let apply = "apply -f recipes/otter.yaml:zip_override_wide[0] --tags x9,otter,fp8,8192x1024,infmax-20";
    assert_has(&line(&plan, "submit"), &[apply, " --no-preflight"]);
    assert_eq!(command(&plan, "submit")["env"]["RUNNER_NAME"], "ci-x9-lab_03");
    assert_eq!(line(&plan, "install srtctl"), "uv venv --seed .venv");
}

#[test]
fn the_schedulers_limits_outrank_the_drivers_defaults_and_every_variant() {
    let launcher = srt_job(&multi(&[LOCAL]));
    let default = "driver.settings.default_time_limit='4:00:00'";
    let plan = |change| launcher.launch(&["plan", ROW[0], ROW[1], "--set", default, "--set", change]).exits(0);
    plan("scheduler.time=30m").prints("default_time_limit: 0:30:00");
    plan("scheduler.time=null").prints("default_time_limit: \"4:00:00\"");
    plan("scheduler.qos=night").prints("  sbatch_directives.qos\n");
    plan("driver.patch={slurm.time_limit: '8:00:00'}").reports("`driver.patch` replaces `scheduler.time`");
}

#[test]
fn only_an_eval_takes_the_eval_recipe() {
    let launcher = srt_job(&multi(&[LOCAL, "EVAL_CONFIG_FILE=recipes/eval.yaml"]));
    assert_has(&line(&launcher.plan(&ROW), "submit"), &["-f recipes/otter.yaml "]);
    assert_has(&line(&launcher.plan(&[&ROW[..], &["--lane", "eval"]].concat()), "submit"), &["-f recipes/eval.yaml "]);
}

#[test]
fn what_srtctl_would_get_wrong_is_refused() {
    let cases = [
        ("OTHER=1", "model.alias=otter", "needs CONFIG_FILE"),
        ("CONFIG_FILE=recipes", "model.alias=otter", "the relative path of one recipe"),
        ("CONFIG_FILE=../otter.yaml", "model.alias=otter", "the relative path of one recipe"),
        (LOCAL, "model=null", "no rule sets `model.paths` for otter in fp8 on dynamo-vllm"),
        (LOCAL, "driver.overlay.recipes=gone", "the workspace has no gone"),
        (LOCAL, "scheduler.partition=null", "srtctl asks for the recipe's or for --partition=default"),
        (LOCAL, "driver.ref=null", "needs the `repo` and `ref`"),
        (LOCAL, "driver.repo=https://me:pw@example.invalid/srt.git", "holds a credential"),
        (LOCAL, "container.kind=docker", "`container.kind: pyxis`"),
    ];
    for (setting, change, message) in cases {
        srt_job(&multi(&[setting])).launch(&["plan", ROW[0], ROW[1], "--set", change]).exits(1).reports(message);
    }
    let tight = with(multi(&[LOCAL]), json!({"conc": Vec::from_iter(1000..1008)}));
    srt_job(&tight).launch(&["plan", ROW[0], ROW[1]]).exits(0).reports("will not be able to write its power report");
    let long = with(multi(&[LOCAL]), json!({"conc": Vec::from_iter(1000..1012)}));
    srt_job(&long).launch(&["plan", ROW[0], ROW[1]]).exits(1).reports("_sa-bench_isl_8192_osl_1024_conc1011");

    let launcher = srt_job(&multi(&[LOCAL]));
    launcher.sandbox.edit(RECIPE, "health_check:", POWER);
    launcher.launch(&["plan", ROW[0], ROW[1]]).exits(1).reports("measures power, which needs `driver.power`");
    launcher.sandbox.edit(RECIPE, "provider: dcgm-power, ", "");
    launcher.launch(&["plan", ROW[0], ROW[1]]).exits(1).reports("measures power");
    launcher.sandbox.edit(RECIPE, "enabled: true", "enabled: true, container_image: scraper");
    launcher.launch(&["plan", ROW[0], ROW[1]]).exits(0).reports("--account=default");
    launcher.sandbox.write(RECIPE, "name: [\n");
    launcher.launch(&["plan", ROW[0], ROW[1]]).exits(1).reports("srt-recipes/otter.yaml:");
}
