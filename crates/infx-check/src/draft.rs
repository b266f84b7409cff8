//! Changelog entries for whatever a change does to points, scripts and recipes.

use std::collections::BTreeSet;

use infx_changelog::git::Revisions;
use infx_changelog::{Change, Draft, Entry, Workspace};
use infx_config::Repository;
use infx_matrix::Error;
use infx_matrix::diff::{self, Diff, KeyDiff, Status};
use infx_source::Findings;

use crate::impact::Impact;

/// The entries that a work tree's change lacks, and what was left for its author to decide.
#[derive(Debug)]
#[non_exhaustive]
pub struct Drafted {
    /// Entries for the keys and scenarios that changed, and that no new entry selects yet.
    pub entries: Vec<Entry>,
    /// Warnings where the entries that the change has already no longer tell what it does.
    pub outdated: Findings,
    /// The keys that changed, but have no new or changed point, and are not retired.
    pub nothing_to_run: Vec<KeyDiff>,
    /// The changed files that many scripts share. Listing their keys could run every job.
    pub shared_files: BTreeSet<String>,
    /// The errors in the base's configs. The keys that they hide look new.
    pub base_errors: Findings,
}

impl Drafted {
    /// Compares the work tree with the base of `revisions`. The work tree's configs must be valid.
    pub fn since(revisions: &Revisions, workspace: &Workspace) -> Result<Self, Error> {
        let (files, options) = (workspace.files(), workspace.load_options());
        let (head, base) = (Repository::load(files, options)?, revisions.base_files()?);
        let (base_rows, base_errors) = diff::base_rows(&*base, options)?;
        let diff = Diff::between(&base_rows, &diff::rows(&head, files)?);

        let mut draft = Draft::of_points(&diff, &head);
        let mut shared_files = BTreeSet::new();
        for affected in Impact::of_change(&*base, files, options.edition)?.keys {
            let own = || affected.scripts.iter().chain(&affected.recipes).filter_map(|named| named.split(':').next());
            for cause in &affected.because {
                if own().any(|path| path == cause) {
                    draft.add_file(&affected.key, &affected.scenarios, cause);
                } else if files.exists(cause) {
                    shared_files.insert(cause.clone());
                }
            }
        }
        let change = files.exists(workspace.path()).then(|| revisions.change(workspace.path())).transpose()?;
        let listed = change.as_ref().map_or(&[][..], Change::added);
        let (entries, outdated) = (draft.entries(listed), draft.outdated(listed));
        let is_retired = |key: &KeyDiff| key.status == Status::Removed && head.edition().has_retired();
        let nothing_to_run = diff.keys.into_iter().filter(|key| key.scenarios_to_run().is_empty() && !is_retired(key));
        Ok(Self { entries, outdated, nothing_to_run: nothing_to_run.collect(), shared_files, base_errors })
    }
}
