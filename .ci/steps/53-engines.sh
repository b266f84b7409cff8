#!/usr/bin/env bash
# The load generator behind the real sglang-router and smg, and behind Dynamo's front end with its mock engine.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
# shellcheck source=.ci/engines/lib.sh
source .ci/engines/lib.sh

need_engine sglang-router 0.3.2
need_engine smg 1.13.0
need_engine ai-dynamo 1.6.0
# The mock engine needs a model's description and its tokenizer, but no weights.
export INFX_SMALL_MODEL=$CI_CACHE/smol
if [ ! -s "$INFX_SMALL_MODEL/tokenizer_config.json" ]; then
  need_python huggingface_hub
  hf download --quiet --local-dir "$INFX_SMALL_MODEL" HuggingFaceTB/SmolLM2-135M-Instruct \
    config.json tokenizer.json tokenizer_config.json
fi
ignored_tests engines --test-threads 1
