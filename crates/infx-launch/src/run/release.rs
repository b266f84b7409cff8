//! What a run holds, and how it is given back: the same way at its end as by `cleanup`.

use std::fmt;
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Event, orphans};
use crate::plan::container::RUN_LABEL;
use crate::plan::scheduler::{COMMENT, step_in};
use crate::plan::step::END_PROCESSES;
use crate::process::Redirects;
use crate::process::login::{CommandError, Login};
use crate::slurm::{self, COMPLETING_TIMEOUT, Queued, SlurmError, State};
use crate::text::Text;

/// How far the controller's clock may be behind ours.
pub(super) const CLOCK_SKEW_SECONDS: i64 = 30;
/// How long after its start a wrapper may still submit.
const SUBMISSION_SECONDS: i64 = 600;
const REMOVAL_ROUNDS: usize = 5;

/// Something that must be given back. It is in the record before it exists, or as soon as it has a name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub(super) enum Resource {
    /// Containers with the run's label.
    Containers {
        engine: Vec<String>,
        on: Option<NodeAccess>,
    },
    /// What a script leaves running. Slurm loses track of an orphan unless the site uses cgroups.
    Processes {
        on: Option<NodeAccess>,
    },
    Folder {
        path: String,
        on: Option<NodeAccess>,
    },
    /// Jobs with the run's id in their comment.
    Allocation,
    /// A job that a wrapper may have submitted without saying so.
    Submission {
        name: String,
        folder: PathBuf,
        at: Timestamp,
    },
    Job {
        id: String,
    },
}

/// A compute node, and how to get there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct NodeAccess {
    pub(super) node: String,
    pub(super) job: String,
    /// What a new job needs to be accepted, should that one have ended.
    pub(super) options: Vec<String>,
}

impl Resource {
    /// The order of release: what is on the nodes while the job still gives access to them, and a shared folder last.
    fn order(&self) -> u8 {
        match self {
            Self::Containers { .. } | Self::Processes { .. } => 0,
            Self::Folder { on: Some(_), .. } => 1,
            Self::Job { .. } => 2,
            Self::Allocation | Self::Submission { .. } => 3,
            Self::Folder { on: None, .. } => 4,
        }
    }

    /// Whether it is a folder of the launcher's own machine, from which results may still be collected.
    pub(super) fn is_local_folder(&self) -> bool {
        matches!(self, Self::Folder { on: None, .. })
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let on = |site: &Option<NodeAccess>| site.as_ref().map(|site| format!(" on {}", site.node)).unwrap_or_default();
        match self {
            Self::Containers { on: site, .. } => write!(f, "the run's containers{}", on(site)),
            Self::Processes { on: site } => write!(f, "the run's processes{}", on(site)),
            Self::Folder { path, on: site } => write!(f, "{path}{}", on(site)),
            Self::Allocation | Self::Submission { .. } => f.write_str("any job whose id was not printed"),
            Self::Job { id } => write!(f, "job {id}"),
        }
    }
}

/// Why a resource could not be released.
#[derive(Debug, thiserror::Error)]
enum ReleaseError {
    #[error(transparent)]
    Command(#[from] CommandError),
    #[error(transparent)]
    Slurm(#[from] SlurmError),
    #[error("the job may still be using it")]
    InUse,
    #[error("it is not this run's folder")]
    ForeignFolder,
    #[error("they keep coming back")]
    ContainersReappear,
}

pub(super) struct Releaser<'a> {
    pub(super) login: &'a Login<'a>,
    pub(super) run_id: &'a str,
    pub(super) on_event: &'a mut dyn FnMut(Event<'_>),
}

impl Releaser<'_> {
    /// Gives back what `wanted` selects. What could not be stays in the list, with a warning.
    pub(super) fn release(&mut self, held: &mut Vec<Resource>, wanted: impl Fn(&Resource) -> bool) -> Vec<String> {
        let mut failures = Vec::new();
        held.sort_by_key(Resource::order);
        let mut may_still_run = false;
        held.retain(|item| {
            if !wanted(item) {
                return true;
            }
            let outcome = match item.is_local_folder() && may_still_run {
                true => Err(ReleaseError::InUse),
                false => self.release_one(item),
            };
            let Err(error) = outcome else { return false };
            may_still_run |= matches!(item, Resource::Job { .. } | Resource::Allocation | Resource::Submission { .. });
            failures.push(format!("cannot release {item}: {error}"));
            true
        });
        failures
    }

    fn release_one(&mut self, item: &Resource) -> Result<(), ReleaseError> {
        match item {
            Resource::Containers { engine, on } => self.remove_containers(engine, on.as_ref()),
            Resource::Processes { on } => self.end_processes(on.as_ref()),
            // A record is only a file, so it is not trusted to name any other folder.
            Resource::Folder { path, .. } if !path.contains(self.run_id) => Err(ReleaseError::ForeignFolder),
            Resource::Folder { path, on } => self.run(on.as_ref(), &["rm", "-rf", "--", path]).map(drop),
            Resource::Job { id } => self.cancel(|job| job.id == *id, usize::MAX),
            Resource::Allocation => {
                let comment = format!("{COMMENT}{}", self.run_id);
                self.cancel(|job| job.comment == comment, usize::MAX)
            }
            Resource::Submission { name, folder, at } => {
                let window = at.as_second() - 1..at.as_second() + SUBMISSION_SECONDS;
                let is_in_folder = |job: &Queued| {
                    folder.canonicalize().as_ref().unwrap_or(folder) == std::path::Path::new(&job.folder)
                };
                let is_ours =
                    |job: &Queued| job.name == *name && !job.comment.starts_with(COMMENT) && is_in_folder(job);
                self.cancel(|job| is_ours(job) && window.contains(&job.submitted), 1)
            }
        }
    }

    /// Cancels the earliest `most` of this user's jobs that match, by id. Never one with another run's comment.
    fn cancel(&mut self, matches: impl Fn(&Queued) -> bool, most: usize) -> Result<(), ReleaseError> {
        let mut jobs = slurm::own_jobs(self.login)?;
        let is_anothers = |job: &Queued| job.comment.strip_prefix(COMMENT).is_some_and(|run| run != self.run_id);
        jobs.retain(|job| matches(job) && !is_anothers(job));
        jobs.sort_by_key(|job| job.submitted);
        for job in jobs.iter().take(most).filter(|job| !job.state.is_over()) {
            (self.on_event)(Event::Progress(&format!("releasing job {}", job.id)));
            slurm::cancel(self.login, &job.id)?;
        }
        Ok(())
    }

    fn remove_containers(&mut self, engine: &[String], on: Option<&NodeAccess>) -> Result<(), ReleaseError> {
        let run = |words: &[&[&str]]| {
            self.run(on, &[&Vec::from_iter(engine.iter().map(String::as_str)), words.concat().as_slice()].concat())
        };
        let filter = format!("--filter=label={RUN_LABEL}={}", self.run_id);
        let (mut removed, mut failure) = (Vec::<String>::new(), None);
        // A container that was being made or removed at the first look shows up, or goes, by a later one.
        for _ in 0..REMOVAL_ROUNDS {
            // A listing can trip over a container that is going, and a step over a job that is ending.
            let list = || run(&[&["ps", "--all", "--quiet", &filter]]);
            let listed = list().or_else(|_| list())?;
            let ids: Vec<_> = listed.split_whitespace().collect();
            if ids.is_empty() {
                removed.dedup();
                removed.iter().for_each(|ids| (self.on_event)(Event::Progress(&format!("removed container {ids}"))));
                return Ok(());
            }
            // Podman's `rm --force` would first wait for a polite stop. Either command fails if `--rm` is quicker.
            let _ = run(&[&["kill"], &ids]);
            failure = run(&[&["rm", "--force"], &ids]).err();
            removed.push(ids.join(", "));
        }
        Err(failure.unwrap_or(ReleaseError::ContainersReappear))
    }

    /// A node is not queued for again once the job has ended, since it has nearly always nothing left to end.
    fn end_processes(&mut self, on: Option<&NodeAccess>) -> Result<(), ReleaseError> {
        match on {
            None => orphans::end_processes(self.run_id, self.on_event),
            Some(site) if self.is_active(&site.job)? => {
                let command = self.command(on, &["bash", "-s", "--", &orphans::marker(self.run_id)])?;
                self.login
                    .output_with(command, Redirects { script: Some(END_PROCESSES.source), ..Redirects::default() })?;
            }
            Some(_) => {}
        }
        Ok(())
    }

    /// Waits while the job is ending: its nodes then take neither a step of it nor a new job.
    fn is_active(&self, job: &str) -> Result<bool, ReleaseError> {
        let since = Instant::now();
        loop {
            match slurm::status(self.login, job)?.state {
                State::Completing if since.elapsed() < COMPLETING_TIMEOUT => {
                    std::thread::sleep(slurm::poll_interval(since))
                }
                state => return Ok(state == State::Active),
            }
        }
    }

    fn run(&self, on: Option<&NodeAccess>, argv: &[&str]) -> Result<String, ReleaseError> {
        Ok(self.login.output(self.command(on, argv)?)?)
    }

    /// A short command for here, or for a node: in the run's job if that still runs, else in a new one.
    fn command(&self, on: Option<&NodeAccess>, argv: &[&str]) -> Result<Command, ReleaseError> {
        let mut line = Vec::new();
        if let Some(NodeAccess { node, job, options }) = on {
            if self.is_active(job)? {
                line.extend(step_in(job.into(), node.into()).iter().map(Text::to_string));
            } else {
                line.extend(["srun", "--nodes=1", "--ntasks=1", "--immediate=10", "--time=5"].map(str::to_owned));
                line.extend([format!("--nodelist={node}")].into_iter().chain(options.iter().cloned()));
            }
            line.extend(["--chdir=/", "--"].map(str::to_owned));
        }
        line.extend(argv.iter().copied().map(str::to_owned));
        Ok(self.login.command(&line))
    }
}
