//! `infx-check` through its front door.
#![allow(clippy::unwrap_used, clippy::disallowed_methods)]

#[path = "../support/mod.rs"]
mod support;

mod base;
mod engines;
mod fixes;
mod impact;
mod input;
mod manual;
mod november;
mod real;
mod rules;
mod served;

use support::{Ran, Sandbox};

const MASTER: &str = "configs/lab-master.yaml";
const CHANGELOG: &str = "perf-changelog.yaml";
const SCRIPT: &str = "benchmarks/single_node/fixed_seq_len/vole_fp8_x900.sh";
const RECIPE: &str = "benchmarks/multi_node/srt-slurm-recipes/vole/agg.yaml";

/// A repository with no findings, committed on `main`.
fn repository() -> Sandbox {
    Sandbox::copy_of("fixtures/check").with_git()
}

/// Each finding of a run with `--format json`, as `severity rule file-name:line`.
fn findings(ran: &Ran) -> Vec<String> {
    let describe = |found: &serde_json::Value| {
        let [severity, rule, file] = ["severity", "rule", "file"].map(|field| found[field].as_str().unwrap());
        format!("{severity} {rule} {}:{}", file.rsplit('/').next().unwrap(), found["line"])
    };
    ran.json().as_array().unwrap().iter().map(describe).collect()
}

fn list_in_changelog(repository: &Sandbox, key: &str) {
    let entry = format!("\n- config-keys:\n    - {key}\n  description:\n    - Rerun\n  pr-link: XXX\n");
    repository.write(CHANGELOG, repository.read(CHANGELOG) + &entry);
}
