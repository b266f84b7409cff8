#!/usr/bin/env bash
# The load generator against a real llama.cpp server, over HTTPS, at 16,384 streams, and on captured streams.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
# shellcheck source=.ci/llama/lib.sh
source .ci/llama/lib.sh

need_packages openssl
need_shared
ignored_tests bench --skip llama:: --skip replay::
with_llama ignored_tests bench llama:: --test-threads 1
