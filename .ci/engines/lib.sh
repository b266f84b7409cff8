# shellcheck shell=bash
# Real routers and front ends for CI. Source it after .ci/lib.sh.

# need_engine PACKAGE VERSION: installs it in an environment of its own, whose Python goes on PATH as python-PACKAGE.
need_engine() {
  local folder=$CI_CACHE/$1-$2
  if [ ! -x "$folder/path/python-$1" ]; then
    need_python uv
    uv venv -q --allow-existing "$folder"
    uv pip install -q -p "$folder" --only-binary :all: "$1==$2"
    mkdir -p "$folder/path"
    printf '#!/bin/sh\nDO_NOT_TRACK=1 HF_HUB_OFFLINE=1 exec "%s" "$@"\n' "$folder/bin/python" >"$folder/path/python-$1"
    chmod +x "$folder/path/python-$1"
  fi
  export PATH="$PATH:$folder/path"
}
