//! Schedulers: the arguments of `salloc` and `srun`, and the nodes to keep off.

use jiff::civil::Date;
use serde::Serialize;

use super::PlanError;
use super::planner::Planner;
use crate::profile::merge::Origin;
use crate::profile::model::{self, SchedulerKind, items};
use crate::profile::values::Span;
use crate::text::{Deferred, Text, argv, text};

const DEFAULT_QUEUE_TIMEOUT: Span = Span(std::time::Duration::from_secs(6 * 3600));
const DEFAULT_RETRIES: u32 = 2;
const OWN_JOB_MINUTES: u32 = 180;
/// Begins the comment of each job that we submit, which ends in the run's id.
pub(crate) const COMMENT: &str = "infx-run=";

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Exclusion {
    pub(crate) nodes: Vec<String>,
    pub(crate) reason: String,
    pub(crate) until: Option<Date>,
    pub(crate) origin: Origin,
}

#[derive(Clone, Debug)]
pub(crate) enum Scheduler {
    Local { time: Option<Span> },
    Slurm(Box<Slurm>),
}

#[derive(Clone, Debug)]
pub(crate) struct Slurm {
    pub(crate) partition: Option<String>,
    pub(crate) account: Option<String>,
    pub(crate) qos: Option<String>,
    pub(crate) job_name: String,
    pub(crate) time: Option<Span>,
    pub(crate) exclusive: bool,
    pub(crate) queue_timeout: Span,
    pub(crate) retries: u32,
    /// What only the benchmark's own allocation asks for.
    resources: Vec<Text>,
    step_options: Vec<Text>,
    own_job_options: Vec<Text>,
}

impl Scheduler {
    pub(crate) fn slurm(&self) -> Option<&Slurm> {
        if let Self::Slurm(slurm) = self { Some(slurm) } else { None }
    }
}

impl Slurm {
    /// The time limit in whole minutes, which every Slurm command reads alike.
    pub(crate) fn minutes(&self) -> Option<u64> {
        self.time.map(|time| time.0.as_secs().div_ceil(60).max(1))
    }

    /// What Slurm needs to accept any job of this fleet.
    pub(crate) fn accounting(&self) -> Vec<String> {
        let named = [("partition", &self.partition), ("account", &self.account), ("qos", &self.qos)];
        named.into_iter().filter_map(|(name, value)| Some(format!("--{name}={}", value.as_ref()?))).collect()
    }

    /// What every submission says. The comment lets `cleanup` find a job whose id was never printed.
    fn submission(&self, nodes: usize, excluding: bool) -> Vec<Text> {
        let mut options = argv![format!("--job-name={}", self.job_name), text!["--comment=", COMMENT, Deferred::RunId]];
        options.extend(self.accounting().into_iter().map(Text::from));
        options.push(format!("--nodes={nodes}").into());
        options.extend(excluding.then(|| text!["--exclude=", Deferred::ExcludedNodes]));
        options
    }

    pub(crate) fn allocation(&self, nodes: usize, excluding: bool) -> Vec<Text> {
        let mut line = [argv!["salloc", "--no-shell"], self.submission(nodes, excluding)].concat();
        line.extend(self.minutes().map(|minutes| format!("--time={minutes}").into()));
        line.extend(self.exclusive.then(|| "--exclusive".into()));
        line.extend_from_slice(&self.resources);
        line
    }

    /// A small allocation for an import or a look for the model, which holds no GPU.
    pub(crate) fn own_job(&self, excluding: bool) -> Vec<Text> {
        let time = argv![format!("--time={OWN_JOB_MINUTES}")];
        [argv!["salloc", "--no-shell"], self.submission(1, excluding), time, self.own_job_options.clone()].concat()
    }

    pub(crate) fn step(&self, node: usize) -> Vec<Text> {
        let name = argv![format!("--job-name={}", self.job_name)];
        [step_in(Deferred::JobId.into(), Deferred::Node(node).into()), name, self.step_options.clone()].concat()
    }
}

/// `srun` for one task on one node of a job, beside whatever else runs there.
///
/// Variables travel in srun's own environment, since `--export` would cut a value at its first comma.
pub(crate) fn step_in(job: Text, node: Text) -> Vec<Text> {
    argv![
        "srun",
        text!["--jobid=", job],
        "--overlap",
        "--nodes=1",
        "--ntasks=1",
        text!["--nodelist=", node],
        "--export=ALL"
    ]
}

impl Planner<'_> {
    /// The scheduler. `allocates` is false if the driver submits its own job, to which `gres` and `args` do not apply.
    pub(crate) fn scheduler(&self, allocates: bool) -> Result<Scheduler, PlanError> {
        match &self.settings.scheduler {
            Some(section) if section.kind == Some(SchedulerKind::Slurm) => {
                Ok(Scheduler::Slurm(Box::new(self.slurm(section, allocates)?)))
            }
            section => Ok(Scheduler::Local { time: section.as_ref().and_then(|section| section.time) }),
        }
    }

    fn slurm(&self, section: &model::Scheduler, allocates: bool) -> Result<Slurm, PlanError> {
        let (mut resources, mut step_options) = (Vec::new(), Vec::new());
        if allocates {
            resources.extend(self.optional(&section.gres)?.map(|gres| text!["--gres=", gres]));
            resources.extend(self.optional(&section.nodelist)?.map(|nodes| text!["--nodelist=", nodes]));
            resources.extend(self.expand_given(&section.args)?);
            step_options = self.expand_given(&section.step_args)?;
        }
        let runner = self.job.given("RUNNER_NAME").unwrap_or(self.profile.name());
        Ok(Slurm {
            partition: self.optional(&section.partition)?,
            account: self.optional(&section.account)?,
            qos: self.optional(&section.qos)?,
            job_name: self.optional(&section.job_name)?.unwrap_or_else(|| runner.to_owned()),
            time: section.time,
            exclusive: self.exclusive.or(section.exclusive).unwrap_or(false),
            queue_timeout: section.queue_timeout.unwrap_or(DEFAULT_QUEUE_TIMEOUT),
            retries: section.retries.unwrap_or(DEFAULT_RETRIES),
            resources,
            step_options,
            own_job_options: self.cache().map_or(Ok(Vec::new()), |cache| self.expand_given(&cache.args))?,
        })
    }

    /// The exclusions in force. One that has expired leaves a warning.
    pub(super) fn exclusions(&mut self) -> Vec<Exclusion> {
        let mut exclusions = Vec::new();
        for (entry, written) in items(&self.settings.exclude).iter().zip(self.merged.exclusions()) {
            let (nodes, until, origin) = (entry.nodes.0.clone(), entry.until.map(|day| day.0), written.origin());
            let reference = entry.reference.as_deref().map(|reference| format!(" ({reference})")).unwrap_or_default();
            match until.filter(|until| *until < self.host.today) {
                Some(day) => {
                    self.warnings.push(format!("{origin}: the exclusion of {} ended on {day}", nodes.join(",")))
                }
                None => exclusions.push(Exclusion { nodes, reason: entry.reason.clone() + &reference, until, origin }),
            }
        }
        exclusions
    }
}
