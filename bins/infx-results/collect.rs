//! `infx-results collect`

use std::path::PathBuf;

use infx_source::suggest::counted;
use infx_tools::{Outcome, findings, output};

/// Gather a folder's results into agg_NAME.json, in a stable order
#[derive(clap::Args)]
#[command(after_help = "Example:\n  infx-results collect results/ bmk")]
pub(crate) struct Args {
    /// The folder to search, at any depth
    dir: PathBuf,
    /// The name of the collection
    #[arg(value_parser = crate::collection_name)]
    name: String,
}

impl Args {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        let path = PathBuf::from(format!("agg_{}.json", self.name));
        let collected = infx_results::collect::collect(&self.dir, &path)?;
        findings::show(&collected.failed);
        findings::show(&collected.damage);
        if collected.side_files > 0 {
            let files = counted(collected.side_files, "file");
            output::note(format_args!("left out {files} of power audits, eval metadata or unprocessed results"));
        }
        if collected.results == 0 {
            output::warning(format_args!("there is no result in {}", self.dir.display()));
        }
        output::status(format_args!("wrote {} to {}", counted(collected.results, "result"), path.display()));
        Ok(Outcome::failed_if(!collected.passed()))
    }
}
