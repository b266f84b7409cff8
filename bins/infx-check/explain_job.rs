//! `explain-job`: what a key's jobs serve, beside their labels.

use infx_check::ServedJob;
use infx_source::WorkTree;
use infx_tools::{Outcome, layout, output};

use crate::sides::HeadArgs;

/// Show what each job of a config key really serves, beside its labels, and the line that sets each value
#[derive(clap::Args)]
#[command(after_help = "Example:\n  infx-check explain-job dsr1-fp8-mi325x-sglang-mtp")]
pub(crate) struct Args {
    /// The config key
    key: String,
    #[command(flatten)]
    head: HeadArgs,
    /// How to print the jobs
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    /// A table for each way in which an arm is served
    #[default]
    Human,
    /// For a program
    Json,
}

impl Args {
    pub(crate) fn run(self, tree: &WorkTree) -> anyhow::Result<Outcome> {
        let jobs = infx_check::explain_job(&*self.head.open(tree)?, &self.key, self.head.edition)?;
        match self.format {
            Format::Json => output::print_json_pretty(&jobs)?,
            Format::Human => output::print_line(jobs.iter().map(describe).collect::<Vec<_>>().join("\n\n"))?,
        }
        Ok(Outcome::Passed)
    }
}

fn describe(job: &ServedJob) -> String {
    let conc: Vec<String> = job.conc.iter().map(u32::to_string).collect();
    let heading = layout::hang(&format!("{}, ", job.arm), &format!("at concurrency {}", conc.join(", ")), 2);
    let Some(file) = &job.file else {
        return format!("{heading}\nunknown: no script or recipe here starts its servers");
    };
    if job.values.is_empty() {
        return format!("{heading}\n{}", layout::hang("unknown: no server of a known engine is found in ", file, 2));
    }
    let named = table(job, str::to_owned);
    if layout::fits(&named) {
        return format!("{heading}\n{file}\n{named}");
    }
    // The job's own file stands above the table, so its name can go.
    let numbered = table(job, |place| {
        let line = place.strip_prefix(last_part(file)).and_then(|rest| rest.strip_prefix(':')?.split(':').next());
        line.map_or(place.to_owned(), |line| format!("line {line}"))
    });
    format!("{heading}\n{file}\n{numbered}")
}

fn last_part(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn table(job: &ServedJob, shorten: impl Fn(&str) -> String) -> String {
    let mut rows = vec![["Role", "Value", "Arm", "Runs", "Set at"].map(String::from)];
    rows.extend(job.values.iter().map(|it| {
        let set_at = it.set_at.as_deref().map(last_part).map(&shorten);
        let set_at =
            set_at.as_deref().unwrap_or(if it.value.is_some() && it.name != "engine" { "default" } else { "" });
        [it.role, it.name, it.label.as_deref().unwrap_or_default(), it.value.as_deref().unwrap_or("unknown"), set_at]
            .map(String::from)
    }));
    layout::columns(&rows).join("\n")
}
