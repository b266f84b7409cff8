#!/usr/bin/env bash
# usage: end-processes.sh NAME=VALUE
# Kills the processes that have this in their environment.
set -u

# Other users' processes cannot be read, and some end meanwhile.
grep -lsxzF -- "$1" /proc/[0-9]*/environ | while read -r file; do
  kill -KILL "${file//[^0-9]/}" 2>/dev/null
done
exit 0
