#!/usr/bin/env bash
# Sweeps on a real Slurm cluster and against real llama.cpp, then the README's first command.
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"
source .ci/lab/lib.sh
source .ci/llama/lib.sh

lab_tests sweep slurm_

need_llama
ignored_tests sweep llama_
ignored_tests config llama_

before=$(git status --porcelain)
fixtures/demo/run
[ "$(git status --porcelain)" = "$before" ]

echo "--> the demo through the libraries, and again with a script that fails"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -r fixtures/demo "$scratch/demo"
target=$(realpath "${CARGO_TARGET_DIR:-target}")
example() { PATH=$target/debug:$PATH cargo run --locked --example sweep_the_demo "$scratch/demo" "$scratch/$1"; }
example sound
echo 'exit 1' >>"$scratch/demo/benchmarks/single_node/fixed_seq_len/otter_fp8_x900.sh"
if example broken; then exit 1; fi
