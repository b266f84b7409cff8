//! Each published schema, as the `jsonschema` crate reads it, against the reader of its files.
//!
//! Every value of a sound file is damaged in every way. An editor must accept what the reader does, and refuse what
//! the reader refuses for its shape. Rules that compare values are the reader's alone.

use std::collections::BTreeSet;

use infx_config::{Edition, LoadOptions, Repository, Runners, Settings, schema};
use infx_source::yaml::Document;
use infx_source::{Error, Findings, MemoryFiles, Severity, Source};
use jsonschema::Validator;
use serde_json::{Value, json};

use crate::support::{Sandbox, checkout};

const NOVEMBER: &str = "fixtures/november/inferencex-e2e";

pub(crate) fn published(kind: &str) -> Validator {
    jsonschema::validator_for(&read(&format!("schemas/{kind}.schema.json"))).unwrap()
}

fn read(file: &str) -> Value {
    json!(Document::parse(infx_source::read_source(checkout(file)).unwrap()).unwrap().root())
}

/// The JSON pointer of every value below `value`.
fn pointers(value: &Value, at: &str) -> Vec<String> {
    let fields = value.as_object().into_iter().flatten().map(|(key, child)| (key.replace('/', "~1"), child));
    let items = value.as_array().into_iter().flatten().enumerate().map(|(index, child)| (index.to_string(), child));
    let below =
        |(step, child): (String, &Value)| [vec![format!("{at}/{step}")], pointers(child, &format!("{at}/{step}"))];
    fields.chain(items).flat_map(below).flatten().collect()
}

/// Copies of `sound` with one change each, the change in words, and whether it is a deletion.
fn damaged(sound: &Value) -> Vec<(Value, String, bool)> {
    let mut copies = Vec::new();
    for pointer in pointers(sound, "") {
        let mut change = |at: &str, what: String, edit: &dyn Fn(&mut Value)| {
            let mut copy = sound.clone();
            edit(copy.pointer_mut(at).unwrap());
            copies.push((copy, format!("{pointer}: {what}"), what == "deleted"));
        };
        for value in json!([null, true, 0, -1, 0.25, "", "8", [], [2], {}]).as_array().unwrap() {
            change(&pointer, value.to_string(), &|old| *old = value.clone());
        }
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        change(parent, "deleted".into(), &|owner| drop(owner.as_object_mut().map(|fields| fields.remove(key))));
        for name in ["colour", "tp"].into_iter().filter(|_| sound.pointer(&pointer).unwrap().is_object()) {
            change(&pointer, format!("with {name}"), &|owner| owner[name] = json!(2));
        }
    }
    copies
}

fn assert_agreement(schema: &Validator, sound: &Value, reader: impl Fn(Source) -> Result<(), Findings>) {
    let errors = |value: &Value| -> BTreeSet<&str> {
        let found = reader(Source::new("file.yaml", format!("{value:#}"))).err().unwrap_or_default();
        found.iter().filter(|found| found.severity == Severity::Error).map(|found| found.rule).collect()
    };
    assert_eq!((errors(sound), schema.validate(sound).map_err(|error| error.to_string())), (BTreeSet::new(), Ok(())));

    let (mut accepted, mut refused, mut faults) = (0, 0, Vec::new());
    for (value, change, is_deletion) in damaged(sound) {
        let rules = errors(&value);
        let is_shape =
            |rule: &&str| matches!(*rule, "unknown-field" | "wrong-type") || (*rule == "missing-field" && is_deletion);
        // The reader only warns of a new key there, and an editor may as well show it.
        let is_tolerated = change.contains("/srt-slurm: with");
        if rules.is_empty() && !is_tolerated {
            accepted += 1;
            faults.extend((!schema.is_valid(&value)).then(|| format!("only an editor refuses {change}")));
        } else if rules.iter().any(is_shape) {
            refused += 1;
            faults.extend(schema.is_valid(&value).then(|| format!("an editor misses {rules:?} for {change}")));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(accepted > 0 && refused > 20, "{accepted} accepted and {refused} refused");
}

fn findings<T>(result: Result<T, Error>) -> Result<(), Findings> {
    result.map(drop).map_err(|error| match error {
        Error::Invalid(found) => found,
        other => panic!("{other}"),
    })
}

fn masters_agree(edition: Edition, masters: &[Value]) {
    let own = jsonschema::validator_for(&schema::master_in(Some(edition), &Default::default())).unwrap();
    for (key, entry) in masters.iter().flat_map(|master| master.as_object().unwrap()) {
        assert!(published("master").is_valid(&json!({ key: entry })), "{key}");
        assert_agreement(&own, &json!({ key: entry }), |source| {
            let files = MemoryFiles::new().with("a-master.yaml", source.text());
            let mut found = infx_config::validate(&files, &["a-master.yaml".into()], Some(edition)).unwrap().findings;
            found.retain(|found| !found.message.starts_with("there is no recipe"));
            found.or_value(())
        });
    }
}

#[test]
fn august_masters() {
    masters_agree(Edition::August2026, &[read("tests/matrix/lab/configs/lab-master.yaml")]);
}

#[test]
fn september_masters() {
    let arm = json!({"worker": {"tp": 8, "ep": 1, "dp-attn": false}, "num-nodes": 2, "conc-list": [1]});
    let entry = json!({"image": "i", "model": "m", "model-prefix": "p", "precision": "fp8", "framework": "f",
        "runner": "x", "multinode": true,
        "scenarios": {"fixed-seq-len": [{"isl": 8192, "osl": 1024, "require-power": true, "search-space": [arm]}]}});
    masters_agree(Edition::September2026, &[json!({ "key": entry })]);
}

#[test]
fn november_masters() {
    let masters = ["heron", "badger"].map(|name| read(&format!("{NOVEMBER}/configs/{name}-master.yaml")));
    masters_agree(Edition::November2026, &masters);
}

#[test]
fn an_entry_is_either_loaded_or_reported() {
    for (master, change, _) in damaged(&json!({"key": read("tests/matrix/lab/configs/lab-master.yaml")["multi"]})) {
        let files = MemoryFiles::new().with("configs/a-master.yaml", format!("{master:#}"));
        let survey =
            Repository::survey(&files.with("configs/runners.yaml", "labels: {}"), &LoadOptions::default()).unwrap();
        let is_loaded = survey.repository.entries().len() == master.as_object().unwrap().len();
        assert_ne!(is_loaded, survey.findings.has_errors(), "{change}");
    }
}

#[test]
fn runners() {
    for project in ["fixtures/demo", NOVEMBER] {
        let sound = read(&format!("{project}/configs/runners.yaml"));
        assert_agreement(&published("runners"), &sound, |source| Runners::parse(source).map(drop));
    }
}

#[test]
fn settings() {
    let mut sound = read("tests/config/settings-v1.yaml");
    sound["requires"] = json!(">=0.1");
    sound["evals"] = json!(false);
    sound["fields"] = json!({"arm": {"ratio": {"type": "number"}}});
    sound["recipes"] = json!({"schema": "a.json", "frameworks": {"f": {"engine": "vllm", "single-node": true}},
        "installers": {"a.sh": {"component": "router", "name": "r"}}, "reserved-keys": {"all": ["A"]}});
    assert_agreement(&published("settings"), &sound, |source| Settings::parse(source).map(drop));
}

#[test]
fn changelog() {
    let reader = |source| infx_source::yaml::read::<Vec<infx_changelog::Entry>>(source).map(drop);
    assert_agreement(&published("changelog"), &read(&format!("{NOVEMBER}/perf-changelog.yaml")), reader);
}

#[test]
fn fleet_profiles() {
    assert_agreement(&published("fleet"), &read("fixtures/demo/fleets/r77-badger.yaml"), |source| {
        // Only a file that is extended may leave out `fleet`, and an editor cannot know whether this one is.
        let files = MemoryFiles::new().with("top.yaml", "{schema: 1, fleet: top, extends: base.yaml}");
        findings(infx_launch::Profile::load(&files.with("base.yaml", source.text()), "top.yaml"))
    });
}

#[test]
fn thresholds() {
    let sandbox = Sandbox::empty();
    assert_agreement(&published("thresholds"), &read("fixtures/demo/utils/evals/thresholds.yaml"), |source| {
        match infx_results::gate::Thresholds::read(&sandbox.write("file.yaml", source.text()).path("file.yaml")) {
            Err(infx_results::Error::File(error)) => findings::<()>(Err(error)),
            other => {
                other.unwrap();
                Ok(())
            }
        }
    });
}

#[test]
fn every_config_field_is_described() {
    for schema in [schema::master(), schema::runners(), schema::settings()] {
        let types = schema["definitions"].as_object().unwrap().values().chain([&schema]);
        for (name, field) in types.filter_map(|definition| definition["properties"].as_object()).flatten() {
            assert!(field["description"].is_string(), "{name}");
        }
    }
}
