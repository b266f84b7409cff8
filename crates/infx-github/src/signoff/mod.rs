//! The mechanical checks behind a code owner's sign-off.
//!
//! The pull request's comments and runs come from GitHub, and its files from a clone. What it is judged by (owners,
//! checklist, settings, thresholds and golden curves) comes from the main branch.

mod checklist;
mod findings;
mod owners;
mod page;
mod results;
mod submission;

use infx_source::{Files, Git};

use self::checklist::{SignOff, TEMPLATE};
use self::findings::Sorter;
use self::owners::CodeOwners;
use self::page::Check;
pub use self::page::Review;
use self::submission::Submission;
use crate::command::Command;
use crate::model::{Comment, Pull};
use crate::sweeps::{Purpose, Rules};
use crate::{Client, Error, Policy};

const UNSIGNED: &str = "no code owner has posted the checklist yet";
const NOTHING_RUNS: &str = "the changelog asks for no job";

/// How to review.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Which sweeps and commands count.
    pub policy: Policy,
    /// The clone's name for the main branch. By default the first of the [usual ones](infx_changelog::git::main_ref).
    pub main_ref: Option<String>,
}

/// Decides every mechanical check at the pull request's head, which the clone must have. Nothing is written to GitHub.
pub fn review(client: &Client, clone: &Git, pr_number: u64, options: &Options) -> Result<Review, Error> {
    let pull: Pull = client.get(&format!("pulls/{pr_number}"))?;
    let main_ref = match &options.main_ref {
        Some(name) => name,
        None => infx_changelog::git::main_ref(clone)?.unwrap_or("main"),
    };
    let submission = Submission::read(clone, main_ref, &client.repository, &pull)?;
    let conversation: Vec<Comment> = client.list(&format!("issues/{pr_number}/comments"))?;
    let reviews = client.list(&format!("pulls/{pr_number}/reviews"))?;
    let inline = client.list(&format!("pulls/{pr_number}/comments"))?;
    let (owner, sign_off) =
        signer(client, &submission, SignOff::among([conversation.clone(), reviews, inline].concat()))?;
    let sign_off = sign_off.as_ref();

    let command = Command::to_reuse(&conversation, &options.policy);
    let pin = command.as_ref().and_then(|(command, _)| command.pin);
    let rules = Rules { policy: &options.policy, purpose: Purpose::Reuse { base: &pull.base.name }, pull: &pull, pin };
    let (sweep, evals) = sweep_and_evals(client, &submission, rules, sign_off)?;

    let recipe = match sign_off {
        _ if submission.rows().all(|row| row.deployment.multi_node().is_some() || row.deployment.is_disagg()) => {
            Check::not_applicable("no single-node config is swept")
        }
        Some(sign_off) => sign_off.judge_recipe(client)?,
        None => Check::failed(UNSIGNED),
    };
    let name = &options.policy.reuse_command;
    let reuse = match command {
        Some((_, comment)) => Check::passed(format!("`{}` posted `{name}`", comment.login())).at(&comment.html_url),
        None if submission.runs_nothing() => Check::not_applicable(NOTHING_RUNS),
        None => Check::failed(format!("no maintainer has posted `{name}`")),
    };
    let template = match (submission.main.optional_source(TEMPLATE)?, sign_off) {
        (None, _) => Check::not_applicable(format!("the main branch has no `{TEMPLATE}`")),
        (Some(template), Some(sign_off)) => sign_off.judge_boxes(template.body()),
        (Some(_), None) => Check::failed(UNSIGNED),
    };

    let mut checks = Vec::new();
    if pull.state != "open" || pull.draft {
        checks.push(("State", Check::failed("only an open pull request that is no draft can be signed off")));
    }
    checks.extend([("0 Owner", owner), ("1 Sweep", sweep), ("2 Evals", evals)]);
    checks.extend([("3 Recipe", recipe), ("4 Reuse", reuse), ("5 Template", template)]);
    checks.extend(Sorter { submission: &submission, sign_off, pr_number }.checks());
    Ok(Review { head: pull.head.sha, checks })
}

/// The newest sign-off of an owner, so that a stranger's cannot undo it. Failing that, the newest.
fn signer(
    client: &Client,
    submission: &Submission,
    sign_offs: Vec<SignOff>,
) -> Result<(Check, Option<SignOff>), Error> {
    let place = owners::PLACES.into_iter().find(|place| submission.main.exists(place));
    let Some(place) = place else {
        return Ok((Check::failed("the main branch has no CODEOWNERS file"), sign_offs.into_iter().next()));
    };
    let file = CodeOwners::parse(submission.main.source(place)?.body());
    let mut newest = None;
    for sign_off in sign_offs {
        let Comment { html_url, .. } = &sign_off.comment;
        let login = sign_off.comment.login();
        let check = file.judge(login, &file.matches(client, login)?, &submission.changed_paths).at(html_url);
        if !check.has_failed() {
            return Ok((check, Some(sign_off)));
        }
        newest.get_or_insert((check, Some(sign_off)));
    }
    Ok(newest.unwrap_or_else(|| (Check::failed(UNSIGNED), None)))
}

/// Judges the run that a merge would reuse.
fn sweep_and_evals(
    client: &Client,
    submission: &Submission,
    rules: Rules<'_>,
    sign_off: Option<&SignOff>,
) -> Result<(Check, Check), Error> {
    let without_sweep = |check| Ok((check, Check::failed("there is no sweep to take scores from")));
    let Some(plan) = &submission.plan else {
        return without_sweep(Check::failed("there is no plan until the errors below are fixed"));
    };
    if submission.runs_nothing() {
        return Ok((Check::not_applicable(NOTHING_RUNS), Check::not_applicable(NOTHING_RUNS)));
    }
    let sweep = match rules.search(client)? {
        Ok(sweep) => sweep,
        Err(refusal) => return without_sweep(Check::failed(refusal.to_string())),
    };
    let (mut coverage, evals) = results::judge(client, &sweep, plan, &submission.main)?;
    // A later change needs a later sweep, so this also catches a push after the sign-off.
    if !coverage.has_failed() && sign_off.is_some_and(|it| it.time() < Some(sweep.run.created_at)) {
        coverage =
            Check::failed(format!("the sign-off is older than run {}, which it vouches for: sign again", sweep.run.id));
    }
    Ok((coverage.at(&sweep.run.html_url), evals))
}
