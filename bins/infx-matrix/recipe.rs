//! `recipe`: the recipes that a key's jobs would run.

use std::path::PathBuf;

use anyhow::Context;
use infx_config::{LoadOptions, Repository};
use infx_source::WorkTree;
use infx_source::suggest::counted;
use infx_tools::{Outcome, findings, output};

/// Print or write the recipes that a config key's jobs would run (edition 2026-11)
#[derive(clap::Args)]
#[command(after_help = "Example:\n  infx-matrix recipe otter-fp8-x900-sglang --conc 8 --explain")]
pub(crate) struct Recipe {
    /// Config keys; one with * or ? is a pattern, which must match
    #[arg(value_name = "KEY", required = true)]
    keys: Vec<String>,
    /// Only the jobs at this concurrency; repeat it for more
    #[arg(long, value_name = "N", action = clap::ArgAction::Append)]
    conc: Vec<u32>,
    /// Write a file for each job into this folder, and print their paths
    #[arg(long, value_name = "DIR")]
    output_dir: Option<PathBuf>,
    /// Print each value with the file or rule that set it
    #[arg(long)]
    explain: bool,
}

impl Recipe {
    pub(crate) fn run(self, tree: &WorkTree) -> anyhow::Result<Outcome> {
        let repository = Repository::load(tree, &LoadOptions::default())?;
        let bound = infx_matrix::job_recipes(&repository, tree, &self.keys, &self.conc)?;
        let documents = bound.jobs.iter().map(|job| job.document()).collect::<Result<Vec<_>, _>>()?;
        let mut printed = Vec::new();
        if let Some(folder) = &self.output_dir {
            std::fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
            let paths = Vec::from_iter(bound.jobs.iter().map(|job| folder.join(&job.file_name)));
            infx_tools::edit::uninterrupted(|| infx_source::write_together(paths.iter().zip(&documents)))??;
            output::status(format_args!("wrote {}", counted(paths.len(), "recipe")));
            printed.extend(paths.iter().map(|path| format!("{}\n", path.display())));
        }
        output::print(match (self.explain, self.output_dir) {
            (true, _) => Vec::from_iter(bound.jobs.iter().map(|job| job.explanation().to_string())).join("---\n"),
            (false, None) => documents.join("---\n"),
            (false, Some(_)) => printed.concat(),
        })?;
        findings::show(&bound.findings);
        Ok(Outcome::failed_if(bound.findings.has_errors()))
    }
}
