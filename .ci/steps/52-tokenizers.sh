#!/usr/bin/env bash
# Real tokenizers, downloaded by name, and prompts compared with recorded runs of InferenceX's script.
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

export HF_HUB_CACHE="$CI_CACHE/huggingface"
ignored_tests tokenizer
ignored_tests workload --skip recorded_runs

need_shared
INFX_PROMPT_SAMPLES=$(realpath ../shared/samples/prompts.jsonl) ignored_tests workload recorded_runs
