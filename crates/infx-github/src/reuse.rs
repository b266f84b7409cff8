//! Whether a pull request's sweep may stand in for a new one.
//!
//! A maintainer asks for that in a comment. It is granted only if the sweep was a full one, and measured the same
//! change that the pull request makes now.

use crate::command::Command;
use crate::model::{Comment, Commit, Numbered, Pull, Run};
use crate::refusal::Cause;
use crate::sweeps::{Purpose, Rules, Sweep};
use crate::{Client, Error, Policy, Refusal};

/// What started a workflow's run, as its `github` context says.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Event {
    /// Such as `push` or `pull_request`.
    pub name: String,
    /// A pull request's action, such as `synchronize`.
    pub action: String,
    /// The whole ref, such as `refs/heads/main`.
    pub git_ref: String,
    /// The pushed commit.
    pub commit: String,
    /// The pull request's number.
    pub pr_number: Option<u64>,
}

/// Whether the sweep runs, and if not, whose results are used.
#[derive(Debug)]
pub struct Decision {
    reason: String,
    pr_number: Option<u64>,
    skips_pr_sweep: bool,
    source: Option<Run>,
}

impl Decision {
    /// The id of the run whose results a push to `main` publishes, in place of sweeping.
    pub fn source_run(&self) -> Option<u64> {
        self.source.as_ref().map(|run| run.id)
    }

    /// Whether a push to a pull request needs no new sweep.
    pub fn skips_pr_sweep(&self) -> bool {
        self.skips_pr_sweep
    }

    /// The names and values of a workflow step's outputs.
    pub fn outputs(&self) -> Vec<(&'static str, String)> {
        let of_source = |field: fn(&Run) -> String| self.source.as_ref().map(field).unwrap_or_default();
        vec![
            ("reuse-enabled", self.source.is_some().to_string()),
            ("skip-pr-sweep", self.skips_pr_sweep.to_string()),
            ("reuse-source-run-id", of_source(|run| run.id.to_string())),
            ("reuse-source-run-attempt", of_source(|run| run.attempt().to_string())),
            ("reuse-source-run-url", of_source(|run| run.html_url.clone())),
            ("reuse-source-pr-number", self.pr_number.map(|number| number.to_string()).unwrap_or_default()),
            ("reuse-source-head-sha", of_source(|run| run.head_sha.clone())),
            ("reuse-reason", self.reason.clone()),
        ]
    }

    fn sweep(pr_number: Option<u64>, reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), pr_number, skips_pr_sweep: false, source: None }
    }

    fn not_asked(number: u64, policy: &Policy) -> Self {
        Self::sweep(Some(number), format!("pull request #{number} has no authorised {}", policy.reuse_command))
    }
}

/// Decides a push to a pull request or to `main`. Any other event sweeps as usual, and needs no request.
///
/// If reuse was asked for and no run counts, a pull request sweeps again, and a push to `main` is refused.
pub fn decide(client: &Client, policy: &Policy, event: &Event) -> Result<Result<Decision, Refusal>, Error> {
    match (event.name.as_str(), event.pr_number) {
        ("pull_request", Some(number)) if event.action == "synchronize" => gate(client, policy, number).map(Ok),
        ("pull_request", None) if event.action == "synchronize" => Ok(Err(Cause::NoNumber.into())),
        ("push", _) if event.git_ref == "refs/heads/main" => push(client, policy, &event.commit),
        _ => Ok(Ok(Decision::sweep(None, "the event is a push neither to main nor to a pull request"))),
    }
}

fn gate(client: &Client, policy: &Policy, number: u64) -> Result<Decision, Error> {
    let comments: Vec<Comment> = client.list(&format!("issues/{number}/comments"))?;
    let Some((Command { pin }, _)) = Command::to_reuse(&comments, policy) else {
        return Ok(Decision::not_asked(number, policy));
    };
    let pull: Pull = client.get(&format!("pulls/{number}"))?;
    Ok(
        match (Rules { policy, purpose: Purpose::Reuse { base: &pull.base.name }, pull: &pull, pin }).search(client)? {
            Ok(Sweep { run, .. }) => {
                Decision { skips_pr_sweep: true, ..Decision::sweep(Some(number), granted(number, &run)) }
            }
            Err(refusal) => Decision::sweep(Some(number), refusal.to_string()),
        },
    )
}

fn push(client: &Client, policy: &Policy, commit: &str) -> Result<Result<Decision, Refusal>, Error> {
    let pulls: Vec<Numbered> = client.list(&format!("commits/{commit}/pulls"))?;
    let all = Vec::from_iter(pulls.iter().map(|pull| pull.number));
    for &number in &all {
        let comments: Vec<Comment> = client.list(&format!("issues/{number}/comments"))?;
        match Command::to_reuse(&comments, policy) {
            Some(_) if all.len() > 1 => return Ok(Err(Cause::SeveralPulls { all, asking: number }.into())),
            Some((Command { pin }, _)) => return merged(client, policy, commit, number, pin),
            None => {}
        }
    }
    Ok(Ok(match all[..] {
        [] => Decision::sweep(None, "the commit belongs to no pull request"),
        [number] => Decision::not_asked(number, policy),
        _ => Decision::sweep(None, "the commit belongs to several pull requests"),
    }))
}

fn merged(
    client: &Client,
    policy: &Policy,
    commit: &str,
    number: u64,
    pin: Option<&str>,
) -> Result<Result<Decision, Refusal>, Error> {
    let pull: Pull = client.get(&format!("pulls/{number}"))?;
    let rules = Rules { policy, purpose: Purpose::Reuse { base: &pull.base.name }, pull: &pull, pin };
    if let Err(refusal) = rules.judge_present_labels() {
        return Ok(Err(refusal));
    }
    if pull.merged_at.is_none() {
        return Ok(Err(Cause::NotMerged(number).into()));
    }
    // `main` itself may now contain the pull request's commits, and would show no change at either.
    let path = format!("commits/{commit}");
    let Some(before) = client.get::<Commit>(&path)?.parents.into_iter().next() else {
        return Err(Error::Reply { request: format!("GET {path}"), reason: "the merge has no parent".into() });
    };
    let found = Rules { purpose: Purpose::Reuse { base: &before.sha }, ..rules }.search(client)?;
    Ok(found.map(|Sweep { run, .. }| {
        let decision = Decision::sweep(Some(number), granted(number, &run));
        Decision { source: Some(run), ..decision }
    }))
}

fn granted(number: u64, run: &Run) -> String {
    format!("pull request #{number} reuses run {}, which measured the same change at {}", run.id, run.head_sha)
}
