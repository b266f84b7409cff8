//! A matrix diff as a table, Markdown or JSON.

use std::fmt::{self, Write};

use infx_changelog::git::Head;
use infx_config::{Edition, LoadOptions, Repository};
use infx_matrix::diff::{self, Diff, Points, RunnerDiff};
use infx_source::escape::plain;
use infx_source::{Git, WorkTree};

use crate::layout::hang;
use crate::output;

/// What `head`, or else the work tree, has done to the matrix since its merge base with `base`.
pub fn since(tree: &WorkTree, base: &str, head: Option<&str>, edition: Option<Edition>) -> anyhow::Result<Diff> {
    let (git, head) = (Git::new(tree.root()), head.map_or(Head::WorkTree, Head::Revision));
    let (head_files, base_files) = (head.files(&git)?, head.base_files(&git, base)?);

    let options = LoadOptions::in_edition(edition);
    let head_rows = diff::rows(&Repository::load(&*head_files, &options)?, &*head_files)?;
    let (base_rows, broken) = diff::base_rows(&*base_files, &options)?;
    if let Some(first) = broken.first() {
        let (base, errors) = (base_files.place(), broken.summary());
        output::warning(format_args!(
            "the base, {base}, has {errors}, so some keys may count as new; the first is {first}"
        ));
    }

    Ok(Diff::between(&base_rows, &head_rows))
}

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
        writeln!(out, "{}", hang(&format!("{}: ", plain(&key.key)), &plain(&key.summary()), 6))?;
        let width = key.points.iter().map(|points| deployment(points).chars().count()).max().unwrap_or(0);
        for alike in key.alike() {
            for points in alike {
                let text = format!("{:7}  {:width$}  conc {}", points.change.name(), deployment(points), points.conc);
                writeln!(out, "{}", hang("  ", &text, 11))?;
            }
            for field in alike[0].change.fields() {
                writeln!(out, "{}", hang("    ", &plain(&field.to_string()), 6))?;
            }
        }
        writeln!(out)?;
    }
    let mut runners = output::table(RunnerDiff::HEADER);
    runners.add_rows(diff.runners.iter().map(|runner| runner.cells(|label| plain(label).into())));
    writeln!(out, "{}", runners.trim_fmt())
}
