//! Corpora that are published as data sets on a hub.

use super::CorpusError;
use crate::hub;

const LOADER_PREFIX: &str = "semianalysis_cc_traces_weka_";

/// A data set on a hub whose `traces.jsonl` has a trace on each line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PublicCorpus {
    loader: String,
    dataset: String,
}

impl PublicCorpus {
    /// By AIPerf's name for it, such as `semianalysis_cc_traces_weka_062126`, or else as `OWNER/NAME`.
    pub fn named(name: &str) -> Result<Self, CorpusError> {
        let dataset = match name.strip_prefix(LOADER_PREFIX) {
            // These two name no date, and stand for the corpus of 15 June 2026.
            Some("with_subagents") => Some("semianalysisai/cc-traces-weka-061526".to_owned()),
            Some("with_subagents_256k") => Some("semianalysisai/cc-traces-weka-061526-256k".to_owned()),
            Some(version) => Some(format!("semianalysisai/cc-traces-weka-{}", version.replace('_', "-"))),
            None => name.contains('/').then(|| name.to_owned()),
        };
        match dataset.filter(|dataset| hub::is_valid_name(dataset)) {
            Some(dataset) => Ok(Self { loader: name.to_owned(), dataset }),
            None => Err(CorpusError::UnknownName { name: name.to_owned() }),
        }
    }

    pub(crate) fn loader(&self) -> &str {
        &self.loader
    }

    /// Its name on the hub.
    pub fn dataset(&self) -> &str {
        &self.dataset
    }
}
