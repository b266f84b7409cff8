//! `infx-changelog merge-driver`.

use std::path::{Path, PathBuf};

use anyhow::Context;
use infx_changelog::Ancestry;
use infx_changelog::git::{Order, file_on_main, install_merge_driver};
use infx_source::{Error, Git, Source, read_source, write_atomically};
use infx_tools::{Outcome, output};

use crate::workspace::{Workspace, WorkspaceArgs};

/// Merge changelogs for git, so that branches that both append do not conflict.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example, once in each clone:\n  infx-changelog merge-driver --install")]
pub(crate) struct Args {
    /// Install the driver in this clone's config and info/attributes
    #[arg(long, conflicts_with = "base")]
    install: bool,
    /// The main branch, if it is not origin/HEAD, main or master
    #[arg(long, value_name = "REF")]
    main_ref: Option<String>,
    /// The common ancestor's version (%O)
    #[arg(required_unless_present = "install", requires = "theirs")]
    base: Option<PathBuf>,
    /// Our version, which the result replaces (%A)
    ours: Option<PathBuf>,
    /// Their version (%B)
    theirs: Option<PathBuf>,
    /// The length of conflict markers (%L)
    #[arg(default_value_t = 7)]
    marker_size: u16,
    /// The file's name in messages (%P)
    #[arg(default_value = "perf-changelog.yaml", allow_hyphen_values = true)]
    name: String,
}

impl Args {
    pub(crate) fn run(self, workspace: &WorkspaceArgs) -> anyhow::Result<Outcome> {
        // Settings are not read for a merge: they may be in conflict themselves.
        match (&self.base, &self.ours, &self.theirs) {
            (Some(base), Some(ours), Some(theirs)) => self.merge([base, ours, theirs]),
            _ => self.install(&workspace.open()?),
        }
    }

    fn install(&self, workspace: &Workspace) -> anyhow::Result<Outcome> {
        // Graphical git clients seldom have the shell's PATH.
        let program = std::env::current_exe().context("cannot find this program's own path")?;
        let program = program.to_string_lossy();
        let main_ref = self.main_ref.as_ref().map(|name| format!("--main-ref={name}"));
        let command: Vec<&str> = [&program, "merge-driver"].into_iter().chain(main_ref.as_deref()).collect();
        install_merge_driver(&workspace.git, &workspace.path, &command)?;
        output::status(format_args!("{}: git now merges it with {program}", workspace.path));
        Ok(Outcome::Passed)
    }

    fn merge(&self, files @ [_, ours, _]: [&Path; 3]) -> anyhow::Result<Outcome> {
        let git = Git::new(".");
        // Whatever goes wrong, both sides must reach the file: git would leave ours alone, with no markers.
        let cause = match self.merged(&git, files) {
            Ok(Merged::Text(text)) => return Ok(write_atomically(ours, text).map(|()| Outcome::Passed)?),
            Ok(Merged::Disputed(masked)) => match self.dispute(&git, files, &masked) {
                Ok(outcome) => return Ok(outcome),
                Err(error) => format!("history was edited, and cannot be marked: {error}"),
            },
            Err(Error::Invalid(findings)) => {
                findings.iter().take(1).map(|it| format!("{} (line {})", it.message, it.location.line())).collect()
            }
            Err(error) => error.to_string(),
        };
        output::note(format_args!("{}: merging line by line: {cause}", self.name));
        Ok(self.merge_lines(&git, files))
    }

    fn merged(&self, git: &Git, files: [&Path; 3]) -> Result<Merged, Error> {
        let [base, ours, theirs] = files.map(|file| read_source(file).map(|read| Source::new(&self.name, read.text())));
        let (order, ancestry) = self.operation(git)?;
        let sides = order.sides(base?, ours?, theirs?);
        // If the main branch's file cannot be had, every entry of the base counts as history.
        let published = file_on_main(git, self.main_ref.as_deref(), &self.name).ok().flatten();
        match sides.disputed_base(published.as_ref(), ancestry) {
            Some(masked) => Ok(Merged::Disputed(masked)),
            None => Ok(Merged::Text(sides.merge()?)),
        }
    }

    /// `git merge` names the other commit in the environment. A rebase or cherry-pick does not, and adds to ours.
    fn operation(&self, git: &Git) -> Result<(Order, Ancestry), Error> {
        let named = std::env::vars_os().find_map(|(name, _)| Some(name.to_str()?.strip_prefix("GITHEAD_")?.to_owned()));
        match named.map(|id| git.find_commit(&id)).transpose()?.flatten() {
            Some(theirs) => Ok((Order::of_merge(git, &theirs, self.main_ref.as_deref())?, Ancestry::Common)),
            None => Ok((Order::OursFirst, Ancestry::BranchOnly)),
        }
    }

    fn dispute(&self, git: &Git, [_, ours, theirs]: [&Path; 3], masked: &str) -> std::io::Result<Outcome> {
        let base = tempfile::NamedTempFile::new()?;
        std::fs::write(&base, masked)?;
        output::note(format_args!("{}: merging line by line: an old entry was edited, removed or moved", self.name));
        Ok(self.merge_lines(git, [base.path(), ours, theirs]))
    }

    /// Git's ordinary merge, which fails if it leaves a conflict.
    fn merge_lines(&self, git: &Git, [base, ours, theirs]: [&Path; 3]) -> Outcome {
        let markers = format!("--marker-size={}", self.marker_size);
        let [ours, base, theirs] = [ours, base, theirs].map(Path::to_string_lossy);
        let args = ["merge-file", &markers, "-L", "ours", "-L", "base", "-L", "theirs", "--", &ours, &base, &theirs];
        let merged = git.run(&args).inspect_err(|error| {
            // A conflict is the one failure that git does not explain.
            if !matches!(error, Error::Git { message, .. } if message.is_empty()) {
                output::error(error);
            }
        });
        Outcome::failed_if(merged.is_err())
    }
}

enum Merged {
    Text(String),
    /// The base to merge by lines with, since history was edited.
    Disputed(String),
}
