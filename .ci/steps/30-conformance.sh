#!/usr/bin/env bash
# InferenceX's data, of August and of November, against what its own tools give.
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

need_shared
cargo build --locked
for cases in cases.jsonl today/cases.jsonl; do
  python3 ../shared/conformance/run "${CARGO_TARGET_DIR:-target}/debug" --cases "../shared/conformance/$cases"
done
