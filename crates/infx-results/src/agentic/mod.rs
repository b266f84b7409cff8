//! Aggregates what a trace replay wrote, be it `infx-bench replay` or AIPerf.
//!
//! [`Artifacts::read`] reduces the files to what is needed of them, and [`Artifacts::aggregate`] is pure.

mod capacity;
mod corpus;
mod engines;
mod requests;
mod result;
mod rows;
mod scrape;
mod summary;
mod window;

use std::path::{Path, PathBuf};

use infx_source::{Diagnostic, Findings};

use self::capacity::Capacities;
use self::engines::Adapter;
pub(crate) use self::result::{RequestAccounting, RequestMetrics, ServerMetrics};
pub(crate) use self::rows::Rows;
use self::scrape::Scrape;
pub(crate) use self::summary::Summary;
use crate::{Error, input};

const FOLDER: &str = "aiperf_artifacts";
pub(crate) const ROWS: &str = "profile_export.jsonl";
pub(crate) const SUMMARY: &str = "profile_export_aiperf.json";
pub(crate) const SCRAPE: &str = "server_metrics_export.json";
const SCRAPE_TABLE: &str = "server_metrics_export.csv";

/// One replay's files, reduced to what aggregation needs.
#[derive(Debug)]
pub(crate) struct Artifacts {
    folder: PathBuf,
    pub rows: Rows,
    /// `None` if it is missing or damaged.
    pub summary: Option<Summary>,
    /// Damage that the aggregation works around, so that a long run is not lost.
    pub findings: Findings,
    scrape: Scrape,
    missing_metrics: Option<&'static str>,
    capacities: Capacities,
}

/// What a replay measured.
pub(crate) struct Aggregate {
    pub accounting: RequestAccounting,
    pub requests: RequestMetrics,
    pub server: ServerMetrics,
    pub warning: Option<&'static str>,
}

impl Artifacts {
    /// Reads what is below `results`, which is relative to `base`. Only the rows are required.
    pub(crate) fn read(base: &Path, results: &Path, hub_cache: Option<&Path>) -> Result<Self, Error> {
        let folder = folder_with_rows(base.join(results).join(FOLDER));
        let mut findings = Findings::new();
        let mut rows = Rows::read(&folder.join(ROWS), &mut findings)?;

        let path = folder.join(SUMMARY);
        let summary = input::json::read_one::<Summary>(&path);
        let summary = summary.map_err(|error| findings.extend(error.into_findings(&path))).ok();
        if let Some((cache, name)) = hub_cache.zip(summary.as_ref().and_then(Summary::corpus_name)) {
            corpus::fill_in_expected_outputs(&mut rows.kept, cache, name);
        }

        let path = folder.join(SCRAPE);
        let scrape = Scrape::read(&path).unwrap_or_else(|error| {
            let message = format!("the server's metrics are left out: {error}");
            findings.push(Diagnostic::warning(input::DAMAGED, input::file_start(&path), message));
            Scrape::default()
        });
        let is_missing = |file: &&str| !folder.join(file).metadata().is_ok_and(|file| file.len() > 0);
        let missing_metrics = [SCRAPE, SCRAPE_TABLE].into_iter().find(is_missing);
        Ok(Self {
            folder,
            rows,
            summary,
            findings,
            scrape,
            missing_metrics,
            capacities: Capacities::read(base, results),
        })
    }

    /// The figures of a job that served with `framework` on `gpus` GPUs.
    pub(crate) fn aggregate(&self, framework: &str, gpus: u64) -> Aggregate {
        let mut requests = requests::metrics(&self.rows.kept, gpus);
        requests.cache.theoretical_cache_hit_rate = self.summary.as_ref().and_then(Summary::ideal_hit_rate);

        let adapter = Adapter::choose(&self.scrape, framework);
        let mut server = adapter.map_or_else(ServerMetrics::default, |it| it.read(&self.scrape, self.capacities));
        (server.present, server.metric_count) = (!self.scrape.is_empty(), self.scrape.names().count());
        server.adapter = adapter.filter(|_| server.present).map_or("none".to_owned(), Adapter::name);
        let (tokens, (input, output)) = (&mut server.tokens, requests::token_sums(&self.rows.kept));
        tokens.prompt_total = tokens.prompt_total.map(f64::round_ties_even).or(input);
        tokens.generation_total = tokens.generation_total.map(f64::round_ties_even).or(output);
        tokens.requests_completed = Some(self.rows.accounting.records_profiled);

        let warning = match (server.present, adapter) {
            (false, _) => Some("server_metrics_export.json missing or empty"),
            (true, None) => Some("server_metrics_export.json has no metric of vLLM, SGLang, ATOM or Dynamo"),
            (true, Some(_)) => None,
        };
        Aggregate { accounting: self.rows.accounting.clone(), requests, server, warning }
    }

    pub(crate) fn path(&self, file: &str) -> PathBuf {
        self.folder.join(file)
    }

    /// The first of the two files of server metrics that is missing or empty.
    pub(crate) fn missing_metrics_file(&self) -> Option<PathBuf> {
        self.missing_metrics.map(|file| self.path(file))
    }

    /// Whether a server had a metric whose name begins with `prefix`.
    pub(crate) fn has_server_metric(&self, prefix: &str) -> bool {
        self.scrape.has_prefix(prefix)
    }
}

/// With several runs, AIPerf gives each a subfolder.
fn folder_with_rows(folder: PathBuf) -> PathBuf {
    let subfolders = input::entries(&folder).unwrap_or_default();
    std::iter::once(&folder).chain(&subfolders).find(|folder| folder.join(ROWS).is_file()).unwrap_or(&folder).clone()
}
