//! The fields that a fork adds to master files.

use infx_source::yaml::Node;
use infx_source::{Diagnostic, Findings};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Extra;
use crate::user_schema::UserSchema;

/// The fields that a fork adds to master files. Each is optional, and reaches the row and the job's environment.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct DeclaredFields {
    /// Fields of an entry, each with the JSON Schema of its value.
    pub entry: Extra,
    /// Fields of an arm, likewise. An arm's value wins over its entry's.
    pub arm: Extra,
}

/// The names that entries, arms or rows already use.
const TAKEN: &str = "conc conc-end conc-list conc-start cpu-power dcp-size decode disagg dp-attn duration ep \
    eval-all-concs eval-conc eval-framework eval-only eval-srt-recipe eval-suite exp-name framework gpus \
    gpus-per-worker image isl kv-offload-backend kv-offloading kv-p2p-transfer max-model-len model model-prefix \
    multinode node-count num-nodes osl pcp-size power pp precision prefill priority queue-token recipe-fingerprint \
    require-power router run-eval runner scenario-type scenarios set skip-queue-pr spec spec-decoding srt-recipe \
    srt-recipe-dir total-cpu-dram-gb tp worker";

/// Checks the `fields` section of the settings: each name is free, and each schema compiles.
pub(super) fn check(section: Node<'_>, findings: &mut Findings) {
    for (key, schema) in section.entries().flat_map(|(_, fields)| fields.entries()) {
        let name = key.text();
        let is_letter = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit() || letter == '-';
        let fault = if TAKEN.split_whitespace().any(|taken| taken == name) {
            Some(("is a field of infx's own", "choose another name"))
        } else if !name.starts_with(|first: char| first.is_ascii_lowercase()) || !name.chars().all(is_letter) {
            Some(("cannot become a variable's name", "start with a letter, and use only `a` to `z`, digits and `-`"))
        } else {
            None
        };
        findings.extend(fault.map(|(fault, help)| {
            Diagnostic::error("invalid-value", key.location(), format!("`{name}` {fault}")).with_help(help)
        }));
        findings.extend(UserSchema::compile(schema).err().into_iter().flatten());
    }
}
