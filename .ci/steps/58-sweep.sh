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
