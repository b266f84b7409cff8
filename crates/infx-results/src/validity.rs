//! The one judgement of a result: valid, doubtful or failed, with reasons.
//!
//! [`Measurement::assess`](crate::Measurement::assess) and [`EvalScore::assess`](crate::EvalScore::assess) hold one
//! result to its label and to itself. [`Asked`] holds all of a job's results to what the job was to measure.
//!
//! ```
//! use infx_results::validity::{Asked, Validity};
//!
//! let file = tempfile::NamedTempFile::new()?;
//! std::fs::write(&file, r#"{"max_concurrency": 4, "num_prompts": 80, "completed": 8, "output_throughput": 900}"#)?;
//!
//! let mut asked = Asked::default();
//! asked.concs = vec![4];
//! let assessment = asked.assess_files(&[file.path().to_owned()]);
//! assert_eq!(assessment.validity(), Validity::Failed);
//! assert_eq!(assessment.to_string(), "completed only 8 of 80 requests");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::path::PathBuf;

use infx_matrix::Row;
use infx_source::Severity;

use crate::evidence::Label;
pub use crate::evidence::{Assessment, Reason, Validity};
use crate::point::Point;
use crate::results::{ClientRun, Expect, Reader, Results};

/// What a job was to measure. By default, nothing in particular.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Asked {
    /// The concurrencies to benchmark. If there are none, any will do, and no benchmark is owed.
    pub concs: Vec<u32>,
    /// The input and output lengths, for a client's own file. A processed result has its own label.
    pub lengths: Option<(u32, u32)>,
    /// Whether an eval is owed.
    pub eval: bool,
    /// The concurrencies to evaluate at. If there are none, any will do.
    pub eval_concs: Vec<u32>,
    /// How many samples the eval is limited to.
    pub eval_limit: Option<u32>,
    /// The share of requests that may fail. By default the run's own, else 5%, or 10% for an agentic run.
    pub max_failure_rate: Option<f64>,
}

impl Asked {
    /// What a row of a matrix asks for.
    pub fn of(row: &Row) -> Self {
        let concs = |points: Vec<Point>| Vec::from_iter(points.iter().map(|point| point.conc));
        let eval_concs = concs(Point::evaluated_by(row));
        Self {
            concs: concs(Point::benchmarked_by(row)),
            lengths: row.deployment.lengths().map(|lengths| (lengths.isl, lengths.osl)),
            eval: !eval_concs.is_empty(),
            eval_concs,
            ..Self::default()
        }
    }

    /// Judges the files that a job left: any client's own output, processed and agentic results, AIPerf's summary,
    /// and lm-eval's files. One that cannot be read fails the job.
    pub fn assess_files(&self, files: &[PathBuf]) -> Assessment {
        let mut reader = Reader::default();
        for file in files {
            if let Err(error) = reader.file(file, Expect::JobOutput) {
                reader.results.damage.extend(error.into_findings(file));
            }
        }
        self.assess_with(&reader.results, &Vec::from_iter(reader.unprocessed.iter().map(|(_, run)| run)))
    }

    /// Judges a job's processed results and eval scores.
    pub fn assess(&self, results: &Results) -> Assessment {
        self.assess_with(results, &[])
    }

    fn assess_with(&self, results: &Results, unprocessed: &[&ClientRun]) -> Assessment {
        let errors = results.damage().iter().filter(|found| found.severity == Severity::Error);
        let mut reasons =
            Vec::from_iter(errors.map(|found| Reason::Unreadable(format!("{}: {}", found.location, found.message))));
        if reasons.is_empty() {
            let raw = unprocessed.iter().filter(|run| !run.is_summary).map(|run| run.conc);
            let ran = Vec::from_iter(results.measurements().iter().map(|run| Some(run.point.conc)).chain(raw));
            let unasked = ran.iter().flatten().filter(|conc| !self.concs.is_empty() && !self.concs.contains(conc));
            reasons.extend(unasked.copied().map(Reason::WrongConcurrency));
            reasons.extend(missing(&self.concs, &ran).map(Reason::MissingConcurrency));
            reasons.extend(self.missing_evals(results));
        }
        let label = Label { lengths: self.lengths, max_failure_rate: self.max_failure_rate, ..Label::default() };
        reasons.extend(unprocessed.iter().flat_map(|run| run.assess(label)));
        reasons.extend(results.measurements().iter().flat_map(|run| run.assess_allowing(self.max_failure_rate)));
        reasons.extend(results.evals().iter().flat_map(|eval| eval.assess()).map(|reason| self.hold_to_limit(reason)));
        reasons.into_iter().collect()
    }

    fn missing_evals(&self, results: &Results) -> Vec<Reason> {
        if results.evals().is_empty() {
            return Vec::from_iter(self.eval.then_some(Reason::MissingEval(None)));
        }
        // An eval with no metadata has concurrency 0.
        let files = results.evals().chunk_by(|a, b| a.origin == b.origin);
        let ran = Vec::from_iter(files.map(|scores| Some(scores[0].point.conc).filter(|&conc| conc > 0)));
        missing(&self.eval_concs, &ran).map(|conc| Reason::MissingEval(Some(conc))).collect()
    }

    fn hold_to_limit(&self, reason: Reason) -> Reason {
        match (&reason, self.eval_limit.map(u64::from)) {
            (&Reason::EvalSlice { scored, .. }, Some(asked)) if scored < asked => {
                Reason::TooFewSamples { scored, asked }
            }
            _ => reason,
        }
    }
}

/// The concurrencies without a result, unless the results that state none could be theirs.
fn missing(wanted: &[u32], ran: &[Option<u32>]) -> impl Iterator<Item = u32> + use<> {
    let missing = Vec::from_iter(wanted.iter().copied().filter(|&conc| !ran.contains(&Some(conc))));
    let is_short = missing.len() > ran.iter().filter(|conc| conc.is_none()).count();
    missing.into_iter().filter(move |_| is_short)
}
