//! The `submit` driver: a wrapper script submits the batch job and prints its id, or runs the whole job itself.

use super::script;
use crate::plan::PlanError;
use crate::plan::driver::Outline;
use crate::plan::planner::Planner;
use crate::plan::step::{Place, Step};
use crate::profile::driver::DriverSection;
#[cfg(feature = "run")]
use crate::run::{Driver, Fault, Session};
use crate::text::{Deferred, Text};

/// The variable by which InferenceX's wrappers learn which nodes to avoid.
const EXCLUDE: &str = "SLURM_EXCLUDE_NODES";

#[derive(Debug)]
pub(crate) struct SubmitDriver {
    step: Step,
    /// The batch job's output files. There are none if the wrapper runs in the foreground.
    logs: Vec<Text>,
}

pub(crate) fn plan(planner: &mut Planner<'_>, section: &DriverSection) -> Result<(Outline, SubmitDriver), PlanError> {
    let scheduler = planner.scheduler(false)?;
    let Some(slurm) = scheduler.slurm() else {
        return Err(planner.refuse(&["driver", "kind"], "a `submit` driver needs `scheduler.kind: slurm`"));
    };
    let usual = Vec::from_iter(planner.job.script_name(planner.hardware_name()).wrapper());
    let candidates = script::candidates(planner, section, usual)?;
    let (script, argv) = script::command(planner, section, candidates)?;
    planner.warnings.extend(script.as_deref().and_then(|script| script::line_end_warning(planner, script)));
    let logs: Vec<_> =
        section.log.iter().chain(&section.error_log).map(|log| planner.expand(log)).collect::<Result<_, _>>()?;

    // sbatch reads these, though the wrapper's own flags beat them. A requeued job would start again unseen.
    let options = [
        ("SBATCH_JOB_NAME", Some(slurm.job_name.clone())),
        ("SBATCH_PARTITION", slurm.partition.clone()),
        ("SBATCH_ACCOUNT", slurm.account.clone()),
        ("SBATCH_QOS", slurm.qos.clone()),
        ("SBATCH_TIMELIMIT", slurm.minutes().map(|minutes| minutes.to_string())),
        ("SBATCH_NO_REQUEUE", Some("1".into())),
    ];
    planner.variables.extend(options.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?.into()))));
    if planner.job.given(EXCLUDE).or(planner.host.variable(EXCLUDE)).is_none() {
        planner.variables.push((EXCLUDE.into(), Deferred::ExcludedNodes.into()));
    }
    let step = Step::new("submit", Place::Login, argv);
    let details = Vec::from_iter((!logs.is_empty()).then(|| ("Logs".to_owned(), Text::join(logs.clone(), "\n"))));
    let outline = Outline { kind: "submit", script, details, steps: vec![step.clone()], ..Outline::default() };
    Ok((outline, SubmitDriver { step, logs }))
}

#[cfg(feature = "run")]
impl Driver for SubmitDriver {
    fn run(&self, session: &mut Session<'_>) -> Result<(), Fault> {
        if self.logs.is_empty() {
            return session.run_allocating(&self.step);
        }
        // Slurm fails a job whose log has no folder.
        for log in self.logs.iter().map(|log| session.plan.results.join(log.to_string())) {
            if let Some(folder) = log.parent().filter(|folder| !folder.to_string_lossy().contains('{')) {
                std::fs::create_dir_all(folder).map_err(Fault::io(format_args!("create {}", folder.display())))?;
            }
        }
        session.submit(&self.step, crate::slurm::job_id)?;
        session.follow(&self.logs)
    }
}
