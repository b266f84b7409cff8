//! Whether an eval job ran at every concurrency that it was asked to.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::results::lm_eval::conc_suffix;
use crate::text::list;

/// What `meta_env.json` says about concurrencies. Their types are checked by hand, to word the failures.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Manifest {
    conc: Value,
    #[serde(deserialize_with = "even_if_null")]
    eval_concs: Option<Value>,
    completed_eval_concs: Value,
    failed_eval_concs: Value,
    pub infmax_model_prefix: Value,
}

fn even_if_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

impl Manifest {
    /// Every way in which the files and this manifest fall short of what was `expected`.
    pub(super) fn problems(&self, files: &[PathBuf], expected: Option<&[u32]>) -> Vec<String> {
        match (&self.eval_concs, expected) {
            (Some(listed), _) => self.batch_problems(listed, files, expected).unwrap_or_else(|problem| vec![problem]),
            (None, None) => Vec::new(),
            (None, Some(&[conc])) => {
                let other_conc = self.conc.as_f64() != Some(conc.into());
                let wrong_conc =
                    other_conc.then(|| format!("concurrency {conc} was expected, and `conc` is {}", self.conc));
                let wrong_count =
                    (files.len() != 1).then(|| format!("one result file was expected, and there are {}", files.len()));
                wrong_conc.into_iter().chain(wrong_count).collect()
            }
            (None, Some(concs)) => {
                vec![format!("concurrencies {} were expected, and there is no `eval_concs`", list(concs))]
            }
        }
    }

    fn batch_problems(
        &self,
        listed: &Value,
        files: &[PathBuf],
        expected: Option<&[u32]>,
    ) -> Result<Vec<String>, String> {
        let listed = concs("eval_concs", listed)?;
        let completed = concs("completed_eval_concs", &self.completed_eval_concs)?;
        let failed = concs("failed_eval_concs", &self.failed_eval_concs)?;
        let wanted = expected.map_or_else(|| listed.clone(), |concs| concs.iter().copied().collect());
        let with_files = files.iter().filter_map(|file| conc_suffix(file)).collect();

        let mut problems =
            Vec::from_iter((!failed.is_empty()).then(|| format!("the eval failed at concurrency {}", list(&failed))));
        for (what, found) in [
            ("`eval_concs`", &listed),
            ("`completed_eval_concs`", &completed),
            ("the set of result files", &with_files),
        ] {
            let differences =
                [("lacks", list(wanted.difference(found))), ("has the unexpected", list(found.difference(&wanted)))];
            let differences = differences.into_iter().filter(|(_, concs)| !concs.is_empty());
            problems.extend(differences.map(|(verb, concs)| format!("{what} {verb} concurrency {concs}")));
        }
        let unsuffixed = files.iter().filter(|file| conc_suffix(file).is_none());
        problems.extend(unsuffixed.map(|file| format!("in a batch, {} must end in `_conc<N>.json`", file.display())));
        Ok(problems)
    }
}

fn concs(key: &str, value: &Value) -> Result<BTreeSet<u32>, String> {
    let conc = |item: &Value| u32::try_from(item.as_u64()?).ok().filter(|&conc| conc > 0);
    let concs: Option<Vec<u32>> = value.as_array().and_then(|items| items.iter().map(conc).collect());
    let concs = concs.ok_or_else(|| format!("`{key}` must be a list of positive integers"))?;
    let distinct = BTreeSet::from_iter(concs.iter().copied());
    if distinct.len() == concs.len() { Ok(distinct) } else { Err(format!("`{key}` repeats a concurrency")) }
}
