//! A diff as Markdown, for a pull request.

use std::fmt::{self, Write};

use infx_source::escape::{self, code};

use super::{Diff, RunnerDiff};

impl Diff {
    /// A table of runners, then a table for each key. Text from the configs cannot become markup.
    pub fn markdown(&self) -> impl fmt::Display + '_ {
        fmt::from_fn(|out| if self.is_empty() { writeln!(out, "{}", Self::NO_DIFFERENCE) } else { tables(out, self) })
    }
}

fn tables(out: &mut impl Write, diff: &Diff) -> fmt::Result {
    header(out, &RunnerDiff::HEADER)?;
    diff.runners.iter().try_for_each(|runner| row(out, &runner.cells(code)))?;
    for key in &diff.keys {
        writeln!(out, "\n**{}**: {}\n", escape::markdown(&key.key), escape::markdown(&key.summary()))?;
        header(out, &["Points", "Deployment", "Concurrency", "Fields"])?;
        for alike in key.alike() {
            let fields = alike[0].change.fields().iter().map(|change| {
                let [from, to] = change.spelt().map(|value| value.map_or("none".into(), |value| code(&value)));
                format!("{}: {from} → {to}", code(&change.field))
            });
            let mut fields = fields.collect::<Vec<_>>().join("<br>");
            for points in alike {
                let next = if fields.is_empty() { "" } else { "as above" };
                let cell = std::mem::replace(&mut fields, next.into());
                row(
                    out,
                    &[
                        points.change.name().into(),
                        escape::markdown(&points.deployment.to_string()),
                        points.conc.to_string(),
                        cell,
                    ],
                )?;
            }
        }
    }
    Ok(())
}

fn header(out: &mut impl Write, names: &[&str]) -> fmt::Result {
    writeln!(out, "| {} |\n|{}", names.join(" | "), "---|".repeat(names.len()))
}

fn row(out: &mut impl Write, cells: &[String]) -> fmt::Result {
    writeln!(out, "| {} |", cells.join(" | "))
}
