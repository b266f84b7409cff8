//! `infx-results process`

use std::path::Path;

use infx_results::process;
use infx_tools::{Outcome, findings, output};

const HELP: &str = "\
Environment:
  Always       RESULT_FILENAME RUNNER_TYPE FRAMEWORK PRECISION SPEC_DECODING ISL OSL DISAGG MODEL_PREFIX IMAGE
  Single-node  TP EP_SIZE DP_ATTENTION; optionally PP_SIZE DCP_SIZE PCP_SIZE GPU_METRICS_CSV
  Multi-node   IS_MULTINODE=true, and with each of PREFILL_ and DECODE_: GPUS NUM_WORKERS TP EP DP_ATTN;
               optionally PP_SIZE DCP_SIZE PCP_SIZE HARDWARE
  Optional     RECIPE_FINGERPRINT ROUTER_METADATA KV_P2P_TRANSFER REQUIRE_POWER SERVER_LOG

Example:
  RESULT_FILENAME=run RUNNER_TYPE=h200 FRAMEWORK=sglang PRECISION=fp8 SPEC_DECODING=none \\
    ISL=8192 OSL=1024 DISAGG=false MODEL_PREFIX=owl IMAGE=acme/serve:v1 \\
    TP=8 EP_SIZE=1 DP_ATTENTION=false infx-results process";

/// Turn $RESULT_FILENAME.json into a result per GPU, with power
#[derive(clap::Args)]
#[command(after_help = HELP)]
pub(crate) struct Args {
    /// Process every $RESULT_FILENAME_*.json of a multi-node job, taking GPU counts from the file names
    #[arg(long)]
    all: bool,
}

impl Args {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        let run = if self.all { process::all } else { process::one };
        let processed = run(Path::new(""), &crate::variable)?;
        let results = processed.results.iter().map(|result| result.json.trim_end()).collect::<Vec<_>>().join(",\n");
        output::print_line(if self.all { format!("[{results}]") } else { results })?;
        findings::show(&processed.findings);
        Ok(Outcome::failed_if(processed.findings.has_errors()))
    }
}
