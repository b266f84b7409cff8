//! A matrix diff as a table, Markdown or JSON.

use std::fmt::{self, Write};

use infx_matrix::diff::{Diff, Points, RunnerDiff};
use infx_source::escape::plain;

use crate::output;

/// How to print a matrix diff.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum DiffFormat {
    /// For a terminal
    #[default]
    #[value(alias = "human")]
    Table,
    /// For a pull request
    Markdown,
    /// For a program
    Json,
}

impl DiffFormat {
    /// Prints the diff to stdout.
    pub fn print(self, diff: &Diff) -> anyhow::Result<()> {
        match self {
            Self::Json => output::print_json_pretty(diff),
            Self::Table if diff.is_empty() => output::print_line(Diff::NO_DIFFERENCE),
            Self::Table => output::print(fmt::from_fn(|out| table(out, diff))),
            Self::Markdown => output::print(diff.markdown()),
        }
    }
}

fn table(out: &mut impl Write, diff: &Diff) -> fmt::Result {
    let deployment = |points: &Points| plain(&points.deployment.to_string()).into_owned();
    for key in &diff.keys {
        writeln!(out, "{}: {}", plain(&key.key), plain(&key.summary()))?;
        let width = key.points.iter().map(|points| deployment(points).chars().count()).max().unwrap_or(0);
        for alike in key.alike() {
            for points in alike {
                writeln!(out, "  {:7}  {:width$}  conc {}", points.change.name(), deployment(points), points.conc)?;
            }
            alike[0].change.fields().iter().try_for_each(|field| writeln!(out, "    {}", plain(&field.to_string())))?;
        }
        writeln!(out)?;
    }
    let mut runners = output::table(RunnerDiff::HEADER);
    runners.add_rows(diff.runners.iter().map(|runner| runner.cells(|label| plain(label).into())));
    writeln!(out, "{}", runners.trim_fmt())
}
