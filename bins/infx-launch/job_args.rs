//! The flags that say which job: a matrix row, or else the environment.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail};
use infx_launch::Host;
use infx_launch::job::{Dispatch, Job, JobError, Lane};
use infx_matrix::Row;
use infx_source::WorkTree;
use infx_source::suggest::counted;
use infx_tools::input;

use crate::fleet_args::host;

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
    /// The job. A row for which no runner is named goes to the first one of `fleet`.
    pub(crate) fn job_on(&self, fleet: Option<&str>, tree: &WorkTree) -> anyhow::Result<Job> {
        let Some(file) = &self.row else {
            let inherited =
                std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
            let stated = self.runner_name.clone().map(|name| (RUNNER_NAME.to_owned(), name));
            return Job::from_environment(inherited.chain(stated)).map_err(|error| match error {
                JobError::Missing(_) => anyhow!("{error}; export them, or pass --row FILE"),
                error => error.into(),
            });
        };
        let runner_name = self.runner_name.clone().or(std::env::var(RUNNER_NAME).ok()).filter(|name| !name.is_empty());
        let runner_name = runner_name.or(fleet.map(|fleet| format!("{fleet}_0")));
        let runner_name = runner_name.context("a row needs the runner that takes it: pass --runner-name NAME")?;
        let row = read_row(file, self.index, tree, &host())?;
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

/// The rows in a file that holds one row, a matrix, a sweep's plan or a nightly's legs.
pub(crate) fn read_rows(file: &Path, tree: &WorkTree, host: &Host) -> anyhow::Result<Vec<Row>> {
    Ok(infx_launch::sglang::read_rows(&input::source(file)?, tree, host)?)
}

/// The row at `index` of such a file, or its only one.
pub(crate) fn read_row(file: &Path, index: Option<usize>, tree: &WorkTree, host: &Host) -> anyhow::Result<Row> {
    let mut rows = read_rows(file, tree, host)?;
    let held = format!("{} holds {}", file.display(), counted(rows.len(), "row"));
    match (index, rows.len()) {
        (None, 1) => Ok(rows.swap_remove(0)),
        (Some(index), count) if index < count => Ok(rows.swap_remove(index)),
        (_, 0) => bail!("{held}"),
        (_, count) => bail!("{held}: choose one with --index, from 0 to {}", count - 1),
    }
}
