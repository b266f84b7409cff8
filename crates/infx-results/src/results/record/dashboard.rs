//! The replies of InferenceX's dashboard, and the header of a frozen baseline.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Content, Malformed, Record};
use crate::dashboard::Published;
use crate::input::scalar::Loose;
use crate::measurement::Origin;
use crate::point::Workload;
use crate::results::lm_eval::OrOther;

/// The newest version of a frozen baseline that this release reads.
pub(crate) const BASELINE_VERSION: u32 = 1;

/// Other tools use these keys for other things, so a value of another type is no error.
type Text = OrOther<Loose<String>>;

keys! {
    /// A row has its labels at the top, and its numbers under `metrics`.
    Dashboard {
        id: Text,
        hardware: Text,
        spec_method: Text,
        benchmark_type: Text,
        offload_mode: Text,
        date: Text,
        run_url: Text,
        metrics: Option<Box<RawValue>>,
        /// The answer to a search in a row's server log.
        matches: OrOther<Vec<LogMatch>>,
        infx_baseline: Option<Header>,
    }
}

#[derive(Debug, Deserialize)]
struct LogMatch {
    #[serde(default)]
    before: String,
    r#match: String,
    #[serde(default)]
    after: String,
}

#[derive(Debug, Deserialize)]
struct Header {
    version: u32,
}

fn text(value: &Text) -> Option<String> {
    value.get()?.0.clone()
}

impl Dashboard {
    pub(super) fn is_row(&self) -> bool {
        self.metrics.is_some() && text(&self.hardware).is_some()
    }

    /// A load generator's own file has this key too.
    pub(super) fn date(&self) -> Option<String> {
        text(&self.date)
    }

    /// The records that are no rows.
    pub(super) fn side_record(&self) -> Result<Option<Content>, Malformed> {
        if let Some(&Header { version }) = self.infx_baseline.as_ref() {
            let is_known = version <= BASELINE_VERSION;
            return is_known.then_some(Some(Content::BaselineHeader)).ok_or(Malformed::NewerBaseline(version));
        }
        Ok(text(&self.id).zip(self.matches.get()).map(|(id, matches)| {
            // An excerpt may end in the middle of a value.
            let excerpts = matches.iter().map(|found| {
                let whole = found.after.rsplit_once([',', ' ', ')', '\n']).map_or("", |(whole, _)| whole);
                format!("{}{}{whole}", found.before, found.r#match)
            });
            Content::LogExcerpts(id, excerpts.collect())
        }))
    }
}

impl Record {
    /// Moves a row's labels and numbers to where a result has them, and reads it as one.
    pub(super) fn published(mut self, origin: &Origin) -> Result<Content, Malformed> {
        let row = std::mem::take(&mut self.dashboard);
        let json = row.metrics.as_ref().map_or("{}", |metrics| metrics.get());
        let metrics: Self =
            serde_json::from_str(json).map_err(|error| Malformed::Metrics(crate::input::json::describe(&error)))?;
        let published = Published {
            id: text(&row.id).unwrap_or_default(),
            date: row.date().unwrap_or_default().chars().take("YYYY-MM-DD".len()).collect(),
            run_url: text(&row.run_url).unwrap_or_default(),
        };
        self.labels.complete_published(text(&row.hardware), text(&row.spec_method));
        let mut point = self.labels.point()?;
        if self.eval_row.is_present() {
            point.curve = point.curve.as_published_eval();
            let mut scores = metrics.eval_row.of_task(self.eval_row).scores(point, origin)?;
            scores.iter_mut().for_each(|score| score.published = Some(published.clone().into()));
            return Ok(Content::Scores(scores));
        }
        self.processed = metrics.processed;
        if text(&row.benchmark_type).is_some_and(|kind| kind.starts_with("agentic")) {
            point.curve.workload =
                Workload::agentic(text(&row.offload_mode).filter(|mode| mode != "off").as_deref(), None);
            self.processed.take_itl_as_tpot();
        }
        point.curve = point.curve.as_published();
        let mut run = self.measurement_at(point, origin)?;
        // The row's `model` is a prefix, and does not name the weights.
        (run.checkpoint, run.published) = (String::new(), Some(published.into()));
        Ok(Content::Benchmark(run.into()))
    }
}
