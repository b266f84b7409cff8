//! `full-sweep` and `test-config`: flags to a selection, and its rows to stdout.

use std::path::PathBuf;

use clap::{ArgAction, Args, ValueEnum};
use infx_config::{Edition, LoadOptions, Repository, ScenarioKind};
use infx_matrix::{Evals, Selection};
use infx_source::WorkTree;
use infx_tools::root::path_in;
use infx_tools::{Outcome, findings, output, values};

/// Print the rows of every config that passes the filters
#[derive(Args)]
#[command(after_help = "Example:\n  infx-matrix full-sweep --single-node --seq-lens 8k1k --max-conc 64 --no-evals")]
pub(crate) struct FullSweep {
    /// Keep the config keys that start with one of these
    #[arg(long, value_name = "PREFIX", num_args = 1.., action = ArgAction::Set)]
    model_prefix: Vec<String>,
    /// Keep these precisions
    #[arg(long, num_args = 1.., action = ArgAction::Set)]
    precision: Vec<String>,
    /// Keep these frameworks
    #[arg(long, num_args = 1.., action = ArgAction::Set)]
    framework: Vec<String>,
    /// Keep these runner labels
    #[arg(long, value_name = "LABEL", num_args = 1.., action = ArgAction::Set)]
    runner_type: Vec<String>,
    /// The factor between the concurrencies of a range [default: 2]
    #[arg(long, value_name = "N")]
    step_size: Option<u32>,
    /// Drop lower concurrencies
    #[arg(long, value_name = "N")]
    min_conc: Option<u32>,
    /// Drop higher concurrencies; a fixed-length arm with none left runs at this one
    #[arg(long, value_name = "N")]
    max_conc: Option<u32>,
    /// Skip single-node fixed-length arms with a higher tp
    #[arg(long, value_name = "N")]
    max_tp: Option<u32>,
    /// Lower the ep of single-node fixed-length arms to this
    #[arg(long, value_name = "N")]
    max_ep: Option<u32>,
    /// Keep single-node configs
    #[arg(long)]
    single_node: bool,
    /// Keep multi-node configs
    #[arg(long)]
    multi_node: bool,
    #[command(flatten)]
    shared: Shared,
}

/// Print the rows of the named config keys
#[derive(Args)]
#[command(after_help = "Example:\n  infx-matrix test-config --config-keys 'otter-fp8-*' --conc 4 8")]
pub(crate) struct TestConfig {
    /// Config keys; one with * or ? is a pattern, which must match
    #[arg(long, value_name = "KEY", required = true, num_args = 1.., action = ArgAction::Set)]
    config_keys: Vec<String>,
    /// Keep these concurrencies
    #[arg(long, value_name = "N", num_args = 1.., action = ArgAction::Set)]
    conc: Vec<u32>,
    /// Keep the rows with these exp-names, each of which must match exactly one
    #[arg(long, value_name = "NAME", num_args = 1.., action = ArgAction::Set)]
    exp_names: Vec<String>,
    #[command(flatten)]
    shared: Shared,
}

#[derive(Args)]
struct Shared {
    /// Keep these fixed sequence lengths, such as 1k1k or 8k1k
    #[arg(long, value_name = "NAME", num_args = 1.., action = ArgAction::Set)]
    seq_lens: Vec<String>,
    /// Keep these kinds of scenario [default: all but video-generation]
    #[arg(long, value_name = "TYPE", num_args = 1.., action = ArgAction::Set, value_parser = values::scenario_kind())]
    scenario_type: Vec<ScenarioKind>,
    /// Replace each label by those of its runners whose name has this text
    #[arg(long, value_name = "TEXT")]
    runner_node_filter: Option<String>,
    /// Mark no row for an eval
    #[arg(long, conflicts_with_all = ["evals_only", "all_evals"])]
    no_evals: bool,
    /// Print only the rows chosen for an eval
    #[arg(long)]
    evals_only: bool,
    /// Print an eval for every 8k1k and agentic row
    #[arg(long)]
    all_evals: bool,
    /// Keep each deployment's lowest concurrency
    #[arg(long)]
    trim_conc: bool,
    /// Print the trimmed throughput rows, then the trimmed eval-only rows
    #[arg(long, conflicts_with_all = ["no_evals", "evals_only", "all_evals", "trim_conc"])]
    smoke: bool,
    /// The master files [default: the repository's]
    #[arg(long, value_name = "FILE", num_args = 1.., action = ArgAction::Set)]
    config_files: Vec<PathBuf>,
    /// The runners file [default: configs/runners.yaml]
    #[arg(long, value_name = "FILE")]
    runner_config: Option<PathBuf>,
    /// 2026-08, 2026-09 or 2026-11 [default: from infx.yaml, else detected]
    #[arg(long)]
    edition: Option<Edition>,
    /// JSON for workflows, or a table for people
    #[arg(long, value_enum, default_value_t = Format::Json)]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Json,
    Table,
}

impl FullSweep {
    pub(crate) fn run(self, tree: &WorkTree) -> anyhow::Result<Outcome> {
        let mut selection = Selection::default();
        selection.key_prefixes = self.model_prefix;
        selection.precisions = self.precision;
        selection.frameworks = self.framework;
        selection.runner_labels = self.runner_type;
        selection.step = self.step_size;
        selection.min_conc = self.min_conc;
        selection.max_conc = self.max_conc;
        selection.max_tp = self.max_tp;
        selection.max_ep = self.max_ep;
        selection.multi_node = (self.single_node != self.multi_node).then_some(self.multi_node);
        self.shared.print(tree, selection)
    }
}

impl TestConfig {
    pub(crate) fn run(self, tree: &WorkTree) -> anyhow::Result<Outcome> {
        let mut selection = Selection::keys(self.config_keys);
        selection.concs = self.conc;
        selection.exp_names = self.exp_names;
        self.shared.print(tree, selection)
    }
}

impl Shared {
    fn print(self, tree: &WorkTree, mut selection: Selection) -> anyhow::Result<Outcome> {
        let modes = [
            (self.smoke, Evals::Smoke),
            (self.all_evals, Evals::All),
            (self.evals_only, Evals::Only),
            (self.no_evals, Evals::None),
        ];
        selection.evals = modes.into_iter().find_map(|(is_given, mode)| is_given.then_some(mode)).unwrap_or_default();
        selection.seq_lens = self.seq_lens;
        selection.scenarios = self.scenario_type;
        selection.runner_node_filter = self.runner_node_filter;
        selection.trim = self.trim_conc;

        let mut options = LoadOptions::in_edition(self.edition);
        options.master_files = self.config_files.iter().map(|path| path_in(tree, path)).collect();
        options.runners_file = self.runner_config.map(|path| path_in(tree, &path));
        let repository = Repository::load(tree, &options)?;
        let matrix = infx_matrix::expand(&repository, tree, &selection)?;

        findings::show(&matrix.warnings());
        match matrix.emptied_by {
            Some(filter) => output::warning(format_args!("the matrix is empty: {filter} left no rows")),
            None if matrix.rows.is_empty() => output::warning("the matrix is empty: the master files have no entries"),
            None => {}
        }
        match self.format {
            Format::Json => output::print_json(&matrix.rows)?,
            Format::Table => output::print(infx_tools::rows::matrix_table(&matrix.rows, repository.settings()))?,
        }
        // The process is about to end, and freeing every row first would only delay that.
        std::mem::forget((matrix, repository));
        Ok(Outcome::Passed)
    }
}
