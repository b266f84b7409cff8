//! The flags of `infx-bench sweep`: those of `run` and `replay` that describe a server and a workload, and its own.

use std::num::NonZeroU32;
use std::path::PathBuf;

use clap::builder::Resettable;
use clap::{Arg, Args, Id, value_parser};
use infx_bench::sweep::{Search, Target};
use infx_results::GpuHourPrice;

use crate::replay_args::CorpusArgs;
use crate::run_args::{Load, Prompts, Server, with_underscores};

const MOST_CONC: i64 = 1_000_000;
const FOR_RANDOM_PROMPTS: [&str; 8] = [
    "num_prompts",
    "num_warmups",
    "random_input_len",
    "random_output_len",
    "random_range_ratio",
    "random_prefix_len",
    "use_chat_template",
    "lora_modules",
];

/// Find how much load a server can take, and at what cost.
///
/// By default it doubles the concurrency until throughput stops growing. It sends random prompts, or replays
/// a corpus of traces. The API key is read from OPENAI_API_KEY.
#[derive(Debug, Args)]
#[command(
    args_override_self = true,
    mut_args = |arg: Arg| with_underscores(for_a_sweep(arg)),
    after_help = "Examples:\n  infx-bench sweep --base-url http://127.0.0.1:8000 --ignore-eos\n  \
                  infx-bench sweep --base-url http://127.0.0.1:8000 --ignore-eos --slo p99_ttft=200ms \\\n    \
                  --gpus 8 --gpu-hour-price 2.50 --out sweep"
)]
pub(crate) struct SweepArgs {
    /// Measure these concurrencies, and no others
    #[arg(long, value_name = "N", num_args = 1.., value_delimiter = ',')]
    #[arg(visible_aliases = ["max-concurrency", "concurrency"], value_parser = value_parser!(u32).range(1..=MOST_CONC))]
    pub conc: Vec<u32>,
    /// Find the highest concurrency within a limit such as p99_ttft=200ms: the mean, median, std, min, max or
    /// a percentile of ttft, tpot, itl or e2el. May be repeated
    #[arg(long, value_name = "TARGET", num_args = 1.., value_delimiter = ',')]
    pub slo: Vec<Target>,
    /// The highest concurrency to try
    #[arg(long, value_name = "N", default_value_t = Search::default().ceiling, conflicts_with = "conc")]
    #[arg(value_parser = value_parser!(u32).range(1..=MOST_CONC))]
    pub ceiling: u32,
    /// How many GPUs serve the model, for figures per GPU
    #[arg(long, value_name = "N")]
    pub gpus: Option<NonZeroU32>,
    /// The price of one GPU for an hour, for the cost of a million tokens
    #[arg(long, value_name = "PRICE", requires = "gpus", value_parser = price)]
    pub gpu_hour_price: Option<f64>,
    /// Keep the results, summary.json and report.html here. A sweep that is already here is resumed
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub server: Server,
    #[command(flatten)]
    pub prompts: Prompts,
    #[command(flatten)]
    pub load: Load,
    #[command(flatten)]
    pub corpus: CorpusArgs,
    /// Turns that each lane of a replay sends before the measurement
    #[arg(long, value_name = "N", default_value_t = 10)]
    pub warmup_requests_per_lane: u32,
}

impl SweepArgs {
    pub(super) fn search(&self) -> Search {
        let mut search = Search::default();
        (search.concs, search.targets, search.ceiling) = (self.conc.clone(), self.slo.clone(), self.ceiling);
        search
    }
}

/// Where a flag that is shared with `run` or `replay` means something else here.
fn for_a_sweep(arg: Arg) -> Arg {
    match arg.get_id().as_str() {
        "model" => {
            let optional = arg.required(false).default_value("").hide_default_value(true);
            optional.help("The model's name in requests [default: the one that the server lists]")
        }
        "num_prompts" => arg.help("Requests for each run; never fewer than its concurrency [default: 10 times that]"),
        "duration" => arg
            .alias("benchmark-duration")
            .help("Send each run's requests for this long [default: by --num-prompts, or 300 for a corpus]"),
        "seed" => arg.help("Decides the prompts of every run; 0 takes new ones each time"),
        "request_rate" | "burstiness" => arg.hide(true),
        "input_file" | "public_dataset" => {
            arg.required_unless_present(Resettable::<Id>::Reset).conflicts_with_all(FOR_RANDOM_PROMPTS)
        }
        _ => arg,
    }
}

fn price(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|&price| GpuHourPrice::new(price).is_ok())
        .ok_or("it must be a number above 0, such as 2.50")
}
