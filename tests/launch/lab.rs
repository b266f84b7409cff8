//! The lab that the ignored tests run in, one at a time.

use std::path::PathBuf;
use std::process::Command;

use crate::fleet::Fleet;
pub(crate) use crate::launching::tool;

pub(crate) const SLURM: &str =
    "scheduler: {kind: slurm, partition: gpu, gres: 'gpu:{GPU_COUNT}', time: 10m}\nresults: {wait: 1s}";

pub(crate) fn folder() -> PathBuf {
    std::env::var_os("INFX_LAB").expect("run this test through .ci/lab/run").into()
}

/// A fleet on an idle lab.
pub(crate) fn fleet(settings: &str, script: &str) -> Fleet {
    Fleet::new(settings, script).in_lab()
}

pub(crate) fn queue() -> String {
    tool("squeue -h -o %i")
}

/// Fails a node, and its jobs with it. It returns to service when this is dropped.
pub(crate) struct Outage(String);

impl Outage {
    pub(crate) fn of(node: &str, state: &str) -> Self {
        tool(&format!("scontrol update nodename={node} state={state} reason=test"));
        Self(node.to_owned())
    }
}

impl Drop for Outage {
    fn drop(&mut self) {
        // It fails if the node has already come back by itself.
        let _ = Command::new("scontrol").args(["update", &format!("nodename={}", self.0), "state=resume"]).output();
    }
}
