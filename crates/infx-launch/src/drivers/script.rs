//! The `script` driver: one script on one node starts the server and measures it.

use std::path::{Component, Path};

use crate::plan::PlanError;
use crate::plan::driver::Outline;
use crate::plan::planner::Planner;
use crate::plan::step::{Place, Step};
use crate::profile::driver::DriverSection;
#[cfg(feature = "run")]
use crate::run::{Driver, Fault, Session};
use crate::text::{Text, argv};

const OVERRIDE: &str = "BENCH_SCRIPT_OVERRIDE";

#[derive(Debug)]
pub(crate) struct ScriptDriver {
    step: Step,
}

pub(crate) fn plan(planner: &mut Planner<'_>, section: &DriverSection) -> Result<(Outline, ScriptDriver), PlanError> {
    let job = planner.job;
    let candidates = match job.given(OVERRIDE).or(planner.host.variable(OVERRIDE)) {
        Some(script) => vec![script.to_owned()],
        None if job.is_multinode() => candidates(planner, section, Vec::new())?,
        None => candidates(planner, section, job.script_name(planner.hardware_name()).candidates())?,
    };
    let (script, argv) = command(planner, section, candidates)?;
    planner.warnings.extend(script.as_deref().and_then(|script| line_end_warning(planner, script)));
    let step = Step::new("benchmark", Place::Container(0), argv);
    let outline = Outline { kind: "script", nodes: 1, script, steps: vec![step.clone()], ..Outline::default() };
    Ok((outline, ScriptDriver { step }))
}

/// The profile's `candidates`, or else the `usual` ones.
pub(crate) fn candidates(
    planner: &Planner<'_>,
    section: &DriverSection,
    usual: Vec<String>,
) -> Result<Vec<String>, PlanError> {
    let stated = planner.literals(&section.candidates)?;
    Ok(if stated.is_empty() { usual } else { stated })
}

/// The script, if there is one, and the command that runs it.
pub(crate) fn command(
    planner: &Planner<'_>,
    section: &DriverSection,
    candidates: Vec<String>,
) -> Result<(Option<String>, Vec<Text>), PlanError> {
    let Some(words) = &section.command else {
        let script = first_existing(planner, candidates)?;
        // Or bash would take the name for an option.
        let prefix = if script.starts_with('-') { "./" } else { "" };
        return Ok((Some(script.clone()), argv!["bash", format!("{prefix}{script}")]));
    };
    let wants_script = words.iter().any(|word| word.contains("{script}"));
    let script = wants_script.then(|| first_existing(planner, candidates)).transpose()?;
    let names = [("script", script.clone().unwrap_or_default().into())];
    let argv = words.iter().map(|word| planner.expand_with(word, &names)).collect::<Result<Vec<_>, _>>()?;
    let named = argv.iter().take(2).filter_map(Text::as_literal).find(|word| is_script_of_the_repository(word));
    let named = named.map(|word| first_existing(planner, vec![word.to_owned()])).transpose()?;
    Ok((script.or(named), argv))
}

/// bash takes a carriage return for part of the last word, and its messages then hide it.
pub(crate) fn line_end_warning(planner: &Planner<'_>, script: &str) -> Option<String> {
    let content = planner.files.read(script).ok()??;
    let first_line = content.split(|&byte| byte == b'\n').next()?;
    (script.ends_with(".sh") && first_line.ends_with(b"\r"))
        .then(|| format!("{script} has Windows line ends (CRLF), which bash cannot read"))
}

fn is_script_of_the_repository(word: &str) -> bool {
    let is_inside = Path::new(word).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    is_inside && word.contains('/') && (word.ends_with(".sh") || word.ends_with(".py"))
}

fn first_existing(planner: &Planner<'_>, candidates: Vec<String>) -> Result<String, PlanError> {
    match candidates.iter().find(|script| planner.files.exists(script)) {
        Some(script) => Ok(script.clone()),
        None if candidates.is_empty() => {
            let message = format!("this driver has no script for a {} job like this one", planner.job.framework());
            Err(planner.refuse(&["driver"], message + "; add a rule that sets `driver` for it"))
        }
        None => Err(PlanError::ScriptMissing(candidates)),
    }
}

#[cfg(feature = "run")]
impl Driver for ScriptDriver {
    fn run(&self, session: &mut Session<'_>) -> Result<(), Fault> {
        session.begin_benchmark();
        session.require(&self.step).map(drop)
    }
}
