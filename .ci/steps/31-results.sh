#!/usr/bin/env bash
# Agentic results, multi-node power and collected evals, against what InferenceX's own tools wrote.
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

need_shared
cargo build --locked --bin infx-results
python3 ../shared/samples/agentic/check "${CARGO_TARGET_DIR:-target}/debug"
