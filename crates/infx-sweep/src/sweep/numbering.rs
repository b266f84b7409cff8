//! Which number, and so which folder, each job has. A job keeps its number when rows are added to the sweep.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use infx_matrix::Row;

use crate::folder::{Purpose, StoredTask};
use crate::{Error, Task};

/// The folder of the jobs' folders.
pub(super) const JOBS: &str = "jobs";

pub(super) struct Numbering {
    /// The number of each task.
    pub numbers: Vec<usize>,
    /// By number: the jobs that the folder had, and then the new ones.
    jobs: Vec<StoredTask>,
    is_for_a_bisection: bool,
}

impl Numbering {
    pub(super) fn new(earlier: Option<&Purpose>, tasks: &[Task<'_>]) -> Self {
        let mut jobs = if let Some(Purpose::Sweep { jobs }) = earlier { jobs.clone() } else { Vec::new() };
        let mut unclaimed = HashMap::<_, Vec<_>>::new();
        jobs.iter()
            .enumerate()
            .rev()
            .for_each(|(number, job)| unclaimed.entry(identity(job)).or_default().push(number));
        let number = |task| {
            let job = StoredTask::from(task);
            unclaimed.get_mut(&identity(&job)).and_then(Vec::pop).unwrap_or_else(|| {
                jobs.push(job);
                jobs.len() - 1
            })
        };
        let numbers = tasks.iter().map(number).collect();
        Self { numbers, jobs, is_for_a_bisection: matches!(earlier, Some(Purpose::Bisection { .. })) }
    }

    /// What `folder` is now for. It is refused if a job that has run there would drop out of the results.
    ///
    /// `planned` are the numbers from before the folder was locked.
    pub(super) fn into_purpose(self, folder: &Path, planned: &[usize]) -> Result<Purpose, Error> {
        if self.is_for_a_bisection || self.numbers != planned {
            return Err(Error::other_work(folder));
        }
        let wanted: HashSet<_> = self.numbers.iter().copied().collect();
        // A new concurrency can move an eval, and makes a multi-node row another one.
        let is_replaced = |old: &StoredTask| {
            old.row.is_eval_only() || self.numbers.iter().any(|&number| extends(&self.jobs[number], old))
        };
        let absent = self.jobs.iter().enumerate().filter(|(number, job)| !wanted.contains(number) && !is_replaced(job));
        match absent.map(|(number, job)| job_name(number, &job.row)).find(|name| folder.join(JOBS).join(name).exists())
        {
            Some(job) => Err(Error::Dropped { path: folder.to_owned(), job }),
            None => Ok(Purpose::Sweep { jobs: self.jobs }),
        }
    }
}

/// A benchmark stays the same job whether or not an eval follows it.
///
/// Fields that infx does not know are left out, as the first release did not store them. They become variables, so a
/// change to one is still noticed.
fn identity(job: &StoredTask) -> String {
    let mut job = job.clone();
    Arc::make_mut(&mut job.row.deployment).extra = Default::default();
    if !job.row.is_eval_only() {
        job.row.eval = Default::default();
    }
    serde_json::to_string(&job).unwrap_or_default()
}

fn extends(new: &StoredTask, old: &StoredTask) -> bool {
    (&new.fleet, &new.row.deployment) == (&old.fleet, &old.row.deployment)
        && !new.row.is_eval_only()
        && old.row.conc.iter().all(|conc| new.row.conc.contains(conc))
}

/// Also the name of the job's folder, so it has only safe characters and a bounded length.
pub(super) fn job_name(number: usize, row: &Row) -> String {
    let is_safe = |character: char| character.is_ascii_alphanumeric() || "._-".contains(character);
    let mut name = row.exp_name.replace(|character| !is_safe(character), "_");
    name.truncate(100);
    let conc = if row.deployment.lengths().is_some() { format!("_conc{}", row.conc.highest()) } else { String::new() };
    format!("{number:04}-{name}{conc}{}", if row.is_eval_only() { "_eval" } else { "" })
}
