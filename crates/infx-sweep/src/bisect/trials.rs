//! Trying one pair of commit and image, with as many runs as it takes and no run twice.

use std::collections::HashMap;
use std::path::Path;

use infx_launch::{Cancel, Plan, Verdict};

use super::commits::Checkout;
use super::{Bisection, Candidate, Pair, Quality};
use crate::launcher::Launch;
use crate::{Error, Run, history};

/// Why a search ends early.
pub(super) enum Stop {
    Cancelled,
    Error(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

/// A pair, by its positions among the commits and the images.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Position {
    pub commit: usize,
    pub image: usize,
}

pub(super) struct Trials<'a> {
    pub bisection: &'a Bisection<'a>,
    pub folder: &'a Path,
    pub history: &'a Path,
    pub checkout: Option<Checkout>,
    pub cancel: &'a Cancel,
    pub on_note: &'a mut dyn FnMut(&str),
    pub on_candidate: &'a mut dyn FnMut(&Candidate),
    /// What each pair has shown, and whether a second run has confirmed it.
    pub known: HashMap<Position, (Quality, bool)>,
}

impl Trials<'_> {
    pub(super) fn quality(&self, position: Position) -> Option<Quality> {
        self.known.get(&position).map(|(quality, _)| *quality)
    }

    /// One slow run must not be enough to blame anything.
    pub(super) fn needs_confirming(&self, position: Position) -> bool {
        self.known.get(&position) == Some(&(Quality::Bad, false))
    }

    /// Tries a pair. A pair that has been tried gets a second run.
    pub(super) fn try_pair(&mut self, position: Position) -> Result<Quality, Stop> {
        let must_confirm = self.known.contains_key(&position);
        let candidate = self.run_pair(self.bisection.pair(position), must_confirm)?;
        history::append(self.history, self.bisection.launcher, candidate.runs.iter())?;
        (self.on_candidate)(&candidate);
        self.known.insert(position, (candidate.quality, must_confirm || candidate.runs.len() > 1));
        Ok(candidate.quality)
    }

    fn run_pair(&mut self, pair: Pair, must_confirm: bool) -> Result<Candidate, Stop> {
        let bisection = self.bisection;
        let (task, launcher) = (bisection.on_image(&pair.image), bisection.launcher);
        let image = pair.image.canonical().replace(['/', ':', '@', '#'], "_");
        let checkout = self.checkout.as_ref().zip(pair.commit.as_deref());
        checkout.iter().try_for_each(|(checkout, id)| checkout.switch(id))?;
        let own = match checkout {
            Some((_, id)) => self.folder.join("commits").join(id).join(image),
            None => self.folder.join("images").join(image),
        };
        let mut runs = Vec::new();
        loop {
            if let Some(quality) = bisection.judge(&runs, must_confirm)? {
                return Ok(Candidate::new(pair, quality, runs, None));
            }
            let mut launch = super::launch(&task, &own, runs.len());
            launch.checkout = checkout.map(|(checkout, id)| (&*checkout.workspace, id));
            let plan = match launcher.plan(&launch) {
                // An old commit may lack the script or the recipe.
                Err(Error::Plan { source, .. }) if checkout.is_some() => {
                    return Ok(Candidate::new(pair, Quality::Untestable, runs, Some(source.in_one_line())));
                }
                plan => plan?,
            };
            let mut run = bisection.finished(&launch, &plan, self.folder, self.on_note)?;
            if run.is_none() {
                (self.on_note)(&format!("trying {pair}{}", if runs.is_empty() { "" } else { " again" }));
                run = match runs.last() {
                    Some(earlier) => launcher.run_elsewhere(&launch, earlier, self.cancel, self.on_note)?,
                    None => launcher.run_planned(&launch, &plan, self.cancel, self.on_note)?,
                };
            }
            runs.push(run.ok_or(Stop::Cancelled)?);
        }
    }
}

impl Bisection<'_> {
    /// The run that an earlier start left for this launch, if it still counts.
    fn finished(
        &self,
        launch: &Launch<'_>,
        plan: &Plan,
        folder: &Path,
        on_note: &mut dyn FnMut(&str),
    ) -> Result<Option<Run>, Error> {
        // A fault of the cluster says nothing lasting about the candidate.
        let is_lasting = |run: &Run| {
            run.record.verdict != Some(Verdict::Infrastructure) && !(self.retry_failed && run.failure.is_some())
        };
        let run = self.launcher.finished(launch, plan, on_note)?.filter(is_lasting);
        let judged = run.as_ref().filter(|run| !matches!(self.quality(run), Ok(Quality::Untestable)));
        match judged.map(|run| plan.changes_since(&run.record)).unwrap_or_default() {
            changes if changes.is_empty() => Ok(run),
            _ if self.rerun_changed => Ok(None),
            changes => Err(Error::Changed { path: folder.to_owned(), jobs: 1, changes }),
        }
    }
}
