//! `schema`: JSON Schema for editors.

use infx_config::schema;
use infx_tools::{Outcome, output};

/// Print a file's JSON Schema, so that editors complete and check it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  infx-config schema master > master.schema.json")]
pub(crate) struct Schema {
    /// The kind of file
    kind: Kind,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    Master,
    Runners,
    Settings,
}

impl Schema {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        output::print_json_pretty(&match self.kind {
            Kind::Master => schema::master(),
            Kind::Runners => schema::runners(),
            Kind::Settings => schema::settings(),
        })?;
        Ok(Outcome::Passed)
    }
}
