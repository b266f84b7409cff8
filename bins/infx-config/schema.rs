//! `schema`: JSON Schema for editors.

use infx_config::{Settings, schema};
use infx_source::WorkTree;
use infx_tools::{Outcome, output};

/// Print a file's JSON Schema, so that editors complete and check it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  infx-config schema master > master.schema.json")]
pub(crate) struct Schema {
    /// The kind of file
    kind: Kind,
    /// For master files, take only this edition [default: from infx.yaml, else any]
    #[arg(long)]
    edition: Option<infx_config::Edition>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    Master,
    Runners,
    Settings,
}

impl Schema {
    pub(crate) fn run(self, tree: &WorkTree) -> anyhow::Result<Outcome> {
        output::print_json_pretty(&match self.kind {
            Kind::Master => {
                let settings = Settings::load(tree)?;
                schema::master_in(self.edition.or(settings.edition), &settings.fields)
            }
            Kind::Runners => schema::runners(),
            Kind::Settings => schema::settings(),
        })?;
        Ok(Outcome::Passed)
    }
}
