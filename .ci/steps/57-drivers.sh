#!/usr/bin/env bash
# The srtctl and SGLang drivers, on a real Slurm cluster with real Podman and the real router.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
# shellcheck source=.ci/lab/lib.sh
source .ci/lab/lib.sh
# shellcheck source=.ci/engines/lib.sh
source .ci/engines/lib.sh

need_packages curl git
need_engine sglang-router 0.3.2
lab_tests drivers
