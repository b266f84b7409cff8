//! A matrix diff as a table, Markdown or JSON.

use std::fmt::{self, Write};

use infx_config::{Edition, LoadOptions, Repository, project};
use infx_matrix::diff::{self, Diff, Points, RunnerDiff};
use infx_source::escape::plain;
use infx_source::{Files, Git, WorkTree};

use crate::output;

/// What `head`, or else the work tree, has done to the matrix since its merge base with `base`.
pub fn since(tree: &WorkTree, base: &str, head: Option<&str>, edition: Option<Edition>) -> anyhow::Result<Diff> {
    let git = Git::new(tree.root());
    let head = head.map(|name| git.commit(name)).transpose()?;
    let head_tree = head.as_ref().map(|commit| project::at_revision(&git, commit)).transpose()?;
    let head_files: &dyn Files = head_tree.as_ref().map_or(tree, |revision| revision);
    let heads = head.map_or_else(|| git.work_tree_parents(), |commit| Ok(vec![commit]))?;
    let base = git.merge_base(&git.commit(base)?, &heads)?;

    let options = LoadOptions::in_edition(edition);
    let head_rows = diff::rows(&Repository::load(head_files, &options)?, head_files)?;
    let (base_rows, broken) = diff::base_rows(&project::at_revision(&git, &base)?, &options)?;
    if let Some(first) = broken.first() {
        let (base, errors) = (base.short(), broken.summary());
        output::warning(format_args!(
            "the base {base} has {errors}, so some keys may count as new; the first is {first}"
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
