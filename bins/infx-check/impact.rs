//! `impact`: the keys and jobs that depend on something.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::bail;
use infx_check::{Impact, KeyImpact};
use infx_source::WorkTree;
use infx_source::suggest::counted;
use infx_tools::root::path_in;
use infx_tools::{Outcome, layout, output};

use crate::sides::SideArgs;

/// Show the config keys and jobs that a change, a file, an image or a runner affects
#[derive(clap::Args)]
#[command(after_help = "Examples:
  infx-check impact --base origin/main
  infx-check impact benchmarks/benchmark_lib.sh
  infx-check impact dsr1-fp8-mi325x-sglang-mtp")]
pub(crate) struct Args {
    /// Files or folders; also config keys, patterns of them, images, labels, fleets and runners
    #[arg(value_name = "PATH", required_unless_present = "base", conflicts_with = "base")]
    targets: Vec<String>,
    #[command(flatten)]
    sides: SideArgs,
    /// How to print the keys
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    /// A table, or for one key all that it runs on
    #[default]
    #[value(alias = "table")]
    Human,
    /// One key a line
    Keys,
    /// For a program
    Json,
}

impl Args {
    pub(crate) fn run(self, tree: WorkTree) -> anyhow::Result<Outcome> {
        let targets: Vec<String> = self.targets.iter().map(|typed| path_in(&tree, Path::new(typed))).collect();
        let sides = self.sides.open(&tree)?;
        let impact = match &sides.base {
            Some(base) => Impact::of_change(&**base, &*sides.head, self.sides.head.edition)?,
            None => Impact::of_targets(&*sides.head, &targets, self.sides.head.edition)?,
        };
        if let Some(unknown) = impact.unused.iter().find(|unused| !unused.exists) {
            let help = unknown.nearest.iter().map(|near| format!(": did you mean `{near}`?")).collect::<String>();
            bail!("`{}` is no file, config key, image, label, fleet or runner in use here{help}", unknown.target);
        }
        match (self.format, &impact.keys[..]) {
            (Format::Json, _) => output::print_json_pretty(&impact)?,
            (Format::Keys, keys) => keys.iter().try_for_each(|affected| output::print_line(&affected.key))?,
            (Format::Human, []) => {}
            (Format::Human, [only]) => output::print(details(only))?,
            (Format::Human, keys) => output::print_line(table(keys))?,
        }
        summarize(&impact);
        Ok(Outcome::Passed)
    }
}

fn details(affected: &KeyImpact) -> String {
    let scenarios: Vec<String> = affected.scenarios.iter().map(ToString::to_string).collect();
    let because: Vec<String> = affected.because.iter().filter(|cause| **cause != affected.key).cloned().collect();
    let elsewhere: Vec<String> = affected.recipes_elsewhere.iter().map(|it| format!("{it} (not here)")).collect();
    let fields: [(&str, &[String]); 8] = [
        ("because", &because),
        ("scenario", &scenarios),
        ("image", std::slice::from_ref(&affected.image)),
        ("runner", std::slice::from_ref(&affected.runner)),
        ("fleet", &affected.fleets),
        ("script", &affected.scripts),
        ("recipe", &affected.recipes),
        ("recipe", &elsewhere),
    ];
    let lines =
        fields.iter().flat_map(|(name, values)| values.iter().map(move |value| format!("  {name:8}  {value}\n")));
    format!("{}\n{}", affected.key, lines.collect::<String>())
}

/// Many keys share a cause, so each cause is a heading above its keys.
fn table(keys: &[KeyImpact]) -> String {
    let mut rows = vec![["  Key", "Runner", "Jobs", "GPUs"].map(String::from)];
    rows.extend(
        keys.iter().map(|it| [format!("  {}", it.key), it.runner.clone(), it.jobs.to_string(), it.gpus.to_string()]),
    );
    let mut lines = layout::columns(&rows);
    let mut by_cause = BTreeMap::<_, Vec<_>>::new();
    for (affected, line) in keys.iter().zip(lines.split_off(1)) {
        let causes = affected.because.iter().map(|cause| if *cause == affected.key { "named" } else { cause });
        by_cause.entry(Vec::from_iter(causes).join("; ")).or_default().push(line);
    }
    for (cause, keys) in by_cause {
        lines.push(layout::hang("Because: ", &cause, 4));
        lines.extend(keys);
    }
    lines.join("\n")
}

fn summarize(impact: &Impact) {
    impact.unused.iter().for_each(|unused| output::note(format_args!("no job depends on {}", unused.target)));
    impact.removed.iter().for_each(|key| output::note(format_args!("{key} is removed")));
    let jobs = impact.keys.iter().map(|affected| affected.jobs).sum();
    output::status(format_args!("affects {} and {}", counted(impact.keys.len(), "key"), counted(jobs, "job")));
}
