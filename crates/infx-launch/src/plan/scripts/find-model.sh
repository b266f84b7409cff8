#!/usr/bin/env bash
# usage: find-model.sh PATTERN FOLDER...
# Prints the first folder that can be read and holds a non-empty file matching PATTERN, if one is given.
set -eu

pattern=$1
shift
for folder in "$@"; do
  if ! ls -- "$folder/" >/dev/null 2>&1; then
    echo "$folder is missing or unreadable" >&2
    continue
  fi
  [ -n "$pattern" ] || exec printf '%s\n' "$folder"
  # Expands the pattern, without splitting it into words.
  IFS=
  for file in "$folder"/$pattern; do
    [ ! -s "$file" ] || exec printf '%s\n' "$folder"
  done
  echo "$folder has no $pattern" >&2
done
exit 1
