//! Legs as matrix rows, so that whatever takes rows can sweep or bisect them.

use std::collections::HashMap;
use std::num::NonZeroU32;

use infx_matrix::Row;
use infx_source::{Diagnostic, Error, Files, Findings, Source, json};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::ImageRequest;
use super::engine::Role;
use super::layers::Layers;
use super::recipe::Recipe;
use crate::host::Host;

/// A [`Leg`](super::Leg), as it is read back.
#[derive(Deserialize)]
#[serde(expecting = "a leg")]
struct Entry {
    name: String,
    runner: String,
    model: String,
    model_prefix: String,
    #[serde(default)]
    model_path: String,
    precision: String,
    isl: Length,
    osl: Length,
    config_file: String,
    #[serde(default)]
    known_failing: String,
    known_failing_link: Option<String>,
    known_failing_until: Option<jiff::civil::Date>,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Length(NonZeroU32);

impl TryFrom<String> for Length {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse().map(Self).map_err(|_| "a length must be a positive whole number")
    }
}

type Keys = HashMap<String, IgnoredAny>;

/// The rows in a JSON file that holds [legs](super::legs), or else whatever [`infx_matrix::read_rows`] takes.
///
/// A leg's recipe is read from `files`, and its image is chosen as the nightly would on this `host`.
pub fn read_rows(source: &Source, files: &dyn Files, host: &Host) -> Result<Vec<Row>, Error> {
    // A row has `exp-name`.
    let is_leg = |keys: &Keys| keys.contains_key("exp_name") && !keys.contains_key("exp-name");
    let legs: Vec<Entry> = if json::read::<Vec<Keys>>(source).is_ok_and(|list| list.iter().any(is_leg)) {
        json::read(source)?
    } else if json::read(source).is_ok_and(|keys| is_leg(&keys)) {
        vec![json::read(source)?]
    } else {
        return Ok(infx_matrix::read_rows(source)?);
    };
    let request = ImageRequest::from_variables(|name| host.variable(name).map(str::to_owned));
    legs.iter().map(|leg| row(leg, files, &request)).collect()
}

fn row(leg: &Entry, files: &dyn Files, request: &ImageRequest) -> Result<Row, Error> {
    let layers = Layers::load(files, &leg.config_file)?;
    let recipe: Recipe = layers.read()?;
    let worker = |role: Role| {
        let (tp, (ep, dp)) = (role.tensor_parallel(&recipe), role.expert_and_data_parallel(&recipe));
        json!({"num-worker": role.workers(&recipe), "tp": tp, "ep": ep, "dp-attn": dp > 1})
    };
    // The driver adds the leg's name to that of each result.
    let settings = [
        ("MATRIX_CONFIG_NAME", &*leg.name),
        ("CONFIG_FILE", &leg.config_file),
        ("MODEL_PATH", &leg.model_path),
        ("RESULT_FILENAME", "nightly"),
    ];
    let mut prefill = worker(Role::Prefill);
    prefill["additional-settings"] = settings.iter().map(|(name, value)| format!("{name}={value}")).collect();
    let mut row = json!({
        "image": request.choose_in(&layers)?.image,
        "model": leg.model,
        "model-prefix": leg.model_prefix,
        "precision": leg.precision,
        "framework": "sglang",
        "runner": leg.runner,
        "exp-name": leg.name,
        "recipe-fingerprint": leg.name,
        "isl": leg.isl.0,
        "osl": leg.osl.0,
        "spec-decoding": if recipe.mtp.as_ref().is_some_and(|mtp| mtp.enabled) { "mtp" } else { "none" },
        "conc": indexmap::IndexSet::<_>::from_iter(&recipe.bench.concurrencies),
        "disagg": true,
        "prefill": prefill,
        "decode": worker(Role::Decode),
    });
    if !leg.known_failing.is_empty() {
        row["known-failing"] = match leg.known_failing_link.as_ref().zip(leg.known_failing_until) {
            Some((link, until)) => json!({"reason": leg.known_failing, "link": link, "until": until}),
            None => json!(leg.known_failing),
        };
    }
    let invalid = |error: serde_json::Error| Diagnostic::error("invalid-value", layers.locate(&[]), error.to_string());
    Ok(serde_json::from_value(row).map_err(|error| Findings::from(invalid(error)))?)
}
