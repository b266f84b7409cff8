//! Gathers a folder's results into one array.

use std::path::Path;
use std::sync::Arc;

use infx_source::{Findings, Severity};
use serde_json::value::RawValue;

use crate::Error;
use crate::agentic::SCRAPE;
use crate::evidence::DOUBTFUL;
use crate::input::json::{self, Item};
use crate::input::{self, DAMAGED, Locator, SWEEP_RESULTS};
use crate::measurement::Origin;
use crate::process::ACCOUNT_PREFIX;
use crate::results::lm_eval::EVAL_METADATA;
use crate::results::{Content, Malformed, Record};

/// What [`collect`] did.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Collected {
    /// How many results were written.
    pub results: usize,
    /// How many side files were left out: power audits, eval metadata and unprocessed results.
    pub side_files: usize,
    /// The files and results that could not be read.
    pub damage: Findings,
    /// The results that were left out, since they failed or contradict themselves.
    pub failed: Findings,
}

/// Writes every result in the `*.json` files below `folder` to `output`, in order of path, one on each line.
///
/// Results are copied as they are, but for `NaN` and `Infinity`, which become null. The array is what gets
/// published, so a result that is not [usable](crate::validity::Assessment::is_usable) is left out.
pub fn collect(folder: &Path, output: &Path) -> Result<Collected, Error> {
    let own_output = output.canonicalize().ok();
    let is_own_output = |file: &Path| file.file_name() == output.file_name() && file.canonicalize().ok() == own_output;
    let mut files = input::files_below(folder)?;
    files.retain(|file| input::has_extension(file, "json") && !is_own_output(file));

    let mut collected = Collected::default();
    infx_source::write_atomically_with(output, |out| {
        let mut array = Array { out, status: Ok(()), is_open: false };
        for file in &files {
            collected.add(file, &mut array);
        }
        array.close()
    })?;
    Ok(collected)
}

impl Collected {
    /// Whether every result that was found is in the array.
    pub fn passed(&self) -> bool {
        !self.damage.has_errors() && !self.failed.has_errors()
    }

    fn add(&mut self, file: &Path, array: &mut Array<'_>) {
        if is_side_file(file) {
            self.side_files += 1;
            return;
        }
        let mut locator = Locator::default();
        let path: Arc<Path> = file.into();
        let ended = json::for_each(file, |item: Item<Box<RawValue>>| match item.value {
            Ok(result) => {
                let origin =
                    Origin { path: path.clone(), line: item.place.0, column: item.place.1, in_array: item.in_array };
                // What is no result that we know is copied all the same: a fork may have kinds of its own.
                let record = serde_json::from_str::<Record>(result.get()).ok();
                let content = record.map_or(Ok(Content::Other), |record| record.content(&origin));
                match fault(&content) {
                    Some(fault) => {
                        let message = format!("left out: {fault}");
                        self.failed.push(origin.finding(&mut locator, Severity::Error, DOUBTFUL, &message));
                    }
                    None if matches!(content, Ok(Content::Client(_))) => self.side_files += 1,
                    None => {
                        array.push(result.get());
                        self.results += 1;
                    }
                }
            }
            Err(wrong) if self.damage.len() < Findings::LIMIT => {
                self.damage.push(locator.error(DAMAGED, file, wrong.place, &wrong.message));
            }
            Err(_) => {}
        });
        self.damage.extend(ended.err().into_iter().flat_map(|error| error.into_findings(file)));
    }
}

/// What jobs and `infx-bench sweep` write beside their results.
fn is_side_file(file: &Path) -> bool {
    let name = input::file_name(file);
    name == EVAL_METADATA
        || name == SCRAPE
        || name.starts_with("power_validation")
        || name.starts_with(ACCOUNT_PREFIX)
        || (name == "summary.json" && file.with_file_name(SWEEP_RESULTS).is_dir())
}

/// Why a record must not be published.
fn fault(content: &Result<Content, Malformed>) -> Option<String> {
    let (what, point, faults) = match content {
        Ok(Content::Benchmark(run)) => ("run", &run.point, run.assess().faults()),
        Ok(Content::Scores(scores)) => {
            let eval = scores.iter().find(|eval| !eval.assess().is_usable())?;
            ("eval", &eval.point, eval.assess().faults())
        }
        Err(malformed @ (Malformed::Negative(_) | Malformed::NoThroughput(_))) => return Some(malformed.to_string()),
        _ => return None,
    };
    (!faults.is_usable()).then(|| format!("the {what} of {point} {faults}"))
}

/// A JSON array that is being written. The first failure is kept until it is closed.
struct Array<'a> {
    out: &'a mut dyn std::io::Write,
    status: std::io::Result<()>,
    is_open: bool,
}

impl Array<'_> {
    fn push(&mut self, json: &str) {
        let mut line = String::with_capacity(json.len() + 2);
        line.push_str(if self.is_open { ",\n" } else { "[\n" });
        // JSON has line ends only between tokens.
        line.extend(json.split('\n').map(str::trim_ascii));
        self.is_open = true;
        if self.status.is_ok() {
            self.status = self.out.write_all(line.as_bytes());
        }
    }

    fn close(self) -> std::io::Result<()> {
        self.status?;
        self.out.write_all(if self.is_open { b"\n]\n" } else { b"[]\n" })
    }
}
