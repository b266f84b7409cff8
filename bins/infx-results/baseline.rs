//! `infx-results baseline`

use std::path::PathBuf;

use infx_config::{LoadOptions, Repository};
use infx_matrix::Selection;
use infx_results::baseline::{Api, Baseline, Settings};
use infx_tools::root::RootArgs;
use infx_tools::{Outcome, output};
use jiff::civil::Date;

const EXAMPLES: &str = "\
Examples:
  infx-results baseline 'dsr1-fp8-mi325x-*' --out baseline --api-url https://inferencex.semianalysis.com/api/v1
  infx-results compare baseline results";

/// Freeze what InferenceX's dashboard has published for some config keys
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, group = clap::ArgGroup::new("source").required(true))]
pub(crate) struct Args {
    /// Config keys; one with * or ? is a pattern
    #[arg(value_name = "KEY", required = true)]
    keys: Vec<String>,
    /// The folder to write baseline.json in
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Fetch from the dashboard's API at this address
    #[arg(long, value_name = "URL", group = "source")]
    api_url: Option<String>,
    /// Read a saved reply, or a folder of them as JSON files, and use no network
    #[arg(long, value_name = "PATH", group = "source")]
    replies: Option<PathBuf>,
    /// Take the results as they stood on this day [default: the newest]
    #[arg(long, value_name = "YYYY-MM-DD")]
    date: Option<Date>,
    /// The dashboard's name for the model, such as DeepSeek-R1-0528 [default: from the model prefix]
    #[arg(long, value_name = "NAME", conflicts_with = "replies")]
    dashboard_model: Option<String>,
    #[command(flatten)]
    root: RootArgs,
}

impl Args {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        let tree = self.root.work_tree()?;
        let repository = Repository::load(&tree, &LoadOptions::default())?;
        let rows = infx_matrix::expand(&repository, &tree, &Selection::keys(self.keys))?.rows;
        let baseline = match self.replies {
            Some(path) => Baseline::from_replies(&rows, &path, self.date)?,
            None => {
                let mut api = Api::new(&self.api_url.unwrap_or_default(), http_settings())?;
                (api.date, api.model) = (self.date, self.dashboard_model);
                api.fetch(&rows)?
            }
        };
        baseline.warnings.iter().for_each(output::warning);
        output::print(&baseline)?;
        if !baseline.is_empty() {
            output::status(format_args!("wrote {}", baseline.write(&self.out)?.display()));
        }
        if !baseline.is_complete() {
            output::error(
                "a key has no published point; if the dashboard names its model otherwise, give --dashboard-model",
            );
        }
        Ok(Outcome::failed_if(!baseline.is_complete()))
    }
}

fn http_settings() -> Settings {
    let first = |names: [&str; 2]| names.into_iter().filter_map(crate::variable).find(|value| !value.is_empty());
    Settings::new(concat!("infx/", env!("CARGO_PKG_VERSION")))
        .with_proxy(first(["https_proxy", "HTTPS_PROXY"]), first(["no_proxy", "NO_PROXY"]))
        .on_pause(|host, pause| output::note(format_args!("trying {host} again in {:.1} s", pause.as_secs_f64())))
}
