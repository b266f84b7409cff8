//! The `--format` flag of commands whose result is a list of findings.

use std::io;

use anstream::{AutoStream, ColorChoice};
use infx_check::{Registry, RuleText};
use infx_source::{Findings, Format, sarif};

use crate::root::for_github;
use crate::{Outcome, output};

/// How to print findings.
#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub struct FormatArgs {
    /// How to print findings [default: github under GitHub Actions, else human]
    #[arg(long, value_enum)]
    format: Option<Choice>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Choice {
    Human,
    Github,
    Json,
    Sarif,
}

impl FormatArgs {
    /// Prints the findings, then `checked: 2 errors, 1 warning` on stderr. Only an error fails.
    ///
    /// The formats for programs go to stdout, and the one for people to stderr.
    pub fn report(self, findings: &Findings, checked: &str) -> anyhow::Result<Outcome> {
        match self.format.unwrap_or(if under_github_actions() { Choice::Github } else { Choice::Human }) {
            Choice::Human => print_for_people(findings),
            Choice::Github => output::print(Format::Github.render(&for_github(findings)))?,
            Choice::Json => output::print(Format::Json.render(findings))?,
            Choice::Sarif => {
                let registry = registry();
                output::print(sarif(&for_github(findings), |name| registry.get(name).map(RuleText::help)))?;
            }
        }
        output::status(format_args!("{checked}: {}", findings.summary()));
        Ok(Outcome::failed_if(findings.has_errors()))
    }
}

/// The rules of every command in this build.
pub fn registry() -> Registry {
    let registry = Registry::default();
    #[cfg(feature = "results")]
    let registry = registry.with("infx-results", "Rules for results", infx_results::RULES);
    registry
}

/// Prints findings to stderr, for a command whose stdout holds another result.
pub fn show(findings: &Findings) {
    print_for_people(findings);
    if under_github_actions() && !findings.is_empty() {
        output::status(Format::Github.render(&for_github(findings)).trim_end());
    }
}

fn print_for_people(findings: &Findings) {
    let is_plain = AutoStream::choice(&io::stderr()) == ColorChoice::Never;
    let text = if is_plain { Format::Human } else { Format::Coloured }.render(findings);
    text.strip_suffix('\n').into_iter().for_each(output::status);
}

fn under_github_actions() -> bool {
    std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true")
}
