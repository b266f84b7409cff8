//! The output lengths that the traces asked for, from the corpus in the Hugging Face cache.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::rows::Request;
use crate::input::{self, json, lines};

#[derive(Deserialize)]
struct Trace {
    id: String,
    requests: Vec<Entry>,
}

/// A call, or a subagent with calls of its own.
#[derive(Deserialize)]
struct Entry {
    out: Option<f64>,
    #[serde(default)]
    requests: Vec<Entry>,
}

/// Looks up each request that does not carry its length. What the cache lacks stays unknown.
pub(super) fn fill_in_expected_outputs(requests: &mut [Request], cache: &Path, name: &str) {
    if requests.iter().all(|request| request.expected_output.is_some() || request.call.is_none()) {
        return;
    }
    let traces = snapshot(cache, name).map(|folder| read_traces(&folder)).unwrap_or_default();
    for request in requests.iter_mut().filter(|request| request.expected_output.is_none()) {
        request.expected_output = request.call.as_ref().and_then(|call| {
            let entry = traces.get(&call.trace)?.get(call.outer)?;
            match call.inner {
                Some(inner) if !entry.requests.is_empty() => entry.requests.get(inner)?.out,
                _ => entry.out,
            }
        });
    }
}

/// The revision that `main` names, or else the newest.
fn snapshot(cache: &Path, name: &str) -> Option<PathBuf> {
    let corpus = cache.join(format!("datasets--{}", name.replace('/', "--")));
    let main = fs::read_to_string(corpus.join("refs/main")).unwrap_or_default();
    let snapshots = input::entries(&corpus.join("snapshots")).ok()?;
    let modified = |folder: &Path| folder.metadata().and_then(|metadata| metadata.modified()).ok();
    snapshots.into_iter().max_by_key(|folder| (input::file_name(folder) == main.trim(), modified(folder)))
}

/// The snapshot also holds files that are not traces, so what cannot be read is passed over.
fn read_traces(folder: &Path) -> HashMap<String, Vec<Entry>> {
    let mut traces: Vec<Trace> = Vec::new();
    for file in input::entries(folder).unwrap_or_default() {
        if input::has_extension(&file, "jsonl") {
            lines::for_each(&file, |_, line| traces.extend(serde_json::from_str::<Trace>(line))).ok();
        } else if input::has_extension(&file, "json") {
            traces.extend(json::read_one::<Trace>(&file));
        }
    }
    traces.into_iter().map(|trace| (trace.id, trace.requests)).collect()
}
