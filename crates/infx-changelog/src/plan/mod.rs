//! From new entries to the jobs that they ask for.

mod append_only;
mod claims;
mod edited_recipes;
mod keys;

use std::num::NonZeroU32;

use infx_config::{Edition, Repository, ScenarioKind, Survey};
use infx_matrix::{ChangelogMetadata, Error, Evals, Plan, PlanEntry, Row, Selection, expand, trim};
use infx_source::{Diagnostic, Files, Findings, Location, Severity};

use self::claims::{Claims, Group};
use crate::{Added, Change, Entry, Links, Strictness, rule};

/// A repository's configs, and the files that they were read from.
#[derive(Clone, Copy, Debug)]
pub struct Configs<'a> {
    repository: &'a Repository,
    files: &'a dyn Files,
    findings: &'a [Diagnostic],
}

impl<'a> Configs<'a> {
    /// Configs that are all valid.
    pub fn new(repository: &'a Repository, files: &'a dyn Files) -> Self {
        Self { repository, files, findings: &[] }
    }

    /// Configs that may have mistakes, which the caller reports. No finding here merely follows from one.
    pub fn surveyed(survey: &'a Survey, files: &'a dyn Files) -> Self {
        Self { repository: &survey.repository, files, findings: &survey.findings }
    }

    fn errors(self) -> impl Iterator<Item = &'a Diagnostic> {
        self.findings.iter().filter(|found| found.severity == Severity::Error)
    }

    /// The keys, with those of the configs that have mistakes.
    fn all_keys(self) -> impl Iterator<Item = &'a str> {
        self.repository.keys().chain(self.errors().filter_map(|found| found.subject.as_deref()))
    }

    /// Where a whole master file could not be read, any key may be in it.
    fn knows_keys(self) -> bool {
        self.errors().all(|found| found.subject.is_some())
    }

    fn rows(self, group: &Group<'_>, evals: Evals) -> Result<Vec<Row>, Error> {
        let mut selection = Selection::keys(group.keys.iter().copied()).with_evals(evals);
        selection.scenarios.clone_from(&group.scenarios);
        Ok(expand(self.repository, self.files, &selection)?.rows)
    }
}

/// The flags that apply to every entry of a sweep.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SweepOptions {
    /// Keep only the lowest concurrency of each throughput recipe.
    pub trim_conc: bool,
    /// Run evals on every eligible row.
    pub all_evals: bool,
    /// Run no throughput jobs.
    pub evals_only: bool,
}

/// Turns a [`Change`] into a sweep, and applies the rules that need configs.
#[derive(Clone, Copy, Debug)]
pub struct Planner<'a> {
    head: Configs<'a>,
    base: Option<Configs<'a>>,
    options: SweepOptions,
}

impl<'a> Planner<'a> {
    /// A planner for the head's configs.
    pub fn new(head: Configs<'a>) -> Self {
        Self { head, base: None, options: SweepOptions::default() }
    }

    /// Adds the base's configs, which are needed only if the change [needs them](Change::needs_base).
    #[must_use]
    pub fn with_base(self, base: Configs<'a>) -> Self {
        Self { base: Some(base), ..self }
    }

    /// Sets the sweep's flags.
    #[must_use]
    pub fn with_options(self, options: SweepOptions) -> Self {
        Self { options, ..self }
    }

    /// The sweep for the new entries. Links and bytes are not judged. The refs are only recorded.
    pub fn plan(&self, change: &Change, base_ref: &str, head_ref: &str) -> Result<Plan, Error> {
        let mut findings = change.obstacles();
        findings.extend(self.check_entries(change.added()));
        findings.extend(self.head.errors().cloned());
        findings.or_value(())?;

        self.assemble(change.added(), base_ref, head_ref)
    }

    /// The gate: everything that [`Change::check`] finds, and whatever else [`plan`](Self::plan) would refuse.
    ///
    /// It also refuses an `append-only` change that edits the recipe of an old point. InferenceX plans those.
    pub fn validate(&self, change: &Change, links: &Links, strictness: Strictness) -> Result<Findings, Error> {
        let mut findings = change.check(links, strictness);
        let mistakes = self.check_entries(change.added());
        if mistakes.is_empty() && self.head.errors().next().is_none() {
            findings.extend(match self.assemble(change.added(), "", "") {
                Ok(_) => self.edited_recipes(change),
                Err(Error::Source(infx_source::Error::Invalid(found))) => found,
                Err(error) => return Err(error),
            });
        }
        findings.extend(mistakes);
        Ok(findings.sorted())
    }

    /// The errors in entries that show without expanding them: unknown keys, and fields that do not fit the sweep.
    pub fn check_entries(&self, added: &[Added]) -> Findings {
        let append_only = added.iter().find(|added| added.entry().append_only);
        let mut findings = Findings::new();
        for added in added {
            let patterns = added.patterns().filter(|_| self.head.knows_keys());
            let mistakes = patterns.filter_map(|(pattern, place)| self.pattern_mistake(added.entry(), pattern, place));
            findings.extend(mistakes.take(Findings::LIMIT.saturating_sub(findings.len())));
            findings.extend(self.flag_conflict(added).into_iter().chain(self.later_fields(added)));
            findings.extend(append_only::of_video(added));
            findings.extend(append_only.filter(|_| !added.entry().append_only).map(|other| {
                let message = "if one new entry is `append-only`, every new entry must be";
                Diagnostic::error(rule::APPEND_ONLY, added.field_location("append-only"), message)
                    .with_related(other.field_location("append-only"), "set here")
                    .with_help("move one kind to a pull request of its own")
            }));
        }
        findings
    }

    /// The throughput rows and then the eval rows that an entry would run if it were alone, `append-only` aside.
    pub fn rows_of(&self, entry: &Entry) -> Result<Vec<Row>, Error> {
        let mut rows = Vec::new();
        for group in Claims::default().claim(entry, self.head.repository) {
            if self.runs_throughput(entry) {
                rows.extend(self.head.rows(&group, Evals::None)?);
            }
            if runs_evals(entry) {
                rows.extend(self.eval_rows(entry, &group)?);
            }
        }
        Ok(rows)
    }

    /// An error for each recipe value that an `append-only` change edits, where old points run on it.
    pub(crate) fn edited_recipes(&self, change: &Change) -> Findings {
        let first = change.added().iter().find(|added| added.entry().append_only);
        let sides = first.zip(self.base).filter(|_| self.head.repository.edition().binds_recipes());
        sides.map(|(added, base)| edited_recipes::between(added, base, self.head)).unwrap_or_default()
    }

    fn pattern_mistake(&self, entry: &Entry, pattern: &str, place: Location) -> Option<Diagnostic> {
        if entry.retired {
            return keys::not_retired(pattern, place, self.base?, self.head);
        }
        keys::unmatched(pattern, place.clone(), self.head)
            .or_else(|| keys::unselected_video(entry, pattern, place, self.head.repository))
    }

    fn flag_conflict(&self, added: &Added) -> Option<Diagnostic> {
        let flags = [("--all-evals", self.options.all_evals), ("--evals-only", self.options.evals_only)];
        let (flag, _) = flags.into_iter().find(|(_, is_given)| *is_given)?;
        let field = added.entry().fields_against_evals().next()?;
        let message = format!("`{flag}` asks for evals, but `{field}` runs none");
        let found = Diagnostic::error(rule::EVAL_CONFLICT, added.field_location(field), message);
        Some(found.with_help(format!("drop the flag, or the label that sets it, or delete `{field}`")))
    }

    /// The errors for what only a later edition has.
    fn later_fields(&self, added: &Added) -> impl Iterator<Item = Diagnostic> {
        let edition = self.head.repository.edition();
        let fields = [("no-evals", edition.has_no_evals(), "2026-09"), ("retired", edition.has_retired(), "2026-11")];
        let later =
            fields.into_iter().filter(|(field, is_known, _)| !is_known && added.item.node().get(field).is_some());
        let fields = later.map(move |(field, _, since)| {
            let message = format!("edition {edition} has no field `{field}`");
            Diagnostic::error("unknown-field", added.field_location(field), message)
                .with_help(format!("delete it, or set `edition: {since}` in infx.yaml"))
        });
        let video = (added.entry().selects(ScenarioKind::VideoGeneration) && !edition.has_video()).then(|| {
            let message = format!("edition {edition} has no scenario `video-generation`");
            Diagnostic::error("invalid-value", added.field_location("scenario-type"), message)
                .with_help("use `fixed-seq-len` or `agentic-coding`")
        });
        fields.chain(video)
    }

    fn assemble(&self, added: &[Added], base_ref: &str, head_ref: &str) -> Result<Plan, Error> {
        let (repository, edition) = (self.head.repository, self.head.repository.edition());
        if self.base.is_none() && added.iter().any(|added| added.entry().retired) {
            return Err(Error::Inconsistent("`retired` needs the base's configs".to_owned()));
        }
        let (throughput, evals) = self.rows(added)?;
        let throughput = if self.options.trim_conc { trim(throughput, edition) } else { throughput };
        let entries = added.iter().map(|added| recorded(added.entry(), edition)).collect();
        Ok(Plan::assemble(throughput, evals, ChangelogMetadata::new(base_ref, head_ref, entries), repository)?)
    }

    /// The throughput rows and the eval rows.
    fn rows(&self, added: &[Added]) -> Result<(Vec<Row>, Vec<Row>), Error> {
        let repository = self.head.repository;
        let base = self.base_for(added)?;
        let (mut throughput, mut evals) = (Vec::new(), Vec::new());
        let (mut throughput_claims, mut eval_claims) = (Claims::default(), Claims::default());
        // The widest choice of evals must be the one that claims a key.
        let (widest, others): (Vec<_>, Vec<_>) = added.iter().partition(|added| added.entry().all_evals);
        for added in widest.into_iter().chain(others) {
            let entry = added.entry();
            if self.runs_throughput(entry) {
                for group in throughput_claims.claim(entry, repository) {
                    let rows = self.head.rows(&group, Evals::None)?;
                    throughput.extend(match base {
                        Some(base) => {
                            append_only::new_points(added, &base.rows(&group, Evals::None)?, &rows, repository)?
                        }
                        None => rows,
                    });
                }
            }
            if runs_evals(entry) {
                for group in eval_claims.claim(entry, repository) {
                    evals.extend(self.eval_rows(entry, &group)?);
                }
            }
        }
        Ok((throughput, evals))
    }

    /// The base's configs if the sweep is append-only, once the change is known to stay within its entries.
    fn base_for(&self, added: &[Added]) -> Result<Option<Configs<'a>>, Error> {
        let Some(first) = added.first().filter(|added| added.entry().append_only) else { return Ok(None) };
        let base = self.base.ok_or_else(|| Error::Inconsistent("`append-only` needs the base's configs".to_owned()))?;
        if let Some(broken) = base.errors().next() {
            let message = format!("`append-only` compares with the base, whose configs are not valid: {broken}");
            let found = Diagnostic::error(rule::APPEND_ONLY, first.field_location("append-only"), message);
            return Err(Findings::from(found.with_help("mend the base first, or delete `append-only`")).into());
        }
        Ok(append_only::out_of_scope(added, base.repository, self.head.repository).or_value(Some(base))?)
    }

    fn runs_throughput(&self, entry: &Entry) -> bool {
        !(self.options.evals_only || entry.evals_only || entry.all_evals)
    }

    fn eval_rows(&self, entry: &Entry, group: &Group<'_>) -> Result<Vec<Row>, Error> {
        let choice = if self.options.all_evals || entry.all_evals { Evals::All } else { Evals::Only };
        let least_ep = entry.eval_min_prefill_ep.map_or(0, NonZeroU32::get);
        let mut rows = self.head.rows(group, choice)?;
        rows.retain(|row| row.deployment.multi_node().is_none_or(|multi| multi.prefill.parallelism.ep >= least_ep));
        Ok(rows)
    }
}

fn runs_evals(entry: &Entry) -> bool {
    entry.fields_against_evals().next().is_none()
}

fn recorded(entry: &Entry, edition: Edition) -> PlanEntry {
    let mut recorded = PlanEntry::default();
    recorded.config_keys.clone_from(&entry.config_keys);
    recorded.description.clone_from(&entry.description);
    recorded.pr_link.clone_from(&entry.pr_link);
    recorded.scenario_type.clone_from(&entry.scenario_type);
    recorded.evals_only = entry.evals_only;
    recorded.all_evals = entry.all_evals;
    recorded.append_only = entry.append_only;
    recorded.no_evals = edition.has_no_evals().then_some(entry.no_evals);
    recorded.retired = edition.has_retired().then_some(entry.retired);
    recorded.eval_min_prefill_ep = entry.eval_min_prefill_ep.map(NonZeroU32::get);
    recorded
}
