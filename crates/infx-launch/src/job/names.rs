//! The names of a job's variables.

pub(super) const AGENTIC: &str = "agentic-coding";
pub(super) const VIDEO: &str = "video-generation";
pub(super) const FIXED_LENGTH: &str = "fixed-seq-len";

/// Variables that reach a job from the launcher's own environment, and that are never printed or stored.
pub(crate) const SECRETS: [&str; 3] = ["HF_TOKEN", "MODAL_TOKEN_ID", "MODAL_TOKEN_SECRET"];

pub(super) const ROLES: [&str; 2] = ["PREFILL", "DECODE"];

/// What follows `PREFILL_` and `DECODE_`.
const OF_A_ROLE: &str = "\
    NUM_WORKERS TP PP_SIZE DCP_SIZE PCP_SIZE EP DP_ATTN HARDWARE NODES WORKERS IMAGE MTP_SIZE GPUS_PER_WORKER DWDP_SIZE";

const OF_A_ROW: &str = "\
    EXP_NAME IMAGE MODEL MODEL_PREFIX FRAMEWORK PRECISION ISL OSL MAX_MODEL_LEN SPEC_DECODING DISAGG \
    RECIPE_FINGERPRINT RUN_EVAL EVAL_ONLY EVAL_LIMIT EVAL_FRAMEWORK EVAL_SUITE SWEBENCH_GEN_MODE SCENARIO_TYPE \
    SCENARIO_SUBDIR IS_AGENTIC KV_OFFLOADING KV_OFFLOAD_BACKEND KV_OFFLOAD_BACKEND_METADATA ROUTER_METADATA \
    KV_P2P_TRANSFER TOTAL_CPU_DRAM_GB DURATION REQUIRE_POWER AIPERF_EXPERIMENTAL_FAST RUNNER_TYPE RUNNER_NAME \
    RESULT_FILENAME RANDOM_RANGE_RATIO PYTHONDONTWRITEBYTECODE PYTHONPYCACHEPREFIX SWEBENCH_USE_MODAL \
    TP EP_SIZE DP_ATTENTION CONC PP_SIZE DCP_SIZE PCP_SIZE GPU_COUNT HF_HUB_CACHE RESULT_DIR \
    AIPERF_FAILED_REQUEST_THRESHOLD SALLOC_EXCLUDE IS_MULTINODE CONC_LIST EVAL_CONC POWER_PRODUCER_SHA \
    SRT_RECIPE EVAL_SRT_RECIPE GPUS_PER_WORKER POWER CPU_POWER VIDEO_SPEC VIDEO_SET";

/// Usual `additional-settings`, and what the profiling and acceptance-length workflows add.
const OPTIONAL: &str = "\
    CONFIG_FILE EVAL_CONFIG_FILE SYNTHETIC_ACCEPTANCE SYNTHETIC_ACCEPTANCE_LENGTH CLIENT_IMAGE GPUS_PER_NODE \
    SLURM_PARTITION SLURM_ACCOUNT SALLOC_TIME_LIMIT BENCH_SCRIPT_OVERRIDE PROFILE SGLANG_TORCH_PROFILER_DIR \
    VLLM_TORCH_PROFILER_DIR VLLM_RPC_TIMEOUT MODEL_PATH DP_SIZE NUM_SPEC_TOKENS EVAL_MAX_MODEL_LEN GPU_MEM_UTIL";

const OF_A_NIGHTLY_LEG: &str = "\
    MATRIX_CONFIG_NAME IMAGE_OVERRIDE IMAGE_INPUT_EXPLICIT SGLANG_USE_CHECKOUT_RUNTIME SLURM_QOS SLURM_NODELIST \
    SLURM_EXCLUDE SLURM_EXCLUSIVE TIME_LIMIT DIST_PORT EXTRA_DOCKER_ARGS MODEL_ROOT MODEL_ROOT_FROM \
    MODEL_RESOLVE_ROOT MODEL_LOCAL_ROOT HF_CACHE CLUSTER GITHUB_RUN_ID";

/// Whether a variable of the launcher's environment is part of the job's description.
pub(super) fn describes_a_job(name: &str) -> bool {
    let listed = |names: &str, name: &str| names.split(' ').any(|known| known == name);
    match name.split_once('_') {
        Some((role, field)) if ROLES.contains(&role) => listed(OF_A_ROLE, field),
        _ => [OF_A_ROW, OPTIONAL, OF_A_NIGHTLY_LEG].iter().any(|names| listed(names, name)),
    }
}

/// The variables by which a nightly's workflow steers every one of its legs.
pub(super) fn leg_options() -> impl Iterator<Item = &'static str> {
    OF_A_NIGHTLY_LEG.split(' ').chain(["GPUS_PER_NODE", "SLURM_PARTITION", "SLURM_ACCOUNT"])
}

/// Whether a shell accepts this as the name of a variable.
pub(crate) fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}
