#!/usr/bin/env bash
# `infx-github reuse` on InferenceX's cases, and the example workflows' scripts, against mocks of GitHub on loopback.
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

need_packages gh git jq python3
need_shared
ignored_tests github
python3 ../shared/samples/pull-requests/check-reuse "${CARGO_TARGET_DIR:-target}/debug/infx-github reuse"
