//! Where the project is within a checkout. Every path in a config is relative to the project.
//!
//! InferenceX moved its files into `inferencex-e2e/` in October 2026, so the two sides of one change may differ.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use infx_source::{CommitId, Diagnostic, Error, Files, Findings, Git, GitTree, Location, Source};

/// The folder of a checkout that holds the project, unless the checkout itself does.
pub const FOLDER: &str = "inferencex-e2e";

const RUNNERS: &str = "configs/runners.yaml";

/// The project in `checkout`: [`FOLDER`] if that holds `configs/runners.yaml`, else `checkout` itself.
pub fn within(checkout: &Path) -> PathBuf {
    let nested = checkout.join(FOLDER);
    if nested.join(RUNNERS).exists() { nested } else { checkout.to_owned() }
}

/// The project that `folder` belongs to, found from the nearest folder upward that looks like a root.
pub fn around(folder: &Path) -> PathBuf {
    let is_root = |folder: &&Path| ["infx.yaml", ".git", RUNNERS].iter().any(|sign| folder.join(sign).exists());
    within(folder.ancestors().find(is_root).unwrap_or(folder))
}

/// The checkout that holds `project`: the reverse of [`within`].
pub fn checkout(project: &Path) -> &Path {
    let is_nested = project.ends_with(FOLDER) && !project.join(".git").exists();
    project.parent().filter(|parent| is_nested && !parent.as_os_str().is_empty()).unwrap_or(project)
}

/// The findings of a project in [`FOLDER`], with their paths from the top of the checkout, as GitHub needs them.
pub fn from_checkout(findings: &Findings) -> Findings {
    let sources = RefCell::new(HashMap::new());
    let moved = |place: &Location| {
        // Joining leaves an absolute path, which is outside the project, as it is.
        let renamed = || Source::new(Path::new(FOLDER).join(place.file()).to_string_lossy(), place.source().text());
        // The same path may stand for a file's text at two revisions.
        let file = (place.file().to_owned(), place.source().text().as_ptr());
        sources.borrow_mut().entry(file).or_insert_with(renamed).at(place.span())
    };
    let relocated = |mut found: Diagnostic| {
        found.location = moved(&found.location);
        found.related.iter_mut().for_each(|related| related.location = moved(&related.location));
        found.fix = found.fix.map(|fix| fix.relocated(moved));
        found
    };
    findings.iter().cloned().map(relocated).collect()
}

/// The project's files at a commit. `git` may run in the project or in its checkout.
pub fn at_revision(git: &Git, commit: &CommitId) -> Result<ProjectFiles, Error> {
    GitTree::revision(&Git::new(checkout(git.folder())), commit).map(ProjectFiles)
}

/// The project's staged files.
pub fn staged(git: &Git) -> Result<ProjectFiles, Error> {
    GitTree::index(&Git::new(checkout(git.folder()))).map(ProjectFiles)
}

/// A project's files in git. The file `P` is `inferencex-e2e/P` if that exists, else `P`.
#[derive(Debug)]
pub struct ProjectFiles(GitTree);

impl ProjectFiles {
    fn nested(&self, path: &str) -> Option<String> {
        Some(format!("{FOLDER}/{path}")).filter(|nested| self.0.exists(nested))
    }
}

impl Files for ProjectFiles {
    fn read(&self, path: &str) -> Result<Option<Vec<u8>>, Error> {
        self.0.read(self.nested(path).as_deref().unwrap_or(path))
    }

    fn list(&self, folder: &str) -> Result<Vec<String>, Error> {
        let Some(nested) = self.nested(folder) else { return self.0.list(folder) };
        let prefix = format!("{FOLDER}/");
        Ok(self.0.list(&nested)?.iter().filter_map(|path| path.strip_prefix(&prefix)).map(str::to_owned).collect())
    }

    fn exists(&self, path: &str) -> bool {
        self.nested(path).is_some() || self.0.exists(path)
    }

    fn place(&self) -> String {
        self.0.place()
    }
}
