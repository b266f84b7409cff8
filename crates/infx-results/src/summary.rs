//! A pull request's body: what changed, what it measured, and how far that can be believed.
//!
//! ```
//! use infx_results::compare::{Comparison, Noise};
//! use infx_results::summary::Summary;
//! use infx_results::{Curve, Measurement, Results, Workload};
//!
//! let point = Curve::new("owl", "h200", Workload::fixed(8192, 1024)).at(4);
//! let [old, new] = [224.8, 392.2].map(|throughput| Results::from_iter([Measurement::new(point.clone(), throughput)]));
//! let comparison = Comparison::new(&old, &new, Noise::default());
//!
//! let body = Summary::new(&comparison).with_title("Refresh the image").to_markdown();
//! assert!(body.starts_with("## Refresh the image\n\n**Passed") && body.contains("+74.5%"));
//! ```

use infx_matrix::diff::Diff;

use crate::compare::markdown::{LONGEST_COMMENT, bullets, fitting, tables};
use crate::compare::{Comparison, Remark, Side, Topic};
use crate::text::{append, markdown};

/// The most bytes of one list, of the matrix diff and of the evals. The points get what is left of a comment.
const LONGEST_LIST: usize = 4_000;
const LONGEST_DIFF: usize = 10_000;
const LONGEST_EVALS: usize = 8_000;

/// What goes into the body.
#[derive(Debug)]
pub struct Summary<'a> {
    comparison: &'a Comparison<'a>,
    title: String,
    diff: Option<&'a Diff>,
    limitations: Vec<String>,
}

impl<'a> Summary<'a> {
    /// The summary of a comparison, which need not have a baseline.
    pub fn new(comparison: &'a Comparison<'a>) -> Self {
        Self { comparison, title: "Benchmark summary".to_owned(), diff: None, limitations: Vec::new() }
    }

    /// Sets the heading.
    #[must_use]
    pub fn with_title(self, title: impl Into<String>) -> Self {
        Self { title: title.into(), ..self }
    }

    /// Adds what the pull request does to the matrix.
    #[must_use]
    pub fn with_diff(self, diff: &'a Diff) -> Self {
        Self { diff: Some(diff), ..self }
    }

    /// Adds a limitation that the results cannot show.
    #[must_use]
    pub fn with_limitation(mut self, text: impl Into<String>) -> Self {
        self.limitations.push(text.into());
        self
    }

    /// GitHub's Markdown, short enough for a comment. What failed comes first.
    pub fn to_markdown(&self) -> String {
        let (comparison, remarks) = (self.comparison, self.comparison.remarks_by_topic());
        let on = |topic: Topic| remarks.iter().filter(move |remark| remark.topic == topic).map(Remark::to_string);
        let conclusion = comparison.conclusion().map(|text| format!("**{}** ", markdown(&text))).unwrap_or_default();
        let title = markdown(&shortened(&self.title));
        let mut head = format!("## {title}\n\n{conclusion}{}\n\n", markdown(&comparison.counts()));
        head.push_str(&bullets(on(Topic::Gain), LONGEST_LIST));
        list(&mut head, "Failed jobs and lost results", on(Topic::Failure));
        list(&mut head, "Regressions", on(Topic::Regression));
        let keys = self.diff.iter().flat_map(|diff| &diff.keys).map(|key| format!("{}: {}.", key.key, key.summary()));
        list(&mut head, "What changed", on(Topic::Change).chain(keys));
        section(&mut head, "Matrix diff", &self.diff.map(matrix_diff).unwrap_or_default());
        section(
            &mut head,
            "Baseline",
            &(bullets(on(Topic::Caveat(Side::Baseline)), LONGEST_LIST) + &self.baseline_sources()),
        );

        let mut tail = String::new();
        let evals = bullets(on(Topic::Evals), LONGEST_LIST) + &tables(comparison.eval_sections(), LONGEST_EVALS);
        section(&mut tail, "Evals", &evals);
        let known = on(Topic::Caveat(Side::New)).chain(self.limitations.iter().map(|text| shortened(text)));
        list(&mut tail, "Limitations", known.chain(self.gaps()).chain(on(Topic::Coverage)));

        let room = LONGEST_COMMENT.saturating_sub(head.len() + tail.len());
        let sections = comparison.failure_section().into_iter().chain(comparison.curve_sections());
        section(&mut head, "Points", &tables(sections.chain(comparison.unpaired_sections()), room));
        head + &tail
    }

    /// The address of one run on GitHub is left a link. Everything else is text.
    fn baseline_sources(&self) -> String {
        let is_link = |text: &str| {
            let path = text.strip_prefix("https://github.com/").filter(|path| path.len() < LONGEST_LIST / 8);
            path.is_some_and(|path| path.chars().all(|c| c.is_ascii_alphanumeric() || "/-_.".contains(c)))
        };
        let known = self.comparison.sources(Side::Baseline).into_iter().filter(|(_, fact)| !fact.is_empty());
        let lines = known.filter(|_| self.comparison.has_baseline).map(|(name, fact)| match name {
            "Run" if is_link(&fact) => format!("- {name}: <{fact}>\n"),
            _ => format!("- {name}: {}\n", markdown(&shortened(&fact))),
        });
        fitting(lines, LONGEST_LIST).0
    }

    /// What the evidence does not cover.
    fn gaps(&self) -> impl Iterator<Item = String> {
        let comparison = self.comparison;
        let points = comparison.points();
        let is_unconfirmed = |side| {
            let is_unconfirmed =
                |run: &&crate::Measurement| run.point.curve.is_speculative() && !run.evidence.shows_speculation();
            points.iter().flat_map(|point| point.runs(side)).any(is_unconfirmed)
        };
        let ran_once = points.iter().any(|point| point.runs(Side::New).len() == 1);
        let gaps = [
            (!comparison.has_baseline, "There is no baseline, so nothing was compared."),
            (
                is_unconfirmed(Side::Baseline),
                "No log or metric confirms that the baseline speculated, as its label says.",
            ),
            (is_unconfirmed(Side::New), "No log or metric confirms that the new run speculated, as its label says."),
            (comparison.evals().iter().all(|eval| eval.new.is_none()), "No eval ran, so accuracy is not checked."),
            (ran_once, "Points ran once. The noise bands are assumed, and a smaller change cannot be told from noise."),
        ];
        gaps.into_iter().filter(|(applies, _)| *applies).map(|(_, text)| text.to_owned())
    }
}

fn shortened(text: &str) -> String {
    text.chars().take(LONGEST_LIST / 8).collect()
}

fn matrix_diff(diff: &Diff) -> String {
    let (shown, is_whole) = fitting(diff.markdown().to_string().split_inclusive('\n'), LONGEST_DIFF);
    if is_whole { shown } else { shown + "\nThe rest of the diff does not fit in a comment.\n" }
}

fn list(out: &mut String, heading: &str, lines: impl Iterator<Item = String>) {
    section(out, heading, &bullets(lines, LONGEST_LIST));
}

fn section(out: &mut String, heading: &str, body: &str) {
    if !body.is_empty() {
        append!(out, "\n### {heading}\n\n{}", body.trim_start());
    }
}
