//! Freezes what InferenceX's dashboard has published for some config keys, so that later comparisons need no network.
//!
//! A frozen baseline is one JSON array: a header, then the dashboard's rows, evals and log excerpts as they came.
//! [`Results::read`] reads it like any other results. Only `Api`, behind the feature `dashboard`, links an HTTP client.
//!
//! ```
//! use infx_results::baseline::Baseline;
//! use infx_source::Source;
//!
//! let rows = infx_matrix::read_rows(&Source::new("row.json", r#"{"image": "acme/serve:v2", "model": "acme/Owl",
//!     "model-prefix": "owl", "precision": "fp8", "framework": "vllm", "runner": "cluster:h200-east", "tp": 8, "ep": 1,
//!     "spec-decoding": "none", "exp-name": "owl_8k1k", "isl": 8192, "osl": 1024, "max-model-len": 9472,
//!     "dp-attn": false, "conc": 4}"#))?;
//! let replies = tempfile::tempdir()?;
//! std::fs::write(replies.path().join("benchmarks.json"), r#"[{"hardware": "h200", "model": "owl", "precision": "fp8",
//!     "framework": "vllm", "decode_tp": 8, "isl": 8192, "osl": 1024, "conc": 4, "metrics": {"tput_per_gpu": 225}}]"#)?;
//!
//! let baseline = Baseline::from_replies(&rows, replies.path(), None)?;
//! assert_eq!(baseline.results().measurements().len(), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[cfg(feature = "dashboard")]
mod api;
mod replies;

use std::collections::{BTreeSet, HashSet};
use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
#[cfg(feature = "dashboard")]
pub use infx_http::Settings;
use infx_matrix::Row;
use infx_source::suggest::counted;
use jiff::Timestamp;
use jiff::civil::Date;

#[cfg(feature = "dashboard")]
pub use self::api::{Api, ApiError};
use self::replies::Replies;
use crate::point::Point;
use crate::results::BASELINE_VERSION;
use crate::text::{list, plain};
use crate::{Error, Results, input};

/// The name of the file that [`Baseline::write`] writes.
pub const FILE_NAME: &str = "baseline.json";

/// The published results of some config keys.
#[derive(Debug)]
#[non_exhaustive]
pub struct Baseline {
    /// What was found for each key, in the order of the rows.
    pub keys: Vec<Coverage>,
    /// What could not be looked up, without making the baseline wrong.
    pub warnings: Vec<String>,
    json: String,
}

/// What the dashboard has of one config key. It displays as a line for people.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Coverage {
    /// The key, or the experiment's name for a row that has none.
    pub key: String,
    /// How many points the key has.
    pub planned: usize,
    /// How many of them are published.
    pub published: usize,
    /// The days on which those were measured.
    pub dates: BTreeSet<String>,
    /// The addresses of their runs.
    pub runs: BTreeSet<String>,
}

impl Baseline {
    /// Picks the points of `rows` from replies saved at `path`, as one file or a folder of JSON files, as of `date`.
    pub fn from_replies(rows: &[Row], path: &Path, date: Option<Date>) -> Result<Self, Error> {
        let mut replies = Replies::default();
        let files = if path.is_dir() { input::files_below(path)? } else { vec![path.to_owned()] };
        for file in files.iter().filter(|file| *file == path || input::has_extension(file, "json")) {
            replies.add(file, &input::json::read_text(file)?)?;
        }
        let keys = replies.narrow(&planned(rows), date);
        Ok(Self::freeze(&replies, keys, &path.to_string_lossy(), Vec::new()))
    }

    fn freeze(replies: &Replies, keys: Vec<Coverage>, source: &str, mut warnings: Vec<String>) -> Self {
        let damaged = counted(replies.damage.len(), "record");
        warnings.extend(
            replies
                .damage
                .first()
                .map(|first| format!("passed over {damaged} that cannot be read; the first is {first}")),
        );
        let header = serde_json::json!({"infx_baseline": {
            "version": BASELINE_VERSION,
            "frozen_at": Timestamp::now().strftime("%FT%TZ").to_string(),
            "source": source,
            "keys": Vec::from_iter(keys.iter().map(|found| &found.key)),
        }});
        let records = Vec::from_iter([header.to_string()].into_iter().chain(replies.lines()));
        Self { keys, warnings, json: format!("[\n{}\n]\n", records.join(",\n")) }
    }

    /// Whether every key has a published point.
    pub fn is_complete(&self) -> bool {
        !self.keys.is_empty() && self.keys.iter().all(|found| found.published > 0)
    }

    /// Whether no key has a published point.
    pub fn is_empty(&self) -> bool {
        self.keys.iter().all(|found| found.published == 0)
    }

    /// The results that a comparison will read.
    pub fn results(&self) -> Results {
        Results::parse(Path::new(FILE_NAME), &self.json)
    }

    /// Writes the baseline in `folder`, which is created if need be, and returns its path.
    pub fn write(&self, folder: &Path) -> Result<PathBuf, Error> {
        let path = folder.join(FILE_NAME);
        std::fs::create_dir_all(folder).map_err(|source| infx_source::Error::Write { path: folder.into(), source })?;
        infx_source::write_atomically(&path, &self.json)?;
        Ok(path)
    }
}

/// Each key's points, under the dashboard's labels.
fn planned(rows: &[Row]) -> IndexMap<&str, HashSet<Point>> {
    let mut keys: IndexMap<&str, HashSet<Point>> = IndexMap::new();
    for row in rows {
        let points = Point::benchmarked_by(row).into_iter().map(|point| point.curve.as_published().at(point.conc));
        keys.entry(row.key().unwrap_or(&row.exp_name)).or_default().extend(points);
    }
    keys
}

/// A line for each key, then the evals and what speaks against the results.
impl Display for Baseline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.keys.iter().try_for_each(|key| writeln!(f, "{key}"))?;
        let results = self.results();
        writeln!(f, "{}", counted(results.evals().len(), "eval score"))?;
        let doubts = results
            .measurements()
            .iter()
            .flat_map(|run| run.assess().into_iter().map(|doubt| format!("{} {doubt}", run.point.curve)));
        BTreeSet::from_iter(doubts).iter().try_for_each(|doubt| writeln!(f, "{}", plain(doubt)))
    }
}

impl Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts = format!("{}: {} of {} published", self.key, self.published, counted(self.planned, "point"));
        let facts = [counts, list(&self.dates), list(&self.runs)].into_iter().filter(|fact| !fact.is_empty());
        f.write_str(&plain(&Vec::from_iter(facts).join(", ")))
    }
}
