//! `validate`: every mistake in the config files.

use std::path::PathBuf;

use infx_config::Edition;
use infx_source::suggest::counted;
use infx_source::{Checkout, WorkTree};
use infx_tools::findings::FormatArgs;
use infx_tools::root::path_in;
use infx_tools::{Outcome, output};

/// Report every mistake in master, runners and settings files
#[derive(clap::Args)]
#[command(after_help = "Example:\n  infx-config validate --format json configs/*.yaml")]
pub(crate) struct Validate {
    /// The files to check; other kinds are skipped [default: the repository's]
    files: Vec<PathBuf>,
    /// 2026-08, 2026-09 or 2026-11 [default: from infx.yaml, else detected]
    #[arg(long)]
    edition: Option<Edition>,
    #[command(flatten)]
    format: FormatArgs,
}

impl Validate {
    pub(crate) fn run(self, tree: &WorkTree) -> anyhow::Result<Outcome> {
        let paths: Vec<String> = self.files.iter().map(|path| path_in(tree, path)).collect();
        let validation = infx_config::validate(&Checkout::new(tree.clone()), &paths, self.edition)?;
        for path in &validation.skipped {
            output::note(format_args!("skipped {path}: not a master, runners or settings file"));
        }
        self.format.report(&validation.findings, &format!("checked {}", counted(validation.checked.len(), "file")))
    }
}
