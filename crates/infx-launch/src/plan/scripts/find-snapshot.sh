#!/usr/bin/env bash
# usage: find-snapshot.sh FOLDER
# Prints the current revision of a model's folder in a Hugging Face cache.
set -euo pipefail

revision=$(cat -- "$1/refs/main")
if [ -z "$revision" ] || [ ! -d "$1/snapshots/$revision" ]; then
  echo "$1 has no snapshot '$revision'; download the model again" >&2
  exit 1
fi
echo "$revision"
