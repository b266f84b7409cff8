#!/usr/bin/env bash
# Commands that edit files, with a signal sent at each step of the write.
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

need_packages strace
ignored_tests bump interference
