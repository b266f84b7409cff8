//! What the pull request changes, read from a clone. Nothing of it is run or checked out.

use std::collections::{BTreeMap, BTreeSet};

use infx_changelog::{Change, Configs, Planner};
use infx_check::Impact;
use infx_config::project::{self, ProjectFiles};
use infx_config::{LoadOptions, Repository, ScenarioKind, Settings};
use infx_matrix::{Plan, Row};
use infx_source::{Diagnostic, Files, Git, Source};

use crate::Error;
use crate::model::Pull;

/// What the rules judge by. These are read from the main branch, so that a pull request cannot excuse itself.
const POLICY_PATHS: [&str; 3] = [infx_config::settings::FILE_NAME, "MODELS.md", "golden_al_distribution"];

/// The rules are shown no waiver for a patch, so that each patch reaches the reviewer, who must link its waiver.
pub(super) const WAIVERS: &str = "docs/waiver";

/// The rules that hold for whatever is swept, even if its fault is older than the change.
const RULES_OF_A_SWEEP: [&str; 4] = ["chat-template", "engine-patch", "golden-acceptance", "model-override"];

#[derive(Debug)]
pub(super) struct Submission {
    pub main: ProjectFiles,
    pub head: ProjectFiles,
    pub changed_paths: Vec<String>,
    /// `None` if errors in the configs or the changelog prevent one.
    pub plan: Option<Plan>,
    pub is_append_only: bool,
    /// Whether it adds a patch, and does not only sweep an older one.
    pub adds_patch: bool,
    pub findings: Vec<Diagnostic>,
    pub unchecked: Vec<String>,
}

impl Submission {
    pub(super) fn read(git: &Git, main_ref: &str, repository: &str, pull: &Pull) -> Result<Self, Error> {
        let (main, head) = (git.commit(main_ref)?, git.commit(&pull.head.sha)?);
        let base = git.merge_base(&main, std::slice::from_ref(&head))?;
        let listed = Git::new(project::checkout(git.folder())).run(&[
            "diff-tree",
            "-r",
            "--name-only",
            "--no-renames",
            "-z",
            base.as_str(),
            head.as_str(),
        ])?;
        let changed_paths = String::from_utf8_lossy(&listed).split_terminator('\0').map(str::to_owned).collect();

        let (main_files, head_files) = (project::at_revision(git, &main)?, project::at_revision(git, &head)?);
        let base_files = project::at_revision(git, &base)?;
        let (old, new) =
            (Judged { files: &base_files, main: &main_files }, Judged { files: &head_files, main: &main_files });
        let mut options = infx_check::Options::default();
        (options.repository, options.pr_number) = (Some(repository.to_owned()), pull.number.try_into().ok());
        options.strict = true;
        let report = infx_check::check(&new, Some(&old), &options)?;
        let mut findings = Vec::from_iter(report.findings);
        let adds_patch = findings.iter().any(|found| found.rule == "engine-patch");

        let changelog = Settings::load(&new)?.paths.changelog;
        let text = |files: &dyn Files| {
            Ok::<_, Error>(files.optional_source(&changelog)?.unwrap_or_else(|| Source::new(&changelog, "")))
        };
        let change = Change::between(text(&old)?, text(&new)?);
        let plan = plan(&change, &old, &new, &mut findings)?;
        let swept = BTreeSet::from_iter(plan.iter().flat_map(Plan::rows).filter_map(Row::key));
        if !swept.is_empty() {
            let mut older = faults_of_swept(&swept, &new, &options)?;
            older.retain(|found| !findings.contains(found));
            findings.extend(older);
        }
        let (is_append_only, unchecked) = (change.is_append_only(), report.unchecked);
        let (main, head) = (main_files, head_files);
        Ok(Self { main, head, changed_paths, plan, is_append_only, adds_patch, findings, unchecked })
    }

    pub(super) fn rows(&self) -> impl Iterator<Item = &Row> {
        self.plan.iter().flat_map(Plan::rows)
    }

    /// Whether the change asks for no job at all.
    pub(super) fn runs_nothing(&self) -> bool {
        self.plan.is_some() && self.rows().next().is_none()
    }

    /// The kinds of scenario that are swept, by config key.
    pub(super) fn scenarios(&self) -> BTreeMap<&str, Vec<ScenarioKind>> {
        let mut kinds = BTreeMap::<_, Vec<_>>::new();
        self.rows()
            .for_each(|row| kinds.entry(row.key().unwrap_or_default()).or_default().push(row.deployment.scenario()));
        kinds
    }
}

/// What [`RULES_OF_A_SWEEP`] find in these keys, and in the files that they run.
fn faults_of_swept(
    keys: &BTreeSet<&str>,
    files: &dyn Files,
    options: &infx_check::Options,
) -> Result<Vec<Diagnostic>, Error> {
    let all = infx_check::check(files, None, options)?.findings;
    let mut faults = Vec::from_iter(all.into_iter().filter(|found| RULES_OF_A_SWEEP.contains(&found.rule)));
    let of_files = faults.iter().filter(|found| found.subject.is_none());
    let paths = Vec::from_iter(of_files.map(|found| found.location.file().to_owned()));
    let users = if paths.is_empty() { Vec::new() } else { Impact::of_targets(files, &paths, None)?.keys };
    let run = BTreeSet::from_iter(users.into_iter().filter(|it| keys.contains(&*it.key)).flat_map(|it| it.because));
    faults
        .retain(|it| it.subject.as_deref().map_or_else(|| run.contains(it.location.file()), |key| keys.contains(key)));
    Ok(faults)
}

/// Adds to `findings` whatever prevents a plan.
fn plan(
    change: &Change,
    old: &dyn Files,
    new: &dyn Files,
    findings: &mut Vec<Diagnostic>,
) -> Result<Option<Plan>, Error> {
    if change.is_unchanged() {
        return Ok(Some(Plan::default()));
    }
    let (before, after) =
        (Repository::survey(old, &LoadOptions::default())?, Repository::survey(new, &LoadOptions::default())?);
    let planner = Planner::new(Configs::surveyed(&after, new)).with_base(Configs::surveyed(&before, old));
    match planner.plan(change, "base", "head") {
        Err(infx_matrix::Error::Source(infx_source::Error::Invalid(obstacles))) => {
            let more = Vec::from_iter(obstacles.into_iter().filter(|found| !findings.contains(found)));
            findings.extend(more);
            Ok(None)
        }
        plan => Ok(Some(plan?)),
    }
}

/// A revision's files, with the main branch's policy in place of its own.
#[derive(Debug)]
struct Judged<'a> {
    files: &'a ProjectFiles,
    main: &'a ProjectFiles,
}

impl Judged<'_> {
    fn holder(&self, path: &str) -> &ProjectFiles {
        let is_policy = POLICY_PATHS.iter().any(|policy| std::path::Path::new(path).starts_with(policy));
        if is_policy { self.main } else { self.files }
    }
}

impl Files for Judged<'_> {
    fn read(&self, path: &str) -> Result<Option<Vec<u8>>, infx_source::Error> {
        self.holder(path).read(path)
    }

    fn list(&self, folder: &str) -> Result<Vec<String>, infx_source::Error> {
        if folder == WAIVERS { Ok(Vec::new()) } else { self.holder(folder).list(folder) }
    }

    fn exists(&self, path: &str) -> bool {
        self.holder(path).exists(path)
    }

    fn real_path(&self, path: &str) -> String {
        self.holder(path).real_path(path)
    }

    fn place(&self) -> String {
        self.files.place()
    }
}
