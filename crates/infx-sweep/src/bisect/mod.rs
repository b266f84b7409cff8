//! Finding the first bad image or commit, by running one point on a few of them.

mod candidate;
mod commits;
mod conclusion;
mod crossing;
mod search;
mod trials;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use infx_config::image::{Reference, TagList};
use infx_launch::Cancel;

pub use self::candidate::Candidate;
use self::commits::Checkout;
pub use self::conclusion::{Blame, Conclusion, Pair};
pub use self::search::Quality;
use self::trials::{Position, Stop, Trials};
use crate::folder::{Folder, Purpose, StoredTask};
use crate::launcher::{Launch, run_folder};
use crate::{Error, Launcher, Task, history};

/// A search for the first bad image or commit between a good and a bad one.
#[derive(Debug)]
pub struct Bisection<'a> {
    launcher: &'a Launcher,
    task: Task<'a>,
    images: Vec<Reference>,
    /// Empty if the work tree runs.
    commits: Vec<String>,
    /// A run within this percentage of a bound is repeated. By default 3.
    pub close_percent: f64,
    /// Whether a candidate whose server or benchmark fails is bad, rather than stepped over.
    pub failure_is_bad: bool,
    /// On resuming, try again the candidates that gave no result.
    pub retry_failed: bool,
    /// On resuming, repeat the runs from before a change to what the job runs. Otherwise such a resume is refused.
    pub rerun_changed: bool,
    /// A JSON Lines history for `infx-results triage` to append to. By default `history.jsonl` in the folder.
    pub history: Option<PathBuf>,
}

impl<'a> Bisection<'a> {
    /// A search over the `tags` between two images of one repository and line.
    pub fn new(
        launcher: &'a Launcher,
        task: Task<'a>,
        good: &Reference,
        bad: &Reference,
        tags: &TagList,
    ) -> Result<Self, Error> {
        let (Some(from), Some(to), true) = (good.tag(), bad.tag(), good.same_repository(bad)) else {
            return Err(Error::Refused(format!("`{good}` and `{bad}` must be two tags of one repository")));
        };
        let between = tags.between(from, to).map_err(|error| Error::Refused(error.to_string()))?;
        if from == to {
            return Err(Error::Refused(format!("the good and the bad image both have the tag `{from}`")));
        }
        let between = between.into_iter().map(|tag| bad.with_tag(tag));
        Self::of(launcher, task, [good.clone()].into_iter().chain(between).chain([bad.clone()]).collect())
    }

    /// A search over the repository's commits from `good` to `bad`, on one image: by default the row's.
    pub fn of_commits(
        launcher: &'a Launcher,
        task: Task<'a>,
        image: Option<&Reference>,
        good: &str,
        bad: &str,
    ) -> Result<Self, Error> {
        let own = &task.row.deployment.image;
        let own = || own.parse().map_err(|error| Error::Image { name: own.clone(), source: error });
        let image = image.cloned().map_or_else(own, Ok)?;
        let bisection = Self::of(launcher, task, vec![image])?.with_commits(good, bad)?;
        match bisection.commits.len() {
            1 => Err(Error::NotAnAncestor { good: good.to_owned(), bad: bad.to_owned() }),
            _ => Ok(bisection),
        }
    }

    /// Pairs the good image with the commit `good`, and the bad image with `bad`.
    ///
    /// The search then crosses the pairs to learn which change is to blame, and bisects that one.
    pub fn with_commits(self, good: &str, bad: &str) -> Result<Self, Error> {
        Ok(Self { commits: commits::between(&self.launcher.workspace, good, bad)?, ..self })
    }

    fn of(launcher: &'a Launcher, task: Task<'a>, images: Vec<Reference>) -> Result<Self, Error> {
        let bisection = Self {
            launcher,
            task,
            images,
            commits: Vec::new(),
            close_percent: 3.0,
            failure_is_bad: false,
            retry_failed: false,
            rerun_changed: false,
            history: None,
        };
        if let Some(newest) = bisection.images.last() {
            launcher.plan(&launch(&bisection.on_image(newest), &launcher.workspace, 0))?;
        }
        Ok(bisection)
    }

    /// The good image, those between, and the bad one, oldest first.
    pub fn images(&self) -> &[Reference] {
        &self.images
    }

    /// Likewise the ids of the commits, if any were given.
    pub fn commits(&self) -> &[String] {
        &self.commits
    }

    /// Searches, and repeats no run that has finished in `folder`. `on_candidate` hears of each one that is judged.
    pub fn run(
        &self,
        folder: &Path,
        cancel: &Cancel,
        on_note: &mut dyn FnMut(&str),
        on_candidate: &mut dyn FnMut(&Candidate),
    ) -> Result<Conclusion, Error> {
        let purpose = Purpose::Bisection { job: Box::new(StoredTask::from(&self.task)) };
        let opened = Folder::open(folder, |earlier| match earlier {
            Some(other) if *other != purpose => Err(Error::other_work(folder)),
            _ => Ok(purpose),
        })?;
        let folder = &*opened.path;
        let history = &*self.history.clone().unwrap_or_else(|| folder.join(history::FILE_NAME));
        history::append(history, self.launcher, std::iter::empty())?;
        let checkout = self.commits.first().map(|_| Checkout::new(&self.launcher.workspace, folder)).transpose()?;
        let known = HashMap::new();
        match (Trials { bisection: self, folder, history, checkout, cancel, on_note, on_candidate, known }).conclude() {
            Ok(conclusion) => Ok(conclusion),
            Err(Stop::Cancelled) => Ok(Conclusion::Interrupted),
            Err(Stop::Error(error)) => Err(error),
        }
    }

    fn pair(&self, position: Position) -> Pair {
        Pair { commit: self.commits.get(position.commit).cloned(), image: self.images[position.image].clone() }
    }

    fn on_image(&self, image: &Reference) -> Task<'a> {
        let mut task = self.task.clone();
        Arc::make_mut(&mut task.row.deployment).image = image.to_string();
        // A fingerprint covers the image, but a leg's is only its name.
        task.row.recipe_fingerprint.take_if(|fingerprint| *fingerprint != self.task.row.exp_name);
        task
    }
}

fn launch<'a>(task: &'a Task<'a>, folder: &Path, earlier_runs: usize) -> Launch<'a> {
    let (folder, image_reason) = (run_folder(folder, earlier_runs), Some("a candidate of a bisection"));
    Launch { task, number: 0, is_canary: false, folder, avoid: &[], image_reason, checkout: None }
}
