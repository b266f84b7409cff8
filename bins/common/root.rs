//! The `--root` flag, and paths that users type.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, ensure};
use infx_config::project;
use infx_config::settings::{FILE_NAME, Paths};
use infx_source::{Error, Findings, WorkTree};

use crate::output;

/// The variable that InferenceX's own tools start from.
const ROOT_VARIABLE: &str = "INFERENCEX_REPOSITORY_ROOT";

/// The project that this process works on, for the messages that are printed after a command has returned.
static PROJECT: OnceLock<PathBuf> = OnceLock::new();

/// Where the benchmark repository is.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct RootArgs {
    /// The benchmark repository [default: $INFERENCEX_REPOSITORY_ROOT, else found from the current directory]
    #[arg(long, value_name = "DIR", global = true)]
    root: Option<PathBuf>,
}

impl RootArgs {
    /// The project's files on disk. In today's InferenceX that is a folder within the checkout.
    pub fn work_tree(&self) -> anyhow::Result<WorkTree> {
        let inherited = || std::env::var_os(ROOT_VARIABLE).filter(|root| !root.is_empty());
        let named =
            self.root.clone().map(|root| ("--root", root)).or_else(|| Some((ROOT_VARIABLE, inherited()?.into())));
        let root = match named {
            Some((by, root)) => {
                let found = root.canonicalize().with_context(|| format!("cannot open {by} {}", root.display()))?;
                ensure!(found.is_dir(), "{by} {} is not a folder", root.display());
                project::within(&found)
            }
            None => project::around(&std::env::current_dir().context("cannot find the current directory")?),
        };
        let checkout = project::checkout(&root);
        if PROJECT.set(root.clone()).is_ok() && checkout != root && checkout.join(FILE_NAME).exists() {
            output::warning(format_args!("the {FILE_NAME} at the top is not read: move it into {}/", project::FOLDER));
        }
        Ok(WorkTree::new(root))
    }

    /// The folder as typed, which need not exist.
    pub fn typed(&self) -> Option<&Path> {
        self.root.as_deref()
    }
}

/// What turns a path in the project into one in the checkout, as GitHub wants them: a folder and a slash, or nothing.
pub fn project_prefix() -> &'static str {
    if PROJECT.get().is_some_and(|root| project::checkout(root) != root) { "inferencex-e2e/" } else { "" }
}

/// The findings with the paths that GitHub knows their files by.
pub(crate) fn for_github(findings: &Findings) -> Cow<'_, Findings> {
    if project_prefix().is_empty() { Cow::Borrowed(findings) } else { Cow::Owned(project::from_checkout(findings)) }
}

/// Points to `init` if a command failed for want of a benchmark repository.
pub(crate) fn suggest_init(error: &anyhow::Error) {
    let is_unset = |root: &PathBuf| [FILE_NAME, &Paths::default().runners].iter().all(|it| !root.join(it).exists());
    let mut causes = error.chain().filter_map(|cause| match cause.downcast_ref() {
        Some(infx_matrix::Error::Source(wrapped)) => Some(wrapped),
        _ => cause.downcast_ref(),
    });
    let is_absence = |cause: &Error| matches!(cause, Error::NotFound { .. } | Error::Git { .. });
    if PROJECT.get().is_some_and(is_unset) && causes.any(is_absence) {
        output::note("to start a benchmark repository, run `infx-config init` in an empty folder");
    }
}

/// A typed path as the work tree knows it: relative to the root if it lies inside, else absolute.
///
/// It is looked for from the current directory first, and otherwise from the root or its checkout.
pub fn path_in(tree: &WorkTree, typed: &Path) -> String {
    let Ok(absolute) = std::path::absolute(typed).map(|path| resolve_folder(&path)) else {
        return typed.to_string_lossy().into_owned();
    };
    let from_root = typed.strip_prefix(project_prefix()).unwrap_or(typed);
    let path = if absolute.exists() || typed.is_absolute() { &absolute } else { from_root };
    path.strip_prefix(tree.root()).unwrap_or(path).to_string_lossy().into_owned()
}

/// Resolves links and `..` in all but the file's own name, which messages should keep.
fn resolve_folder(path: &Path) -> PathBuf {
    let resolved = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    resolved().unwrap_or_else(|| path.to_owned())
}
