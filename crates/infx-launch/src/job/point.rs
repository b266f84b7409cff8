//! A job's variables as a row again, so that its recipe is bound alike whether a row or a workflow described it.

use infx_matrix::Row;
use serde_json::{Value, json};

use super::{Job, JobError};

impl Job {
    /// As much of the row as binding reads, with this image.
    pub(crate) fn row_to_bind(&self, image: &str) -> Result<Row, JobError> {
        let mut row = if self.is_multinode() {
            json!({
                "prefill": self.worker("PREFILL")?,
                "decode": self.worker("DECODE")?,
                "disagg": self.is_true("DISAGG"),
            })
        } else {
            let mut server = self.parallelism("", ["EP_SIZE", "DP_ATTENTION"])?;
            server["gpus-per-worker"] = self.number("GPUS_PER_WORKER")?.unwrap_or(self.gpu_count).into();
            server
        };
        row["conc"] = match &self.targets.concurrencies[..] {
            [] => return Err(JobError::Missing(vec![if self.is_multinode() { "CONC_LIST" } else { "CONC" }])),
            [only] if !self.is_multinode() => json!(only),
            all => json!(all),
        };
        let texts = [
            ("image", Some(image)),
            ("model", Some(self.model())),
            ("model-prefix", Some(self.model_prefix())),
            ("precision", Some(self.precision())),
            ("framework", Some(self.framework())),
            ("spec-decoding", Some(self.spec_decoding())),
            ("runner", Some(self.runner_name())),
            ("exp-name", self.given("EXP_NAME")),
            ("srt-recipe", self.given("SRT_RECIPE")),
            ("eval-srt-recipe", self.given("EVAL_SRT_RECIPE")),
        ];
        texts.into_iter().for_each(|(key, text)| row[key] = text.into());
        (row["power"], row["require-power"]) = (self.is_true("POWER").into(), self.is_true("REQUIRE_POWER").into());
        (row["router"], row["eval-only"]) = (self.json("ROUTER_METADATA")?, self.is_eval_only().into());
        if self.is_agentic() {
            let backend = self.json("KV_OFFLOAD_BACKEND_METADATA")?;
            row["kv-offloading"] = if backend.is_null() { "none" } else { "dram" }.into();
            (row["scenario-type"], row["kv-offload-backend"]) = (self.scenario().into(), backend);
        } else {
            (row["isl"], row["osl"]) = (self.required_number("ISL")?.into(), self.required_number("OSL")?.into());
        }
        serde_json::from_value(row).map_err(|error| JobError::NotARow { problem: error.to_string() })
    }

    /// Whether a switch is on, which workflows spell in two ways.
    pub(crate) fn is_true(&self, name: &str) -> bool {
        matches!(self.text(name), "true" | "1")
    }

    fn worker(&self, role: &str) -> Result<Value, JobError> {
        let mut worker = self.parallelism(&format!("{role}_"), ["EP", "DP_ATTN"])?;
        let count = format!("{role}_NUM_WORKERS");
        worker["num-worker"] = self.text(&count).parse::<u32>().map_err(|_| self.invalid(&count, "a number"))?.into();
        worker["gpus-per-worker"] = self.required_number(&format!("{role}_GPUS_PER_WORKER"))?.into();
        worker["dwdp-size"] = self.number(&format!("{role}_DWDP_SIZE"))?.into();
        Ok(worker)
    }

    fn parallelism(&self, prefix: &str, [ep, dp_attention]: [&str; 2]) -> Result<Value, JobError> {
        let size = |name| self.number(&format!("{prefix}{name}")).map(|size| size.unwrap_or(1));
        Ok(json!({
            "tp": self.required_number(&format!("{prefix}TP"))?,
            "pp": size("PP_SIZE")?,
            "dcp-size": size("DCP_SIZE")?,
            "pcp-size": size("PCP_SIZE")?,
            "ep": size(ep)?,
            "dp-attn": self.is_true(&format!("{prefix}{dp_attention}")),
        }))
    }

    fn required_number(&self, name: &str) -> Result<u32, JobError> {
        self.number(name)?.ok_or_else(|| self.invalid(name, "a positive whole number"))
    }

    fn json(&self, name: &str) -> Result<Value, JobError> {
        serde_json::from_str(self.given(name).unwrap_or("null")).map_err(|_| self.invalid(name, "JSON"))
    }
}
