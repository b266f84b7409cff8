//! `infx-results process`

use std::path::{Path, PathBuf};

use infx_results::process;
use infx_tools::{Outcome, findings, output};

const HELP: &str = "\
A flag overrides its variable. These have no flag:
  Multi-node  IS_MULTINODE=true, DISAGG, CONC_LIST, AGGREGATE_GPUS;
              PREFILL_ or DECODE_ before each of GPUS, NUM_WORKERS,
              TP, EP, DP_ATTN, PP_SIZE, DCP_SIZE, PCP_SIZE, HARDWARE
  Its power   POWER_ARTIFACT_DIR, POWER_RESULT_ROOT, POWER_PRODUCER_SHA
  Agentic     KV_OFFLOAD_BACKEND, KV_OFFLOAD_BACKEND_METADATA,
              TOTAL_CPU_DRAM_GB, AIPERF_FAILED_REQUEST_THRESHOLD,
              AIPERF_REQUIRED_SERVER_METRIC_PREFIX, ENABLE_AGENTX_POWER
  Any job     RECIPE_FINGERPRINT, ROUTER_METADATA, KV_P2P_TRANSFER

Examples:
  infx-results process run_*.json --hw h200 --tp 8 --isl 8192 --osl 1024
  infx-results process --agentic --name run --hw b200 --tp 8 --conc 16 \\
    --kv-offloading none";

/// Turn a benchmark's or a replay's output into a result per GPU, with power
#[derive(clap::Args)]
#[command(after_help = HELP, mut_arg("hw", |flag| flag.alias("hardware")))]
pub(crate) struct Args {
    /// The load generator's files. With these, only --hw, --tp, --isl and --osl are needed
    #[arg(conflicts_with_all = ["all", "agentic"])]
    files: Vec<PathBuf>,
    /// Process every NAME_*.json of a multi-node job, taking GPU counts from the file names
    #[arg(long)]
    all: bool,
    /// Aggregate a trace replay, as SCENARIO_TYPE=agentic-coding or IS_AGENTIC=1 also asks
    #[arg(long)]
    agentic: bool,
    /// Fail if power cannot be measured [env: REQUIRE_POWER]
    #[arg(long)]
    require_power: bool,
    #[command(flatten)]
    flags: Flags,
}

/// Declares the flags that stand for variables, so that each pair is written once.
macro_rules! flags {
    ($($heading:literal { $($field:ident $value:literal $variable:literal $help:literal)* })*) => {
        #[derive(clap::Args)]
        struct Flags {
            $($(
                #[arg(long, value_name = $value, help_heading = $heading, help = concat!($help, " [env: ", $variable, "]"))]
                $field: Option<String>,
            )*)*
        }

        impl Flags {
            fn get(&self, variable: &str) -> Option<String> {
                match variable {
                    $($($variable => self.$field.clone(),)*)*
                    _ => None,
                }
            }
        }
    };
}

flags! {
    "Files" {
        name "NAME" "RESULT_FILENAME" "Read NAME.json and write agg_NAME.json; a replay writes NAME.json"
        gpu_metrics "FILE" "GPU_METRICS_CSV" "The GPUs' power samples"
        server_log "FILE" "SERVER_LOG" "The server's log"
    }
    "Labels" {
        hw "NAME" "RUNNER_TYPE" "The hardware, such as h200"
        model "NAME" "MODEL" "The model, if the file names none"
        model_prefix "NAME" "MODEL_PREFIX" "The model's short name"
        framework "NAME" "FRAMEWORK" "The engine, such as sglang"
        precision "NAME" "PRECISION" "The precision, such as fp8"
        spec_decoding "METHOD" "SPEC_DECODING" "The speculative method, or none"
        image "IMAGE" "IMAGE" "The container image"
        isl "TOKENS" "ISL" "The input length"
        osl "TOKENS" "OSL" "The output length"
    }
    "One node's parallelism" {
        tp "N" "TP" "Tensor"
        pp "N" "PP_SIZE" "Pipeline"
        ep "N" "EP_SIZE" "Expert"
        dcp "N" "DCP_SIZE" "Decode context"
        pcp "N" "PCP_SIZE" "Prefill context"
        dp_attention "BOOL" "DP_ATTENTION" "Data-parallel attention"
    }
    "A replay" {
        result_dir "DIR" "RESULT_DIR" "The folder that has aiperf_artifacts, by default results"
        output_dir "DIR" "AGENTIC_OUTPUT_DIR" "Where the result goes"
        conc "N" "CONC" "The number of lanes"
        kv_offloading "TIER" "KV_OFFLOADING" "Where the KV cache overflows to, or none"
    }
}

impl Args {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        let variables = |name: &str| match name {
            "IS_AGENTIC" if self.agentic => Some("1".to_owned()),
            "REQUIRE_POWER" if self.require_power => Some("1".to_owned()),
            _ => self.flags.get(name).or_else(|| crate::variable(name)),
        };
        let processed = match self.files.is_empty() {
            false => process::files(&self.files, &variables),
            true if self.all => process::all(Path::new(""), &variables),
            true => process::one(Path::new(""), &variables),
        };
        let processed = processed.map_err(|error| match error {
            infx_results::Error::Variables(_) => anyhow::anyhow!("{error}\n(--help names the flag for each variable)"),
            other => other.into(),
        })?;
        let results = processed.results.iter().map(|result| result.json.trim_end()).collect::<Vec<_>>().join(",\n");
        output::print_line(if self.all || self.files.len() > 1 { format!("[{results}]") } else { results })?;
        findings::show(&processed.findings);
        Ok(Outcome::failed_if(!processed.passed()))
    }
}
