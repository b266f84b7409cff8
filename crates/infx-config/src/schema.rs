//! JSON Schemas for editors, derived from the types that validation uses.

use indexmap::IndexMap;
use infx_source::yaml;
use serde_json::{Value, json};

use crate::master::fields::EntryFields;
use crate::master::layout::{Layout, Use};
use crate::runners::RunnersFields;
use crate::settings::DeclaredFields;
use crate::{Edition, ScenarioKind, Settings};

/// The schema of a master file, in any edition.
///
/// It says which fields each kind of arm has. Rules that compare values are left to validation.
pub fn master() -> Value {
    master_of(&Edition::ALL)
}

/// The schema of a master file in one edition, or in any, with the fields that a repository declares.
pub fn master_in(edition: Option<Edition>, declared: &DeclaredFields) -> Value {
    let mut schema = edition.map_or_else(master, |edition| master_of(&[edition]));
    for (owner, fields) in [("Entry", &declared.entry), ("Arm", &declared.arm), ("VideoArm", &declared.arm)] {
        fields.iter().for_each(|(name, field)| schema["definitions"][owner]["properties"][name] = field.0.clone());
    }
    schema
}

/// A schema that takes what any of `editions` does.
fn master_of(editions: &[Edition]) -> Value {
    let mut schema = yaml::schema::<IndexMap<String, EntryFields>>();
    schema["title"] = json!("infx master config");
    schema["description"] = json!("A mapping from config key to entry.");
    schema["propertyNames"] = json!({ "pattern": "^[^*]+$" });

    let multi_node = |kind| {
        json!({
            "if": { "required": ["worker"] },
            "then": arm_fields(Layout::Aggregated, kind, editions),
            "else": arm_fields(Layout::PrefillDecode, kind, editions),
        })
    };
    let entry = &mut schema["definitions"]["Entry"];
    entry["if"] = json!({ "properties": { "multinode": { "const": true } }, "required": ["multinode"] });
    entry["then"] = every_arm(multi_node);
    entry["else"] = every_arm(|kind| arm_fields(Layout::SingleNode, kind, editions));
    entry["else"]["properties"]["disagg"] = json!({ "const": false });

    let arm = &mut schema["definitions"]["Arm"];
    arm["if"] = json!({ "required": ["conc-list"], "properties": { "conc-list": { "type": "array" } } });
    arm["then"] = json!({ "properties": { "conc-start": absent(), "conc-end": absent() } });
    arm["else"] = json!({ "required": ["conc-start", "conc-end"] });
    for role in ["prefill", "decode"] {
        arm["properties"][role]["required"] = json!(["num-worker"]);
    }
    let types = &mut schema["definitions"];
    types["Worker"]["properties"]["additional-settings"]["items"]["pattern"] = json!(r"^[^=\s]+=");
    if editions.iter().all(|edition| edition.binds_recipes()) {
        types["Entry"]["allOf"] = json!([{ "required": ["srt-recipe-dir"] }]);
        types["Worker"]["allOf"] = json!([{ "required": ["gpus-per-worker"] }]);
        types["AgenticScenario"]["allOf"] = json!([{ "properties": { "dram-utilization": absent() } }]);
    }
    schema
}

/// The schema of the runners file, in any edition.
pub fn runners() -> Value {
    yaml::schema::<RunnersFields>()
}

/// The schema of `infx.yaml`.
pub fn settings() -> Value {
    yaml::schema::<Settings>()
}

fn absent() -> Value {
    json!({ "type": "null" })
}

fn every_arm(constraint: impl Fn(ScenarioKind) -> Value) -> Value {
    let scenario = |kind| json!({ "items": { "properties": { "search-space": { "items": constraint(kind) } } } });
    let kinds = [ScenarioKind::FixedSeqLen, ScenarioKind::AgenticCoding];
    json!({ "properties": { "scenarios": { "properties": Value::from_iter(kinds.map(|kind| (kind.name(), scenario(kind)))) } } })
}

fn arm_fields(layout: Layout, kind: ScenarioKind, editions: &[Edition]) -> Value {
    let tables = Vec::from_iter(editions.iter().map(|&edition| layout.fields(kind, edition)));
    let always = |uses: &'static [Use]| {
        let is_always = |at: &usize| tables.iter().all(|table| uses.contains(&table[*at].1));
        Vec::from_iter((0..tables[0].len()).filter(is_always).map(|at| tables[0][at].0))
    };
    let forbidden = always(&[Use::Forbidden, Use::OtherEdition]).into_iter().map(|name| (name, absent()));
    json!({ "required": always(&[Use::Required]), "properties": Value::from_iter(forbidden) })
}
