# shellcheck shell=bash
# Sourced by every step, so that each also runs alone: `bash .ci/steps/10-lint.sh`.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Tools and downloads that are worth keeping between runs.
CI_CACHE=${INFX_CI_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/infx-ci}
mkdir -p "$CI_CACHE"

# Nobody debugs these builds, and they are a sixth quicker without line tables.
export CARGO_PROFILE_DEV_DEBUG=false

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# Installs whichever of these Debian packages are missing.
need_packages() {
  local package missing=()
  for package in "$@"; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# Installs these Python packages in CI's own environment, and puts it on PATH.
need_python() {
  [ -x "$CI_CACHE/venv/bin/pip" ] || python3 -m venv "$CI_CACHE/venv"
  "$CI_CACHE/venv/bin/pip" install -q "$@"
  export PATH="$CI_CACHE/venv/bin:$PATH"
}

# need_conda PROGRAM SPEC: installs SPEC from conda-forge, and puts PROGRAM on PATH.
need_conda() {
  local prefix="$CI_CACHE/conda-$1"
  [ -x "$prefix/bin/$1" ] || micromamba create -q -y -p "$prefix" -c conda-forge "$2"
  export PATH="$PATH:$prefix/bin"
}

# need_crate NAME VERSION: builds a tool, unoptimized because that is quicker in all, and puts it on PATH.
need_crate() {
  env -u CARGO_TARGET_DIR cargo install -q --locked --debug --root "$CI_CACHE/$1" "$1@$2"
  export PATH="$CI_CACHE/$1/bin:$PATH"
}

# The cases and samples that the checkers read are too large, and not ours, to commit.
need_shared() {
  [ -d ../shared ] || { echo "this step needs the reference material in ../shared" >&2 && exit 1; }
}

# Runs the ignored tests of one test target, or with `lib` the crates' own, and fails if there are none.
# Arguments after the target's name filter its tests.
ignored_tests() {
  local selection=(--test "$1") log
  [ "$1" != lib ] || selection=(--lib)
  shift
  log=$(mktemp)
  cargo test --locked "${selection[@]}" -- --ignored "$@" 2>&1 | tee "$log"
  grep -Eq '^test result: ok\. [1-9]' "$log"
  rm "$log"
}

# snapshot_work_tree DIR: a new git repository with this work tree's files, uncommitted changes included.
snapshot_work_tree() {
  git init -q -b main "$1"
  git ls-files -z --cached --others --exclude-standard | tar --null --ignore-failed-read -cT - | tar -xC "$1"
  git -C "$1" add -A
  git -C "$1" -c user.name=test -c user.email=test@example.invalid commit -q -m Snapshot
}
