//! One self-contained HTML page of plots and tables, and the same plots as SVG files.
//!
//! ```
//! use infx_results::Results;
//! use infx_results::compare::Comparison;
//! use infx_results::report::Report;
//!
//! let file = tempfile::NamedTempFile::new()?;
//! std::fs::write(&file, r#"{"hw": "h200", "model": "owl", "conc": 8, "tput_per_gpu": 594, "median_tpot": 0.014}"#)?;
//! let results = Results::read(file.path())?;
//!
//! let comparison = Comparison::alone(&results);
//! assert!(Report::new(&comparison).to_html("Nightly").contains("Pareto frontier"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod axis;
mod page;
mod panel;
mod svg;

use std::collections::HashSet;
use std::fmt;

use self::panel::Panel;
use crate::compare::Comparison;

const LONGEST_STEM: usize = 100;

/// The plots of a comparison. For results with no baseline, see [`Comparison::alone`].
pub struct Report<'a> {
    comparison: &'a Comparison<'a>,
    panels: Vec<Panel>,
    answer: Option<Answer>,
    server: String,
}

/// The caller's own verdict. Its first sentence is the heading.
struct Answer {
    passed: bool,
    sentences: Vec<String>,
}

/// One plot as a file of its own.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SvgFile {
    /// A distinct name with no folder in it, such as `dsr1-8k1k-frontier.svg`.
    pub name: String,
    /// The document.
    pub content: String,
}

impl<'a> Report<'a> {
    /// Plots each model and workload.
    pub fn new(comparison: &'a Comparison<'a>) -> Self {
        Self { comparison, panels: panel::panels(comparison), answer: None, server: String::new() }
    }

    /// Leads with the answer to a question of the caller's own, such as how much load a server takes. The first sentence
    /// is the heading. What failed in the results is still shown, and is never shown as a pass.
    #[must_use]
    pub fn with_answer(self, passed: bool, sentences: Vec<String>) -> Self {
        Self { answer: Some(Answer { passed, sentences }), ..self }
    }

    /// Names the server that was measured, among the sources of the new results.
    #[must_use]
    pub fn with_server(self, server: impl Into<String>) -> Self {
        Self { server: server.into(), ..self }
    }

    /// The whole page. It needs no other file and no network.
    pub fn to_html(&self, title: &str) -> String {
        page::render(title, self)
    }

    /// Every plot, with its title and legend.
    pub fn to_svg_files(&self) -> Vec<SvgFile> {
        let mut taken = HashSet::new();
        let mut files = Vec::new();
        for panel in &self.panels {
            let plain = file_stem(&panel.title);
            let mut candidates = std::iter::once(plain.clone()).chain((2..).map(|copy| format!("{plain}-{copy}")));
            let stem = candidates.find(|stem| taken.insert(stem.clone())).unwrap_or_default();
            let file = |plot: &panel::Plot| SvgFile {
                name: format!("{stem}-{}.svg", plot.name),
                content: svg::standalone(panel, plot),
            };
            files.extend(panel.plots.iter().map(file));
        }
        files
    }
}

impl fmt::Debug for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.panels.iter().map(|panel| &panel.title)).finish()
    }
}

fn file_stem(title: &str) -> String {
    let words = title.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_lowercase().chars().take(LONGEST_STEM).collect()
}
