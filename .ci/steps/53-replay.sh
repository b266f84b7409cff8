#!/usr/bin/env bash
# Trace replay: held to what AIPerf sends, under real vocabularies, and against a real llama.cpp server.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
# shellcheck source=.ci/llama/lib.sh
source .ci/llama/lib.sh

need_shared
cargo build --locked --bin infx-bench
../shared/samples/agentic/check-replay "${CARGO_TARGET_DIR:-target}/debug/infx-bench replay"
ignored_tests lib recorded_traces
HF_HUB_CACHE="$CI_CACHE/huggingface" ignored_tests bench replay::real::the_text
with_llama ignored_tests bench replay::real::llama
