//! Findings as text, one module for each format.

mod github;
mod human;
mod json;
mod sarif;

pub use sarif::{RuleHelp, sarif};

use crate::Diagnostic;

/// A way to print findings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Source lines with the mistake underlined.
    Human,
    /// [`Human`](Self::Human), with ANSI colours.
    Coloured,
    /// GitHub Actions workflow commands, which annotate a pull request.
    Github,
    /// An array of `{rule, severity, message, file, line, column, help?, related?}`.
    Json,
    /// SARIF 2.1.0, for code scanning.
    Sarif,
}

impl Format {
    /// The findings in this format. Every line ends in a newline.
    pub fn render(self, findings: &[Diagnostic]) -> String {
        match self {
            Self::Human => human::render(findings, annotate_snippets::Renderer::plain()),
            Self::Coloured => human::render(findings, annotate_snippets::Renderer::styled()),
            Self::Github => findings.iter().map(github::command).collect(),
            Self::Json => format!("{:#}\n", serde_json::json!(findings)),
            Self::Sarif => sarif(findings, |_| None),
        }
    }
}
