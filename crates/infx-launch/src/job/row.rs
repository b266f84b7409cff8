//! A job from a matrix row, as InferenceX's workflows would set it up.

use indexmap::IndexMap;
use infx_config::{Extra, Parallelism, ScenarioKind, Worker};
use infx_matrix::{Load, MultiNode, Nodes, Row};

use super::{Job, JobError, SECRETS, is_name, names, result_name, script};

const CONSTANTS: [(&str, &str); 4] = [
    ("RANDOM_RANGE_RATIO", "0.8"),
    ("PYTHONDONTWRITEBYTECODE", "1"),
    ("PYTHONPYCACHEPREFIX", "/tmp/inferencex-pycache"),
    ("SWEBENCH_USE_MODAL", "true"),
];

const SINGLE_NODE_CONSTANTS: [(&str, &str); 4] = [
    ("HF_HUB_CACHE", "/mnt/hf_hub_cache/"),
    ("RESULT_DIR", "/workspace/results"),
    ("AIPERF_FAILED_REQUEST_THRESHOLD", "0.10"),
    ("GITHUB_STEP_SUMMARY", ""),
];

/// Variables that every program relies on, which a row's field must not replace.
const OF_THE_SYSTEM: [&str; 6] = ["HOME", "PATH", "PORT", "PWD", "SHELL", "USER"];

/// The part of a sweep that a job runs in. The row alone does not decide whether it runs an eval.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Lane {
    /// The benchmark. A single-node fixed-length row that asks for an eval runs one afterwards.
    Throughput,
    /// The benchmark alone, as the sweep's first job.
    Canary,
    /// The eval alone.
    Eval,
}

/// What a workflow adds to a row. The default suits a row of an ordinary sweep.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dispatch {
    /// By default [`Lane::Eval`] for an `eval-only` row, else [`Lane::Throughput`].
    pub lane: Option<Lane>,
    /// Whether a run without valid power telemetry fails, whatever the row says.
    pub require_power: bool,
    /// Whether an agentic benchmark takes its short form.
    pub agentx_fast: bool,
    /// How many of an eval's questions to ask. Empty for all.
    pub eval_limit: String,
    /// How SWE-bench generates its patches. Empty for the default.
    pub swebench_gen_mode: String,
    /// The commit of the tool that collects multi-node power telemetry.
    pub power_producer_sha: String,
}

#[derive(Default)]
struct Variables(IndexMap<String, String>);

impl Job {
    /// The job that runs `row` on the named runner.
    pub fn from_row(row: &Row, runner_name: &str, dispatch: &Dispatch) -> Result<Self, JobError> {
        let lane = dispatch.lane.unwrap_or(if row.is_eval_only() { Lane::Eval } else { Lane::Throughput });
        let mut variables = Variables::default();
        variables.add_identity(row, runner_name);
        variables.add_load(row);
        variables.add_lane(row, lane, dispatch);
        match &row.deployment.nodes {
            Nodes::Single(parallelism) => variables.add_single_node(row, parallelism),
            Nodes::Multi(multi) => variables.add_multi_node(row, multi, lane, dispatch),
        }
        variables.set("RESULT_FILENAME", result_name::derive(&variables.0).unwrap_or_default());
        variables.add_recipe(row);
        variables.add_fields("", &row.deployment.extra)?;
        let mut stated = Vec::new();
        if let Some(multi) = row.deployment.multi_node() {
            for (role, worker) in names::ROLES.into_iter().zip([&multi.prefill, &multi.decode]) {
                variables.add_fields(&format!("{role}_"), &worker.extra)?;
            }
            for worker in [&multi.prefill, &multi.decode] {
                variables.add_settings(worker)?;
                stated.extend(worker.settings().map(|(name, _)| name.to_owned()));
            }
            variables.set("IS_MULTINODE", true);
        }
        Self::checked(variables.0).map(|job| Self { stated, ..job }).map_err(|error| match error {
            JobError::Missing(names) => {
                JobError::Invalid { name: names.join(", "), value: String::new(), expected: "given by the row" }
            }
            error => error,
        })
    }
}

impl Variables {
    fn set(&mut self, name: impl Into<String>, value: impl ToString) {
        self.0.insert(name.into(), value.to_string());
    }

    fn add_identity(&mut self, row: &Row, runner_name: &str) {
        let deployment = &*row.deployment;
        self.set("EXP_NAME", &row.exp_name);
        self.set("IMAGE", &deployment.image);
        self.set("MODEL", &deployment.model);
        self.set("MODEL_PREFIX", &deployment.model_prefix);
        self.set("FRAMEWORK", &deployment.framework);
        self.set("PRECISION", &deployment.precision);
        self.set("SPEC_DECODING", deployment.spec_decoding.name());
        self.set("DISAGG", deployment.is_disagg());
        self.set("RECIPE_FINGERPRINT", row.recipe_fingerprint.as_deref().unwrap_or_default());
        self.set("ROUTER_METADATA", json(deployment.router.as_ref()));
        self.set(
            "KV_P2P_TRANSFER",
            deployment.multi_node().and_then(|it| it.kv_p2p_transfer.as_deref()).unwrap_or_default(),
        );
        self.set("RUNNER_TYPE", &deployment.runner);
        self.set("RUNNER_NAME", runner_name);
        CONSTANTS.into_iter().for_each(|(name, value)| self.set(name, value));
    }

    fn add_load(&mut self, row: &Row) {
        let deployment = &*row.deployment;
        let lengths = match deployment.load {
            Load::Fixed { lengths, max_model_len, .. } => [lengths.isl, lengths.osl, max_model_len],
            _ => [0; 3],
        };
        let (offloading, dram_gb, duration) = match &deployment.load {
            Load::Agentic { kv_offload, total_cpu_dram_gb, duration, .. } => {
                (if kv_offload.is_some() { "dram" } else { "none" }, *total_cpu_dram_gb, *duration)
            }
            _ => ("", if deployment.multi_node().is_some() { 600 } else { 0 }, 3600),
        };
        let is_agentic = deployment.scenario() == ScenarioKind::AgenticCoding;
        ["ISL", "OSL", "MAX_MODEL_LEN"].into_iter().zip(lengths).for_each(|(name, length)| self.set(name, length));
        self.set("SCENARIO_TYPE", deployment.scenario().name());
        self.set("SCENARIO_SUBDIR", script::scenario_folder(is_agentic));
        self.set("IS_AGENTIC", u8::from(is_agentic));
        self.set("KV_OFFLOADING", offloading);
        self.set("KV_OFFLOAD_BACKEND", deployment.kv_offload().map_or("", |backend| &backend.name));
        self.set("KV_OFFLOAD_BACKEND_METADATA", json(deployment.kv_offload()));
        self.set("TOTAL_CPU_DRAM_GB", dram_gb);
        self.set("DURATION", duration);
        if let Load::Video(video) = &deployment.load {
            self.set("VIDEO_SPEC", &video.spec);
            self.set("VIDEO_SET", &video.set);
        }
    }

    fn add_lane(&mut self, row: &Row, lane: Lane, dispatch: &Dispatch) {
        let deployment = &*row.deployment;
        let is_agentic = deployment.scenario() == ScenarioKind::AgenticCoding;
        let follows_the_row = lane == Lane::Throughput && !is_agentic && deployment.multi_node().is_none();
        self.set("RUN_EVAL", lane == Lane::Eval || (follows_the_row && row.runs_eval()));
        self.set("EVAL_ONLY", lane == Lane::Eval);
        self.set("EVAL_LIMIT", &dispatch.eval_limit);
        self.set("SWEBENCH_GEN_MODE", &dispatch.swebench_gen_mode);
        self.set("REQUIRE_POWER", u8::from(dispatch.require_power || deployment.requires_power()));
        self.set("AIPERF_EXPERIMENTAL_FAST", u8::from(dispatch.agentx_fast && is_agentic && lane != Lane::Eval));
        if let Some(harness) = &row.eval.harness {
            self.set("EVAL_FRAMEWORK", &harness.framework);
            self.set("EVAL_SUITE", &harness.suite);
        }
    }

    fn add_single_node(&mut self, row: &Row, parallelism: &Parallelism) {
        self.add_layout("", parallelism);
        self.set("EP_SIZE", parallelism.ep);
        self.set("DP_ATTENTION", parallelism.dp_attn);
        self.set("CONC", row.conc.lowest());
        SINGLE_NODE_CONSTANTS.into_iter().for_each(|(name, value)| self.set(name, value));
    }

    fn add_multi_node(&mut self, row: &Row, multi: &MultiNode, lane: Lane, dispatch: &Dispatch) {
        // A row that was not chosen for an eval has no `eval-conc`, and the choice would have been its highest.
        let eval_level = [row.eval.conc.unwrap_or(row.conc.highest())];
        let (level, eval_levels): (&[u32], &[u32]) = match (row.deployment.lengths(), lane) {
            (Some(_), Lane::Eval) if row.eval.all_concs == Some(true) => (&[], &row.conc),
            (Some(_), Lane::Eval) => (&[], &eval_level),
            (Some(_), _) => (&[], &[]),
            (None, Lane::Eval) => (&eval_level, &eval_level),
            (None, _) => (&row.conc[..1], &[]),
        };
        self.set("CONC_LIST", joined(&row.conc));
        self.set("CONC", joined(level));
        self.set("EVAL_CONC", joined(eval_levels));
        self.set("POWER_PRODUCER_SHA", &dispatch.power_producer_sha);
        for (role, worker) in names::ROLES.into_iter().zip([&multi.prefill, &multi.decode]) {
            self.set(format!("{role}_NUM_WORKERS"), worker.count);
            self.add_layout(&format!("{role}_"), &worker.parallelism);
            self.set(format!("{role}_EP"), worker.parallelism.ep);
            self.set(format!("{role}_DP_ATTN"), worker.parallelism.dp_attn);
            self.set(format!("{role}_HARDWARE"), worker.hardware.given().map_or("", String::as_str));
        }
    }

    /// What edition 2026-11 adds. Its clusters size host memory themselves.
    fn add_recipe(&mut self, row: &Row) {
        let deployment = &*row.deployment;
        let Some(recipe) = &deployment.srt_recipe else { return };
        self.set("SRT_RECIPE", recipe);
        self.set("EVAL_SRT_RECIPE", deployment.eval_srt_recipe.as_deref().unwrap_or_default());
        self.set("POWER", deployment.power);
        self.set("CPU_POWER", deployment.cpu_power);
        self.0.shift_remove("TOTAL_CPU_DRAM_GB");
        match deployment.multi_node() {
            Some(multi) => {
                for (role, worker) in names::ROLES.into_iter().zip([&multi.prefill, &multi.decode]) {
                    let gpus = worker.gpus_per_worker.map_or(worker.parallelism.gpus(), u64::from);
                    self.set(format!("{role}_GPUS_PER_WORKER"), gpus);
                    self.set(format!("{role}_DWDP_SIZE"), worker.dwdp_size.unwrap_or(1));
                }
            }
            None => ["GPUS_PER_WORKER", "GPU_COUNT"].into_iter().for_each(|name| self.set(name, deployment.gpus())),
        }
        if matches!(deployment.load, Load::Video(_)) {
            self.set("CONC_LIST", joined(&row.conc));
        }
    }

    /// Fields that infx does not know, such as a fork's. One may replace a constant, and nothing that the row says.
    fn add_fields(&mut self, prefix: &str, fields: &Extra) -> Result<(), JobError> {
        for ((field, _), (name, value)) in fields.iter().zip(fields.variables()) {
            let name = format!("{prefix}{name}");
            let is_constant = CONSTANTS.iter().chain(&SINGLE_NODE_CONSTANTS).any(|(constant, _)| *constant == name);
            let is_taken = SECRETS.iter().chain(&OF_THE_SYSTEM).any(|taken| *taken == name)
                || self.0.get(&name).is_some_and(|old| *old != value && !is_constant);
            if is_taken || !is_name(&name) {
                return Err(JobError::Field { field: field.to_owned(), variable: name });
            }
            self.set(name, value);
        }
        Ok(())
    }

    fn add_layout(&mut self, prefix: &str, parallelism: &Parallelism) {
        let Parallelism { tp, pp, dcp_size, pcp_size, .. } = *parallelism;
        for (name, size) in [("TP", tp), ("PP_SIZE", pp), ("DCP_SIZE", dcp_size), ("PCP_SIZE", pcp_size)] {
            self.set(format!("{prefix}{name}"), size);
        }
    }

    /// Each is split at its first `=`. No shell reads it.
    fn add_settings(&mut self, worker: &Worker) -> Result<(), JobError> {
        for setting in worker.additional_settings.given().into_iter().flatten() {
            let refuse = |setting: &str, problem| Err(JobError::Setting { setting: setting.to_owned(), problem });
            match setting.split_once('=') {
                Some((name, _)) if SECRETS.contains(&name) => {
                    return refuse(name, "is a secret: export it to the launcher, which passes it on");
                }
                Some((name, value)) if is_name(name) => self.set(name, value),
                Some((name, _)) => return refuse(name, "is not a variable's name: use letters, digits and `_`"),
                None => return refuse(setting, "has no `=`: write KEY=VALUE"),
            }
        }
        Ok(())
    }
}

fn joined(concurrencies: &[u32]) -> String {
    concurrencies.iter().map(u32::to_string).collect::<Vec<_>>().join(" ")
}

fn json(value: Option<&impl serde::Serialize>) -> String {
    value.and_then(|value| serde_json::to_string(value).ok()).unwrap_or_default()
}
