//! A job for the fleet `x9-lab` in the environment, and its script.

pub(crate) use crate::launching::{Fleet, PROFILE, planned, wait_until};

pub(crate) const SCRIPT: &str = "repo/benchmarks/single_node/fixed_seq_len/otter_fp8_x9.sh";
pub(crate) const WRITE_RESULT: &str =
    r#"echo '{"max_concurrency": 4, "output_throughput": 9}' > "$RESULT_FILENAME.json""#;
/// Says that it has started, then waits to be stopped.
pub(crate) const HANG: &str = "echo $$ > started.tmp; mv started.tmp started; sleep 600";
pub(crate) const AWKWARD: &str = r#"a b,c "d" 'e' $(touch owned) `id` {job_id} \ 模型"#;
pub(crate) const SECRET: &str = "hf_not-a-real-token";

const JOB: [(&str, &str); 11] = [
    ("EXP_NAME", "otter_1k1k"),
    ("IMAGE", "localhost/lab:1"),
    ("MODEL", "example/Otter-7B"),
    ("MODEL_PREFIX", "otter"),
    ("FRAMEWORK", "vllm"),
    ("PRECISION", "fp8"),
    ("TP", "2"),
    ("CONC", "4"),
    ("RESULT_FILENAME", "otter"),
    ("RESULT_DIR", "/workspace/results"),
    ("HF_TOKEN", SECRET),
];

impl Fleet {
    /// `settings` follows the profile's two header lines.
    pub(crate) fn new(settings: &str, script: &str) -> Self {
        let fleet = Self::of(settings);
        fleet.sandbox.write(SCRIPT, format!("{script}\n"));
        JOB.into_iter().fold(fleet, |fleet, (name, value)| fleet.with(name, value))
    }

    pub(crate) fn multinode(self) -> Self {
        self.with("IS_MULTINODE", "true").with("FRAMEWORK", "vllm-disagg").with("CONC_LIST", "4 8")
    }
}

/// A zombie counts as ended, since a container's first process may never reap it.
pub(crate) fn is_running(pid: &str) -> bool {
    let status = std::fs::read_to_string(format!("/proc/{}/status", pid.trim()));
    status.is_ok_and(|status| !status.contains("State:\tZ"))
}
