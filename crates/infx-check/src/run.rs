//! Runs every rule, then applies levels, waivers and the base.

use std::collections::{HashMap, HashSet};

use infx_changelog::Strictness;
use infx_config::recipe::Unbound;
use infx_config::settings::{CheckSettings, Level};
use infx_source::yaml::Document;
use infx_source::{Diagnostic, Files, Findings, Severity, set_aside};
use jiff::civil::Date;

use crate::change::Change;
use crate::rules::{self, Scope, engine_patch, unused_waiver};
use crate::snapshot::Snapshot;
use crate::{Error, Options, unchecked};

/// The outcome of [`check`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The findings that are neither waived nor older than the change, in order.
    pub findings: Findings,
    /// What could not be checked, and why, in words.
    pub unchecked: Vec<String>,
    /// How many valid config keys there are.
    pub keys: usize,
    /// How many scripts were read.
    pub scripts: usize,
    /// How many recipes were read.
    pub recipes: usize,
    /// How many findings a waiver covers.
    pub waived: usize,
    /// How many findings the base has too. What a script serves is judged only for the keys that the change touches.
    pub inherited: usize,
}

/// Applies every rule to `head`. With a `base`, it also judges the change, and leaves out what the base has too.
///
/// Mistakes in files are findings. `Err` means that it could not look.
pub fn check(head: &dyn Files, base: Option<&dyn Files>, options: &Options) -> Result<Report, Error> {
    let head = Snapshot::load(head, options.edition)?;
    let base = base.map(|base| Snapshot::load_base(base, &head, options.edition)).transpose()?;
    let change = base.as_ref().map(|base| Change::between(base, &head, options)).transpose()?;
    if let Some(change) = &change {
        // What the other keys' scripts serve, they served at the base too. But a waiver must still find its use.
        head.follow_only(change.touched_keys().into_iter().chain(unused_waiver::keys_with_waivers(&head)).collect());
    }
    let today = options.today.unwrap_or_else(|| jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::now()).date());
    let mut found = of_state(&head, change.as_ref(), today, |_, _| true);
    found.extend(match &change {
        Some(change) => of_change(change, options)?,
        None => changelog_syntax(&head)?,
    });
    let mut findings = with_review(&head, found, base.is_some());

    let checks = &head.repository().settings().checks;
    findings.retain_mut(|found| apply_level(found, checks));
    let mut waived = remove(&mut findings, |found| checks.waivers.iter().any(|it| unused_waiver::covers(it, found)));
    let inherited = match &base {
        Some(base) if !findings.is_empty() => remove_inherited(&mut findings, base, today),
        _ => 0,
    };
    if base.as_ref().is_some_and(|base| engine_patch::is_waived_by_change(base.files, head.files, options.pr_number)) {
        waived += remove(&mut findings, |found| found.rule == engine_patch::RULE.name);
    }
    // Planning finds the unbound rows of the listed keys again.
    let mut seen = HashSet::new();
    findings.retain(|found| found.rule != Unbound::RULE || seen.insert(found.location.to_string()));
    Ok(Report {
        findings: Findings::from(findings).sorted(),
        unchecked: unchecked::reasons(&head, base.as_ref()),
        keys: head.repository().entries().len(),
        scripts: head.store.scripts().count(),
        recipes: head.store.recipes().count(),
        waived,
        inherited,
    })
}

/// `is_wanted` takes a rule's name and, for a rule on arms, the config key.
fn of_state(
    snapshot: &Snapshot<'_>,
    change: Option<&Change<'_>>,
    today: Date,
    is_wanted: impl Fn(&str, Option<&str>) -> bool,
) -> Vec<Diagnostic> {
    let own = rules::ALL.iter().flat_map(|rule| match rule.scope {
        Scope::State(check) if is_wanted(rule.name, None) => check(snapshot),
        Scope::Dated(check) if is_wanted(rule.name, None) => check(snapshot, change, today),
        Scope::Arm(check) => {
            snapshot.arms().filter(|it| is_wanted(rule.name, Some(&it.entry.key))).flat_map(check).collect()
        }
        _ => Vec::new(),
    });
    let borrowed = snapshot.survey.findings.iter().cloned().chain(infx_matrix::unbound(&snapshot.rows));
    // A runners file with an error has no hardware at all.
    let has_runners = snapshot.repository().runners().place().is_some();
    let obstacles = snapshot.obstacles.iter().filter(|found| has_runners || found.rule != "missing-hardware");
    borrowed.chain(once_per_cause(obstacles.cloned().chain(own))).collect()
}

fn of_change(change: &Change<'_>, options: &Options) -> Result<Vec<Diagnostic>, Error> {
    let mut findings = Vec::from_iter(change.obstacles.iter().cloned());
    if let Some(changelog) = &change.changelog {
        let strictness = if options.strict { Strictness::Strict } else { Strictness::Lenient };
        let found = change.planner.validate(changelog, &change.links, strictness)?;
        findings.extend(found.into_iter().filter(|found| !change.head.obstacles.contains(found)));
    }
    let own = rules::ALL
        .iter()
        .flat_map(|rule| if let Scope::Change(check) = rule.scope { check(change) } else { Vec::new() });
    findings.extend(once_per_cause(own));
    Ok(findings)
}

/// Without a base no entry can be told from history, which is not judged. But the file must still be YAML.
fn changelog_syntax(head: &Snapshot<'_>) -> Result<Vec<Diagnostic>, Error> {
    let mut findings = Findings::new();
    let source = head.files.optional_source(&head.repository().settings().paths.changelog);
    if let Some(source) = set_aside(source, &mut findings)?.flatten() {
        findings.extend(Document::parse_leniently(source).1.into_iter().filter(|found| found.rule != "duplicate-key"));
    }
    Ok(findings.into_iter().collect())
}

/// Adds what the rules on findings have to say.
fn with_review(snapshot: &Snapshot<'_>, mut findings: Vec<Diagnostic>, has_base: bool) -> Vec<Diagnostic> {
    for rule in rules::ALL {
        if let Scope::Findings(check) = rule.scope {
            findings.extend(check(snapshot, &findings, has_base));
        }
    }
    findings
}

/// A key's arms often share a fault, which is reported at the first.
fn once_per_cause(findings: impl Iterator<Item = Diagnostic>) -> impl Iterator<Item = Diagnostic> {
    let mut seen = HashSet::new();
    findings.filter(move |found| found.subject.is_none() || seen.insert(Identity::of(found)))
}

/// Whether the finding stays.
fn apply_level(finding: &mut Diagnostic, checks: &CheckSettings) -> bool {
    match checks.levels.get(finding.rule) {
        Some(Level::Ignore) => return false,
        _ if finding.severity == Severity::Note => {}
        Some(Level::Warning) => finding.severity = Severity::Warning,
        Some(Level::Error) => finding.severity = Severity::Error,
        None => {}
    }
    true
}

/// Each of the base's findings excuses one of the head's. One that the base waived excuses none.
fn remove_inherited(findings: &mut Vec<Diagnostic>, base: &Snapshot<'_>, today: Date) -> usize {
    let waivers = &base.repository().settings().checks.waivers;
    let mut old: HashMap<Identity, Vec<Diagnostic>> = HashMap::new();
    // Only the rules that found something need to run again; but a waiver may be used by any.
    let wanted: HashSet<_> =
        findings.iter().flat_map(|it| [(it.rule, None), (it.rule, it.subject.as_deref())]).collect();
    let is_wanted = |rule: &str, key: Option<&str>| {
        wanted.contains(&(rule, key)) || wanted.contains(&(unused_waiver::RULE.name, None))
    };
    for found in with_review(base, of_state(base, None, today, is_wanted), false) {
        if !waivers.iter().any(|waiver| unused_waiver::covers(waiver, &found)) {
            old.entry(Identity::of(&found)).or_default().push(found);
        }
    }
    let mut excuse = |found: &Diagnostic, is_match: &dyn Fn(&Diagnostic) -> bool| {
        let Some(alike) = old.get_mut(&Identity::of(found)) else { return false };
        alike.iter().position(is_match).map(|index| alike.swap_remove(index)).is_some()
    };
    // Among findings that read alike, those on an unchanged line are the old ones.
    let on_same_line = remove(findings, |found| excuse(found, &|other| line_text(other) == line_text(found)));
    on_same_line + remove(findings, |found| excuse(found, &|_| true))
}

fn line_text(finding: &Diagnostic) -> String {
    finding.location.source().line(finding.location.line()).text().trim().to_owned()
}

fn remove(findings: &mut Vec<Diagnostic>, mut goes: impl FnMut(&Diagnostic) -> bool) -> usize {
    let before = findings.len();
    findings.retain(|found| !goes(found));
    before - findings.len()
}

/// What makes two findings the same, wherever their lines have moved.
#[derive(PartialEq, Eq, Hash)]
struct Identity {
    rule: &'static str,
    file: String,
    headline: String,
}

impl Identity {
    fn of(finding: &Diagnostic) -> Self {
        Self { rule: finding.rule, file: finding.location.file().to_owned(), headline: finding.headline() }
    }
}
