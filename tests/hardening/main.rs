//! Every binary on an unkind machine: a full disk, a read-only folder, a closed pipe, and unusual paths.
#![cfg(all(target_os = "linux", feature = "bench", feature = "launch"))]
#![allow(clippy::unwrap_used, clippy::disallowed_methods, clippy::print_stdout)]

mod disks;
mod paths;
mod scene;
mod streams;
#[path = "../support/mod.rs"]
mod support;

/// A command of each kind that prints a result.
const PRINTERS: [&str; 19] = [
    "infx-config schema master",
    "infx-config validate --format sarif",
    "infx-config completions zsh",
    "infx-config outdated --tags-file tags.txt",
    "infx-matrix full-sweep",
    "infx-matrix diff --base HEAD --format markdown",
    "infx-matrix prioritize --input rows.json",
    "infx-changelog plan --base-ref HEAD",
    "infx-check --base HEAD --format json",
    "infx-check impact otter-fp8-x900-vllm",
    "infx-check explain-job otter-fp8-x900-vllm",
    "infx-launch env --row rows.json --runner-name x900-heron_0",
    "infx-launch plan --row rows.json --runner-name x900-heron_0",
    "infx-launch sweep rows.json --dry-run",
    "infx-results compare samples/refresh/baseline samples/refresh/new",
    "infx-results report samples/refresh/new --output -",
    "infx-results summary samples/refresh/baseline samples/refresh/new",
    "infx-bench replay --dry-run --input-file benchmarks/sessions.jsonl",
    r#"infx-bench run --base-url "$SIM" --model builtin --num-prompts 2 --random-output-len 2"#,
];

/// A command of each kind that replaces or creates files, all or none.
const WRITERS: [&str; 9] = [
    "infx-config bump otter-fp8-x900-vllm --to registry.example/engines/vllm:v1.3.0",
    "infx-config init fresh",
    "infx-changelog add --config-keys otter-fp8-x900-vllm-mtp --description 再测一次",
    "infx-changelog canonicalize --base-ref HEAD --pr-number 9",
    "infx-changelog merge-driver --install",
    "infx-results collect samples/refresh/new all",
    "infx-results report samples/refresh/new --output report.html",
    "cd samples/job && RESULT_FILENAME=run RUNNER_TYPE=h200 FRAMEWORK=sglang PRECISION=fp8 SPEC_DECODING=none ISL=8192 \
     OSL=1024 DISAGG=false MODEL_PREFIX=owl IMAGE=acme/serve:v1 TP=8 EP_SIZE=1 DP_ATTENTION=false infx-results process",
    r#"infx-bench run --base-url "$SIM" --model builtin --num-prompts 2 --random-output-len 2 --save-result"#,
];

/// Commands that run a job, and write files as it goes.
const LAUNCHERS: [&str; 2] = [
    "infx-launch run --row rows.json --runner-name x900-heron_0 --results ../job",
    "infx-launch sweep rows.json --out ../sweep --retry-failed",
];

/// The exit code of a command that could not write. The load generator keeps the one that InferenceX's gives.
fn could_not_write(command: &str) -> i32 {
    if command.starts_with("infx-bench run") { 1 } else { 2 }
}
