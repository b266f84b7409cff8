//! The flags that say which job: a matrix row, or else the environment.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use infx_launch::job::{Dispatch, Job, Lane};
use infx_matrix::Row;
use infx_source::suggest::counted;
use infx_tools::input;

const RUNNER_NAME: &str = "RUNNER_NAME";

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Job")]
pub(crate) struct JobArgs {
    /// A matrix row as JSON, or - for standard input [default: the job in the environment]
    #[arg(long, value_name = "FILE")]
    row: Option<PathBuf>,
    /// Which row to take, from 0, if the file holds several
    #[arg(long, value_name = "N", requires = "row")]
    index: Option<usize>,
    /// The CI runner that took the job; its name up to the first _ is the fleet [default: $RUNNER_NAME]
    #[arg(long, value_name = "NAME")]
    runner_name: Option<String>,
    /// The part of the sweep that the row runs in [default: eval for an eval-only row, else throughput]
    #[arg(long, value_enum, requires = "row")]
    lane: Option<LaneName>,
    /// Fail result processing if the power telemetry is invalid
    #[arg(long, requires = "row")]
    require_power: bool,
    /// Run the short form of an agentic benchmark
    #[arg(long, requires = "row")]
    agentx_fast: bool,
    /// Ask only the first N of an eval's questions
    #[arg(long, value_name = "N", requires = "row")]
    eval_limit: Option<String>,
    /// How SWE-bench generates its patches
    #[arg(long, value_name = "MODE", requires = "row")]
    swebench_gen_mode: Option<String>,
    /// The commit that must have collected multi-node power telemetry
    #[arg(long, value_name = "SHA", requires = "row")]
    power_producer_sha: Option<String>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum LaneName {
    Throughput,
    Canary,
    Eval,
}

impl JobArgs {
    pub(crate) fn job(&self) -> anyhow::Result<Job> {
        self.job_on(None)
    }

    /// The job. A row for which no runner is named goes to the first one of `fleet`.
    pub(crate) fn job_on(&self, fleet: Option<&str>) -> anyhow::Result<Job> {
        let Some(file) = &self.row else {
            let inherited =
                std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
            let stated = self.runner_name.clone().map(|name| (RUNNER_NAME.to_owned(), name));
            return Ok(Job::from_environment(inherited.chain(stated))?);
        };
        let runner_name = self.runner_name.clone().or(std::env::var(RUNNER_NAME).ok()).filter(|name| !name.is_empty());
        let runner_name = runner_name.or(fleet.map(|fleet| format!("{fleet}_0")));
        let runner_name = runner_name.context("a row needs the runner that takes it: pass --runner-name NAME")?;
        let row = read_row(file, self.index)?;
        Job::from_row(&row, &runner_name, &self.dispatch()).with_context(|| format!("in {}", file.display()))
    }

    fn dispatch(&self) -> Dispatch {
        let mut dispatch = Dispatch::default();
        dispatch.lane = self.lane.map(|lane| match lane {
            LaneName::Throughput => Lane::Throughput,
            LaneName::Canary => Lane::Canary,
            LaneName::Eval => Lane::Eval,
        });
        dispatch.require_power = self.require_power;
        dispatch.agentx_fast = self.agentx_fast;
        dispatch.eval_limit = self.eval_limit.clone().unwrap_or_default();
        dispatch.swebench_gen_mode = self.swebench_gen_mode.clone().unwrap_or_default();
        dispatch.power_producer_sha = self.power_producer_sha.clone().unwrap_or_default();
        dispatch
    }
}

/// The rows in a file that holds one row, a matrix or a sweep's plan.
pub(crate) fn read_rows(file: &Path) -> anyhow::Result<Vec<Row>> {
    let source = input::source(file)?;
    let top = infx_source::json::read::<serde_json::Map<_, _>>(&source);
    let is_one_row = top.is_ok_and(|top| !top.contains_key("single_node") && !top.contains_key("multi_node"));
    Ok(if is_one_row { vec![infx_source::json::read(&source)?] } else { infx_matrix::read_rows(&source)? })
}

/// The row at `index` of such a file, or its only one.
pub(crate) fn read_row(file: &Path, index: Option<usize>) -> anyhow::Result<Row> {
    let mut rows = read_rows(file)?;
    let held = format!("{} holds {}", file.display(), counted(rows.len(), "row"));
    match (index, rows.len()) {
        (None, 1) => Ok(rows.swap_remove(0)),
        (Some(index), count) if index < count => Ok(rows.swap_remove(index)),
        (_, 0) => bail!("{held}"),
        (_, count) => bail!("{held}: choose one with --index, from 0 to {}", count - 1),
    }
}
