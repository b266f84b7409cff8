//! Finding the first bad image of a line, by running one point on a few of them.

mod candidate;
mod search;

use std::path::Path;
use std::sync::Arc;

use infx_config::image::{Reference, TagList};
use infx_launch::{Cancel, Verdict};

pub use self::candidate::Candidate;
pub use self::search::Quality;
use self::search::Step;
use crate::folder::{Folder, Purpose, StoredTask};
use crate::launcher::{Launch, run_folder};
use crate::{Error, Launcher, Run, Task};

/// A search for the first bad image between a good and a bad one.
#[derive(Debug)]
pub struct Bisection<'a> {
    launcher: &'a Launcher,
    task: Task<'a>,
    images: Vec<Reference>,
    /// A run within this percentage of a bound is repeated. By default 3.
    pub close_percent: f64,
    /// Whether an image whose server or benchmark fails is bad, rather than stepped over.
    pub failure_is_bad: bool,
    /// On resuming, try again the images that gave no result.
    pub retry_failed: bool,
    /// On resuming, repeat the runs from before a change to what the job runs. Otherwise such a resume is refused.
    pub rerun_changed: bool,
}

/// How a bisection ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Conclusion {
    /// The fault came in after one image, and no later than another.
    #[non_exhaustive]
    Found {
        /// The last image known to be good.
        last_good: Box<Reference>,
        /// The first image known to be bad.
        first_bad: Box<Reference>,
        /// The images between them, which could not be tested. Any of them may be the first bad one.
        untestable: Vec<Reference>,
    },
    /// The image given as good is bad, the one given as bad is good, or one that the answer rests on does not run.
    Contradicted(Box<Reference>, Quality),
    /// It was cancelled.
    Interrupted,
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
        let images = [good.clone()]
            .into_iter()
            .chain(between.into_iter().map(|tag| bad.with_tag(tag)))
            .chain([bad.clone()])
            .collect();
        let bisection = Self {
            launcher,
            task,
            images,
            close_percent: 3.0,
            failure_is_bad: false,
            retry_failed: false,
            rerun_changed: false,
        };
        launcher.plan(&launch(&bisection.on_image(bad), &launcher.workspace, 0))?;
        Ok(bisection)
    }

    /// The good image, those between, and the bad one, oldest first.
    pub fn images(&self) -> &[Reference] {
        &self.images
    }

    /// Searches, and repeats no run that has finished in `folder`. `on_candidate` hears of each image judged.
    pub fn run(
        &self,
        folder: &Path,
        cancel: &Cancel,
        on_note: &mut dyn FnMut(&str),
        on_candidate: &mut dyn FnMut(&Candidate),
    ) -> Result<Conclusion, Error> {
        let purpose = Purpose::Bisection { job: StoredTask::from(&self.task) };
        let folder = Folder::open(folder, |earlier| match earlier {
            Some(other) if *other != purpose => Err(Error::other_work(folder)),
            _ => Ok(purpose),
        })?;
        let mut confirmed = None;
        let mut known = vec![None; self.images.len()];
        let contradicted =
            |index: usize, quality| Conclusion::Contradicted(Box::new(self.images[index].clone()), quality);
        loop {
            let step = match search::next(&known) {
                // One slow run must not be enough to blame an image.
                Step::Between(_, bad) if known[bad] == Some(Quality::Bad) && confirmed.replace(bad) != Some(bad) => {
                    Step::Try(bad)
                }
                step => step,
            };
            match step {
                Step::Try(index) => {
                    let Some(candidate) =
                        self.try_image(&folder.path, &self.images[index], confirmed == Some(index), cancel, on_note)?
                    else {
                        return Ok(Conclusion::Interrupted);
                    };
                    on_candidate(&candidate);
                    known[index] = Some(candidate.quality);
                }
                Step::Contradicted(end) => {
                    return Ok(contradicted(end, if end == 0 { Quality::Bad } else { Quality::Good }));
                }
                Step::Between(good, bad) => {
                    let unproven = [good, bad].into_iter().find(|end| known[*end] == Some(Quality::Untestable));
                    return Ok(
                        unproven.map_or_else(|| self.found(good, bad), |end| contradicted(end, Quality::Untestable))
                    );
                }
            }
        }
    }

    fn found(&self, good: usize, bad: usize) -> Conclusion {
        let [last_good, first_bad] = [good, bad].map(|index| Box::new(self.images[index].clone()));
        Conclusion::Found { last_good, first_bad, untestable: self.images[good + 1..bad].to_vec() }
    }

    fn try_image(
        &self,
        folder: &Path,
        image: &Reference,
        must_confirm: bool,
        cancel: &Cancel,
        on_note: &mut dyn FnMut(&str),
    ) -> Result<Option<Candidate>, Error> {
        let task = self.on_image(image);
        let own = folder.join("images").join(image.canonical().replace(['/', ':', '@', '#'], "_"));
        // A fault of the cluster says nothing lasting about the image.
        let is_about_image = |run: &Run| {
            run.record.verdict != Some(Verdict::Infrastructure) && !(self.retry_failed && run.failure.is_some())
        };
        let mut runs = Vec::new();
        loop {
            if let Some(quality) = self.judge(&runs, must_confirm)? {
                return Ok(Some(Candidate { image: image.clone(), quality, runs }));
            }
            let launch = launch(&task, &own, runs.len());
            let plan = self.launcher.plan(&launch)?;
            let mut run = self.launcher.finished(&launch, &plan, on_note)?.filter(is_about_image);
            if let Some(measured) = run.as_ref().filter(|run| run.failure.is_none() || self.failure_is_bad) {
                let changes = plan.changes_since(&measured.record);
                match (changes.is_empty(), self.rerun_changed) {
                    (true, _) => {}
                    (false, true) => run = None,
                    (false, false) => return Err(Error::Changed { path: folder.to_owned(), jobs: 1, changes }),
                }
            }
            if run.is_none() {
                on_note(&format!("trying {image}{}", if runs.is_empty() { "" } else { " again" }));
                run = match runs.last() {
                    Some(earlier) => self.launcher.run_elsewhere(&launch, earlier, cancel, on_note)?,
                    None => self.launcher.run_planned(&launch, &plan, cancel, on_note)?,
                };
            }
            let Some(run) = run else { return Ok(None) };
            runs.push(run);
        }
    }

    fn on_image(&self, image: &Reference) -> Task<'a> {
        let mut task = self.task.clone();
        Arc::make_mut(&mut task.row.deployment).image = image.to_string();
        task.row.recipe_fingerprint = None;
        task
    }
}

fn launch<'a>(task: &'a Task<'a>, folder: &Path, earlier_runs: usize) -> Launch<'a> {
    let folder = run_folder(folder, earlier_runs);
    Launch { task, number: 0, is_canary: false, folder, avoid: &[], image_reason: Some("a candidate of a bisection") }
}
