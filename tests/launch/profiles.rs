//! Reading and layering fleet profiles.

use serde_json::{Value, json};

use crate::fleet::{Fleet, PROFILE, planned};
use crate::support::assert_fresh;

fn variable<'a>(plan: &'a Value, name: &str) -> &'a Value {
    &plan["variables"][name]["value"]
}

#[test]
fn the_committed_schema_is_fresh() {
    let printed = Fleet::new("", "").launch(&["schema"]).exits(0).stdout;
    assert_fresh("schemas/fleet.schema.json", &printed);
}

#[test]
fn every_mistake_is_reported_at_its_place() {
    let settings = "scheduler: {kind: slurm, partiton: gpu}\nexclude: [{nodes: n1}, {nodes: n2, reason: ' '}]\nport: {base: 40000}";
    let findings = Fleet::new(settings, "").launch(&["doctor", "--format", "json"]).exits(1).json();
    let places: Vec<_> =
        findings.as_array().unwrap().iter().map(|found| json!([found["line"], found["column"]])).collect();
    assert_eq!(json!(places), json!([[3, 26], [4, 11], [4, 44], [5, 14]]), "{findings:#}");
    assert_eq!(findings[0]["help"], "did you mean `partition`?");
}

#[test]
fn a_mistake_says_what_to_type() {
    let cases = [
        ("scheduler: {time: 180}", "a duration needs units"),
        ("scheduler: {time: '30:00'}", "a duration needs units"),
        ("exclude: [{nodes: 'n[1', reason: slow}]", "is not a list of nodes"),
        ("exclude: [{nodes: n1, reason: slow, until: 01/02/2027}]", "is not a date"),
        ("env: {A: '{job-id} {jobid}'}", "did you mean `job_id`?"),
        ("env: {A-B: c}", "is not a variable's name"),
        ("vars: {a: '{b}', b: '{a}'}\nenv: {A: '{a}'}", "defined in terms of itself"),
        ("scheduler: {kind: slurm, partition: 'p{job_id}'}", "not known early enough"),
        ("scheduler: {partition: gpu}", "`partition` does not apply to this `kind` of scheduler"),
        ("rules: [{when: {image: x}}]", "either `set` or `reject`"),
        ("rules: [{when: {image: }, reject: old}]", "this condition has no value"),
        ("rules: [{reject: closed for repairs}]", "x9-lab refuses this job: closed for repairs"),
        ("extends: gone.yaml", "there is no file fleets/gone.yaml"),
        ("extends: ../fleets/x9-lab.yaml", "extends itself"),
    ];
    for (settings, complaint) in cases {
        Fleet::new(settings, "").launch(&["plan"]).exits(1).reports(complaint).reports("fleets/x9-lab.yaml:3:");
    }
    let fleet = Fleet::new("later: true", "");
    fleet.sandbox.edit(PROFILE, "schema: 1", "schema: 2");
    fleet.launch(&["plan"]).exits(1).reports("this profile has schema 2, and this infx reads schema 1");
    Fleet::new("", "").launch(&["plan", "--set", "sheduler.time=1h"]).exits(1).reports("did you mean `scheduler`?");
}

#[test]
fn later_layers_win() {
    let base = "schema: 1
scheduler: {kind: slurm, partition: gpu, args: [--mem=0]}
exclude: [{nodes: n1, reason: slow}]
env: {A: base, B: base, C: base, D: base, GONE: base}
rules: [{when: {framework: [sglang, 'v*']}, set: {env: {C: base rule, D: base rule}}}]";
    let own = "extends: shared/base.yaml
scheduler: {args: [--cpus-per-task=2]}
env: {B: own, C: own, GONE: null}
rules:
  - {when: {precision: fp8, multinode: false}, set: {env: {D: own rule, E: own rule}, exclude: [{nodes: n2, reason: hot}]}}
  - {when: {precision: fp8, multinode: true}, set: {env: {A: wrong}}}
  - {unless: {model_prefix: otter}, reject: unknown model}";
    let fleet = Fleet::new(own, "");
    fleet.sandbox.write("repo/fleets/shared/base.yaml", base);
    let plan = fleet.plan(&["--set", "env.E=typed"]);
    let values = ["A", "B", "C", "D", "E", "GONE"].map(|name| variable(&plan, name));
    assert_eq!(json!(values), json!(["base", "own", "base rule", "own rule", "typed", null]));
    assert_eq!(
        plan["variables"]["D"]["origin"],
        json!({"by": "rule", "rule": 1, "file": "fleets/x9-lab.yaml", "line": 7})
    );
    assert_eq!(plan["exclude"].as_array().unwrap().len(), 2);
    let salloc = planned(&plan, "allocate").join(" ");
    assert!(salloc.contains("--partition=gpu") && salloc.ends_with("--cpus-per-task=2") && !salloc.contains("--mem"));

    let local = fleet.plan(&["--set", "scheduler.kind=local"]);
    assert_eq!((planned(&local, "benchmark")[0].as_str(), &local["warnings"]), ("bash", &json!([])));
    fleet.with("MODEL_PREFIX", "heron").launch(&["plan"]).exits(1).reports("unknown model");
}

#[test]
fn a_default_yields_to_the_job_and_to_the_launchers_environment() {
    let fleet =
        Fleet::new("env: {A: '{TP:-1} {SITE:-none} {UNSET:-none} ${{HOME}} {\"a\": {TP}}'}", "").with("SITE", "west");
    assert_eq!(variable(&fleet.plan(&[]), "A"), r#"2 west none ${HOME} {"a": 2}"#);
}

#[test]
fn a_fleet_is_found_by_name_or_alias() {
    let fleet = Fleet::new("aliases: [x9-old]", "");
    assert_eq!(fleet.plan(&["--fleet", "x9-old"])["fleet"], "x9-lab");
    let folder = fleet.sandbox.path("elsewhere");
    fleet.sandbox.write("elsewhere/a.yml", "\u{feff}schema: 1\r\nfleet: x9-lab\r\nenv: {A: far}\r\n");
    assert_eq!(variable(&fleet.plan(&["--fleets", folder.to_str().unwrap()]), "A"), "far");
    fleet.launch(&["plan", "--fleet", "x9-lob"]).exits(2).reports("did you mean `x9-lab`?");

    fleet.sandbox.write("repo/fleets/twin.yaml", "schema: 1\nfleet: x9-old\n");
    fleet.launch(&["plan", "--fleet", "x9-old"]).exits(1).reports("two profiles are for `x9-old`");
    fleet.sandbox.write("repo/fleets/twin.yaml", "broken: [");
    assert_eq!(fleet.plan(&[])["fleet"], "x9-lab");
}
