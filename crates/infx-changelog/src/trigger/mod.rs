//! Whether a GitHub event starts a sweep, with which flags, and if not, why.
//!
//! ```
//! use infx_changelog::trigger::{Event, Facts, Reason, decide};
//! use infx_source::Source;
//!
//! let payload = r#"{"action": "synchronize", "repository": {"full_name": "lab/bench"}, "pull_request": {
//!     "draft": true, "labels": [{"name": "sweep-enabled"}], "head": {"repo": {"full_name": "lab/bench"}}}}"#;
//! let event = Event::parse(&Source::new("event.json", payload))?;
//!
//! assert_eq!(decide(&event, &Facts::default(), &[]), Err(vec![Reason::Draft]));
//! # Ok::<(), infx_source::Findings>(())
//! ```

mod event;
mod facts;
mod report;

use std::fmt;

use infx_source::suggest::{closest, excerpt, quoted_list};

pub use self::event::Event;
use self::event::PullRequest;
pub use self::facts::Facts;
pub use self::report::Report;

const SKIP_MARK: &str = "[skip-sweep]";
const ACTIONS: [&str; 4] = ["ready_for_review", "synchronize", "labeled", "unlabeled"];
const MODIFIERS: [&str; 3] = ["all-evals", "evals-only", "agentx-fast"];

const FULL: Sweep =
    Sweep { label: None, trim_conc: false, canary: false, fail_fast: false, all_evals: false, evals_only: false };
const BY_LABEL: [Sweep; 5] = [
    Sweep { label: Some("sweep-enabled"), trim_conc: true, ..FULL },
    Sweep { label: Some("full-sweep-enabled"), canary: true, ..FULL },
    Sweep { label: Some("full-sweep-fail-fast"), canary: true, fail_fast: true, ..FULL },
    Sweep { label: Some("full-sweep-fail-fast-no-canary"), fail_fast: true, ..FULL },
    Sweep { label: Some("non-canary-full-sweep-enabled"), ..FULL },
];

/// The labels that start a sweep of every point.
pub fn full_sweep_labels() -> impl Iterator<Item = &'static str> {
    BY_LABEL.into_iter().filter(|sweep| !sweep.trim_conc).filter_map(|sweep| sweep.label)
}

/// How a sweep runs. The default is the full sweep of a push.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sweep {
    /// The label that asks for it.
    pub label: Option<&'static str>,
    /// Only each recipe's lowest concurrency runs.
    pub trim_conc: bool,
    /// One small job runs first, and the rest only if it passes.
    pub canary: bool,
    /// The first failed job cancels the rest.
    pub fail_fast: bool,
    /// Evals run on every eligible row.
    pub all_evals: bool,
    /// No throughput job runs.
    pub evals_only: bool,
}

impl Sweep {
    /// The flags to give `infx-changelog plan`.
    pub fn plan_flags(&self) -> Vec<&'static str> {
        let flags =
            [("--trim-conc", self.trim_conc), ("--all-evals", self.all_evals), ("--evals-only", self.evals_only)];
        flags.into_iter().filter_map(|(flag, is_set)| is_set.then_some(flag)).collect()
    }
}

/// Why an event starts no sweep.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// It is neither a push nor about a pull request.
    OtherEvent,
    /// The push or pull request is for this branch, and not for the main one.
    OtherBranch(String),
    /// The changelog did not change.
    Untouched,
    /// This action on a pull request starts nothing.
    Action(String),
    /// This label, which was added or removed, has no bearing on sweeps.
    UnrelatedLabel(String),
    /// The pull request is a draft.
    Draft,
    /// The pull request comes from another repository.
    Fork,
    /// The head commit's message has `[skip-sweep]`.
    SkipMark,
    /// There is no sweep label. One of the pull request's labels may be a misspelling of this one.
    NoLabel(Option<&'static str>),
    /// There are several sweep labels. This is a mistake, and not a choice.
    SeveralLabels(Vec<&'static str>),
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let labels = || quoted_list(BY_LABEL.iter().filter_map(|sweep| sweep.label));
        match self {
            Self::OtherEvent => write!(f, "only a push or a pull request starts a sweep"),
            Self::OtherBranch(name) => write!(f, "the change is for `{}`, not for the main branch", excerpt(name)),
            Self::Untouched => write!(f, "the changelog is untouched: append an entry with `infx-changelog add`"),
            Self::Action(name) => write!(f, "the action `{}` is not one of {}", excerpt(name), quoted_list(ACTIONS)),
            Self::UnrelatedLabel(name) => write!(f, "the label `{}` is unrelated to sweeps", excerpt(name)),
            Self::Draft => write!(f, "the pull request is a draft: mark it ready for review"),
            Self::Fork => write!(f, "the pull request comes from a fork: push its branch to this repository"),
            Self::SkipMark => write!(f, "the head commit's message has `{SKIP_MARK}`"),
            Self::NoLabel(Some(meant)) => write!(f, "the pull request has no sweep label: did you mean `{meant}`?"),
            Self::NoLabel(None) => write!(f, "the pull request has no sweep label: add one of {}", labels()),
            Self::SeveralLabels(names) => {
                write!(f, "the sweep labels {} conflict: keep exactly one", quoted_list(names))
            }
        }
    }
}

/// The sweep that an event starts, or every reason why it starts none.
///
/// A fact that is unknown does not stop a sweep. Adding or removing one of `priority_labels` restarts it.
pub fn decide(event: &Event, facts: &Facts, priority_labels: &[&str]) -> Result<Sweep, Vec<Reason>> {
    let mut reasons = Vec::from_iter((facts.touches_changelog == Some(false)).then_some(Reason::Untouched));
    let sweep = match (&event.pull_request, &event.pushed_ref) {
        (Some(request), _) => {
            reasons.extend(action_reason(event, priority_labels));
            reasons.extend(request_reasons(event, request, facts));
            labelled_sweep(request).map_err(|reason| reasons.push(reason)).unwrap_or_default()
        }
        (None, Some(pushed)) if event.workflow.is_none() && !event.deleted => {
            let name = pushed.strip_prefix("refs/heads/").unwrap_or(pushed);
            reasons.extend((name != event.main_branch()).then(|| Reason::OtherBranch(name.to_owned())));
            FULL
        }
        _ => return Err(vec![Reason::OtherEvent]),
    };
    if reasons.is_empty() { Ok(sweep) } else { Err(reasons) }
}

impl Event {
    /// Whether the event is about a pull request.
    pub fn is_pull_request(&self) -> bool {
        self.pull_request.is_some()
    }

    /// The pull request's number.
    pub fn pr_number(&self) -> Option<u64> {
        self.pull_request.as_ref()?.number
    }
}

fn action_reason(event: &Event, priority_labels: &[&str]) -> Option<Reason> {
    let action = event.action.as_deref().unwrap_or_default();
    if !ACTIONS.contains(&action) {
        return Some(Reason::Action(action.to_owned()));
    }
    let label = &event.label.as_ref().filter(|_| action.ends_with("labeled"))?.name;
    let sweep_labels = BY_LABEL.iter().filter_map(|sweep| sweep.label);
    let is_related = sweep_labels.chain(MODIFIERS).any(|name| name.eq_ignore_ascii_case(label))
        || priority_labels.iter().any(|name| name.eq_ignore_ascii_case(label));
    (!is_related).then(|| Reason::UnrelatedLabel(label.clone()))
}

fn request_reasons(event: &Event, request: &PullRequest, facts: &Facts) -> impl Iterator<Item = Reason> {
    let name = |repository: &Option<event::Repository>| Some(repository.as_ref()?.full_name.as_ref()?.to_lowercase());
    let (from, to) = (name(&request.head.repo), name(&event.repository).or_else(|| name(&request.base.repo)));
    let target = request.base.name.clone().filter(|name| name != event.main_branch());
    let is_skipped = facts.head_message.as_ref().is_some_and(|message| message.contains(SKIP_MARK));
    let reasons = [
        target.map(Reason::OtherBranch),
        request.draft.then_some(Reason::Draft),
        (from.is_none() || from != to).then_some(Reason::Fork),
        is_skipped.then_some(Reason::SkipMark),
    ];
    reasons.into_iter().flatten()
}

/// GitHub compares labels without regard to case.
fn labelled_sweep(request: &PullRequest) -> Result<Sweep, Reason> {
    let has = |name: &str| request.labels.iter().any(|label| label.name.eq_ignore_ascii_case(name));
    let asked: Vec<&Sweep> = BY_LABEL.iter().filter(|sweep| sweep.label.is_some_and(has)).collect();
    match asked[..] {
        [sweep] => Ok(Sweep { all_evals: has("all-evals"), evals_only: has("evals-only"), ..*sweep }),
        [] => {
            let known = || BY_LABEL.iter().filter_map(|sweep| sweep.label);
            Err(Reason::NoLabel(request.labels.iter().find_map(|label| closest(&label.name, known()))))
        }
        _ => Err(Reason::SeveralLabels(asked.iter().filter_map(|sweep| sweep.label).collect())),
    }
}
