//! Which of a pull request's sweeps counts.
//!
//! [`Rules`] judges facts, and makes no request. The search fetches each fact once those before it have passed, as a
//! workflow's token has only 1,000 requests an hour.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::change::Change;
use crate::model::{Artifact, Artifacts, Commit, Pull, Run, Runs, TimelineItem};
use crate::refusal::{Cause, Flaw, WrongLabels};
use crate::{Client, Error, Policy, Refusal};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Purpose<'a> {
    /// To publish its results, so it must have measured the change that the head makes to this base.
    Reuse { base: &'a str },
    /// To preview whatever it measured.
    Stage,
}

/// A run that counts, with its unexpired artifacts.
#[derive(Debug)]
pub(crate) struct Sweep {
    pub run: Run,
    pub artifacts: Vec<Artifact>,
}

/// What a run is held to.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rules<'a> {
    pub policy: &'a Policy,
    pub purpose: Purpose<'a>,
    pub pull: &'a Pull,
    pub pin: Option<&'a str>,
}

impl Rules<'_> {
    /// The pinned run, or the newest that counts.
    pub(crate) fn search(&self, client: &Client) -> Result<Result<Sweep, Refusal>, Error> {
        let number = self.pull.number;
        if let Err(refusal) = self.judge_present_labels() {
            return Ok(Err(refusal));
        }
        let runs = self.candidates(client)?;
        if runs.is_empty() {
            let no_runs = || Cause::NoRuns(number, self.policy.workflow.clone());
            return Ok(Err(self.pin.map_or_else(no_runs, |id| Cause::NoSuchRun(number, id.to_owned())).into()));
        }
        let commits: Vec<Commit> = client.list(&format!("pulls/{number}/commits"))?;
        let timeline: Vec<TimelineItem> = client.list(&format!("issues/{number}/timeline"))?;
        let (mut flaws, mut at_head) = (Vec::new(), None);
        for run in runs {
            let (mut flaw, mut artifacts) = (self.flaw_of_run(&run, &commits, &timeline), Vec::new());
            if flaw.is_none() {
                let pages = client.pages::<Artifacts>(&format!("actions/runs/{}/artifacts", run.id), &[])?;
                artifacts.extend(pages.into_iter().flat_map(|page| page.artifacts).filter(|it| !it.expired));
                flaw = self.flaw_of_artifacts(&artifacts);
            }
            if let (None, Purpose::Reuse { base }) = (&flaw, self.purpose)
                && run.head_sha != self.pull.head.sha
            {
                let change = |commit: &str| client.get::<Change>(&format!("compare/{base}...{commit}"));
                let head = at_head.take().map_or_else(|| change(&self.pull.head.sha), Ok)?;
                flaw = self.flaw_of_change(&change(&run.head_sha)?, at_head.insert(head));
            }
            match flaw {
                Some(flaw) => flaws.push((run.id, flaw)),
                None => return Ok(Ok(Sweep { run, artifacts })),
            }
        }
        flaws.sort_by(|a, b| a.1.cmp(&b.1));
        Ok(Err(Cause::Flawed(number, flaws).into()))
    }

    fn candidates(&self, client: &Client) -> Result<Vec<Run>, Error> {
        if let Some(id) = self.pin {
            return Ok(Vec::from_iter(client.find(&format!("actions/runs/{id}"))?));
        }
        let query = [("event", "pull_request"), ("branch", &self.pull.head.name), ("status", "completed")];
        let pages = client.pages::<Runs>(&format!("actions/workflows/{}/runs", self.policy.workflow_file()), &query)?;
        let mut runs = Vec::from_iter(pages.into_iter().flat_map(|page| page.workflow_runs));
        runs.sort_by_key(|run| Reverse(run.created_at));
        Ok(runs)
    }

    pub(crate) fn judge_present_labels(&self) -> Result<(), Refusal> {
        self.wrong_labels(&self.pull.label_names()).map_or(Ok(()), |it| Err(Cause::Labels(self.pull.number, it).into()))
    }

    fn wrong_labels(&self, labels: &[&str]) -> Option<WrongLabels> {
        let present =
            |names: &[String]| Vec::from_iter(names.iter().filter(|it| labels.contains(&it.as_str())).cloned());
        let incompatible = present(&self.policy.incompatible_labels);
        if !incompatible.is_empty() && !self.is_staging() {
            return Some(WrongLabels::Incompatible(incompatible));
        }
        let full = &self.policy.full_sweep_labels;
        present(full).is_empty().then(|| WrongLabels::NotFull(full.clone()))
    }

    fn flaw_of_run(&self, run: &Run, commits: &[Commit], timeline: &[TimelineItem]) -> Option<Flaw> {
        let word = |field: &Option<String>| field.clone().unwrap_or_else(|| "unknown".to_owned());
        let (status, conclusion) = (word(&run.status), word(&run.conclusion));
        let wanted = format!(".github/workflows/{}", self.policy.workflow_file());
        // A path may end in `@ref`.
        let other_path = run.path.as_ref().filter(|path| path.split('@').next() != Some(&wanted));
        // GitHub lists only a pull request's first 250 commits.
        let is_own_commit = run.head_sha == self.pull.head.sha || commits.iter().any(|it| it.sha == run.head_sha);
        let names_pull = run.pull_requests.iter().flatten().any(|it| it.number == self.pull.number);
        let is_own = is_own_commit || (self.is_staging() && self.pin.is_some() && names_pull);

        Some(if run.event != "pull_request" {
            Flaw::OtherEvent(run.event.clone())
        } else if let Some(found) = other_path {
            Flaw::OtherWorkflow { found: found.clone(), wanted }
        } else if status != "completed" {
            Flaw::Unfinished(status)
        } else if !["success", "failure", "cancelled"].contains(&conclusion.as_str()) {
            Flaw::Conclusion(conclusion)
        } else if !is_own {
            Flaw::OtherCommit(run.head_sha.clone())
        } else if conclusion != "success" && self.pin.is_none() && !self.is_staging() {
            Flaw::NotPinned(conclusion)
        } else {
            Flaw::Labels(self.wrong_labels(&labels_at(timeline, run.created_at))?)
        })
    }

    fn flaw_of_artifacts(&self, artifacts: &[Artifact]) -> Option<Flaw> {
        if !artifacts.iter().any(|it| it.holds_benchmarks() || it.holds_evals()) {
            return Some(Flaw::NoArtifact("`results_bmk`, `eval_results_all` or `bmk_agentic_*`"));
        }
        let lacks_metadata = self.is_staging() && artifacts.iter().all(|it| it.name != "changelog-metadata");
        lacks_metadata.then_some(Flaw::NoArtifact("`changelog-metadata`"))
    }

    fn flaw_of_change(&self, swept: &Change, head: &Change) -> Option<Flaw> {
        match swept.differences(head, &self.policy.changelog) {
            Some(files) => (!files.is_empty()).then_some(Flaw::Stale(files)),
            None => Some(Flaw::CutOff),
        }
    }

    fn is_staging(&self) -> bool {
        matches!(self.purpose, Purpose::Stage)
    }
}

/// The labels at a moment. The label that starts a run is added in the same second, so that second counts.
fn labels_at(timeline: &[TimelineItem], moment: Timestamp) -> Vec<&str> {
    let mut items = Vec::from_iter(timeline.iter().filter(|item| item.created_at.is_some_and(|time| time <= moment)));
    items.sort_by_key(|item| item.created_at);
    let mut labels = BTreeSet::new();
    for item in items {
        match (item.event.as_deref(), &item.label) {
            (Some("labeled"), Some(label)) => labels.insert(label.name.as_str()),
            (Some("unlabeled"), Some(label)) => labels.remove(label.name.as_str()),
            _ => false,
        };
    }
    labels.into_iter().collect()
}
