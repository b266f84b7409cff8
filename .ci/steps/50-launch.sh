#!/usr/bin/env bash
# The launcher against a real Slurm cluster, real Podman and the real Docker Engine.
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"
source .ci/lab/lib.sh

need_packages docker.io
lab_tests launch
