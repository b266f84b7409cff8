#!/usr/bin/env bash
# usage: workspace.sh note|changes FOLDER
# `note` lists the files of FOLDER/workspace. `changes` writes those that have changed since, as a tar to stdout.
set -euo pipefail
export LC_ALL=C

list() {
  find . -type f -printf '%T@ %s %p\0' | sort -z
}

main() {
  cd "$2/workspace"
  case $1 in
    note) list >../before ;;
    changes) list | comm -z -13 ../before - | cut -z -d ' ' -f 3- | tar --null --files-from - -czf - ;;
  esac
}

# The script itself arrives on standard input.
main "$@" </dev/null
