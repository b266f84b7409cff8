#!/usr/bin/env bash
# `infx-check` on InferenceX's own files: every known fault, and no other error.
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

need_shared
ignored_tests check real
