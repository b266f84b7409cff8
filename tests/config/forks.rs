//! What a repository can ask of infx in `infx.yaml`: a version, fields of its own, and a schema for recipes.

use serde_json::{Value, json};

use crate::support::Sandbox;

const MASTER: &str = "configs/heron-master.yaml";
const FIELDS: &str = "fields:
  entry: {team: {type: string}, pool-ratio: {type: number}}
  arm: {pool-ratio: {type: number, maximum: 4}}
";

fn project() -> Sandbox {
    Sandbox::copy_of("fixtures/november/inferencex-e2e")
}

fn findings(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.run("infx-config validate --format json").exits(1).json().as_array().unwrap().clone()
}

#[test]
fn too_old_an_infx_is_refused_in_one_message() {
    let project = project();
    project.write("infx.yaml", "requires: '>=0.1'\n").run("infx-config validate").exits(0);
    project.write("infx.yaml", "requires: '>=99.1'\na-later-setting: 1\n");
    for command in ["infx-config validate", "infx-matrix full-sweep", "infx-check"] {
        let ran = project.run(command).exits(1).reports("this repository requires infx >=99.1, and this is infx 0.");
        assert_eq!(ran.stderr.matches("error[").count(), 1, "{}", ran.stderr);
    }
    project.write("infx.yaml", "requires: recent\n").run("infx-config validate").exits(1).reports("not a range");
}

#[test]
fn a_declared_field_reaches_the_rows_and_their_fingerprints() {
    let project = project();
    let rows = || project.run("infx-matrix test-config --config-keys otter-fp8-x900-vllm --conc 4 32").exits(0).json();
    let before = rows();
    project.edit(MASTER, "  runner: x900\n", "  runner: x900\n  team: kernels\n  pool-ratio: 1\n");
    project.edit(MASTER, "tp: 4,", "tp: 4, pool-ratio: 1.5,");
    project.run("infx-matrix full-sweep").exits(1).reports("declare it under `fields.arm` in infx.yaml");

    project.write("infx.yaml", FIELDS);
    let after = rows();
    assert_eq!(json!([after[0]["team"], after[0]["pool-ratio"], after[1]["pool-ratio"]]), json!(["kernels", 1.5, 1]));
    assert_ne!(before[0]["recipe-fingerprint"], after[0]["recipe-fingerprint"]);
    let schema = project.run("infx-config schema master").exits(0).json();
    assert_eq!(schema["definitions"]["Arm"]["properties"]["pool-ratio"]["maximum"], 4);
}

#[test]
fn a_declared_field_is_held_to_its_schema_and_its_place() {
    for (field, rule, column) in [("pool-ratio: 5", "declared-field", 53), ("team: x", "unknown-field", 41)] {
        let project = project();
        project.write("infx.yaml", FIELDS).edit(MASTER, "tp: 4,", &format!("tp: 4, {field},"));
        let [found] = &findings(&project)[..] else { panic!("not one finding for {field}") };
        assert_eq!(json!([found["rule"], found["line"], found["column"]]), json!([rule, 15, column]));
    }
}

#[test]
fn a_declaration_needs_a_free_name_and_a_usable_schema() {
    let refused = [
        ("{tp: {}}", "a field of infx's own"),
        ("{Pool_Ratio: {}}", "cannot become a variable's name"),
        ("{a: {type: numeral}}", "not a usable JSON Schema"),
        ("{a: {$ref: other.json}}", "not a usable JSON Schema"),
    ];
    for (fields, message) in refused {
        project()
            .write("infx.yaml", format!("fields: {{arm: {fields}}}"))
            .run("infx-config validate")
            .exits(1)
            .reports(message);
    }
}

#[test]
fn one_right_repair_comes_as_a_fix() {
    let slips = [
        ("tp: 4,", "tp: 4, dp_attn: true,", Some("dp-attn")),
        ("precision:", "precison:", Some("precision")),
        ("tp: 4,", "tp: '4',", Some("4")),
        ("tp: 4,", "tp: 4, pool_ratio: 2,", Some("pool-ratio")),
        ("tp: 4,", "tp: 4, pool_ratio: 2, pool-ratio: 3,", None),
        ("tp: 4,", "tp: four,", None),
    ];
    for (from, to, repair) in slips {
        let project = project();
        project.write("infx.yaml", FIELDS).edit(MASTER, from, to);
        let sarif = project.run("infx-config validate --format sarif").exits(1).json();
        let change = &sarif["runs"][0]["results"][0]["fixes"][0]["artifactChanges"][0];
        assert_eq!(change["replacements"][0]["insertedContent"]["text"].as_str(), repair, "{to}");
    }
}

#[test]
fn a_recipe_schema_judges_what_would_run_and_points_to_the_value() {
    let project = project();
    project.write("infx.yaml", "recipes: {schema: recipe.yaml}\n");
    let args = |limit| format!("{{properties: {{args: {{properties: {{max-num-seqs: {{maximum: {limit}}}}}}}}}}}");
    let schema = |limit| {
        format!("required: [model, benchmark]\nproperties: {{roles: {{additionalProperties: {}}}}}", args(limit))
    };
    project.write("recipe.yaml", schema(64)).run("infx-config validate").exits(0);
    project.write("recipe.yaml", schema(63));
    let [found] = &findings(&project)[..] else { panic!("not one finding") };
    let place = json!(["benchmarks/single_node/srt-slurm-recipes/otter/vllm/8k1k.yaml", 24, 28]);
    assert_eq!(json!([found["file"], found["line"], found["column"]]), place);
    project
        .write("infx.yaml", "recipes: {schema: gone.json}\n")
        .run("infx-config validate")
        .exits(2)
        .reports("gone.json");
}

#[test]
fn a_recipe_schema_also_judges_the_recipes_of_earlier_editions() {
    let demo = Sandbox::copy_of("fixtures/demo");
    demo.write("infx.yaml", "recipes: {schema: recipe.json}\n").write("recipe.json", r#"{"required": ["owner"]}"#);
    let found = findings(&demo);
    assert!(found.len() >= 3 && found.iter().all(|found| found["rule"] == "recipe-schema"), "{found:?}");
}
