#!/usr/bin/env bash
# Every hook of .pre-commit-hooks.yaml, through the real pre-commit: each must pass a sound change and stop a bad one.
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

need_python pre-commit
checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export PRE_COMMIT_HOME=$scratch/cache
export GIT_AUTHOR_NAME=test GIT_AUTHOR_EMAIL=test@example.invalid
export GIT_COMMITTER_NAME=test GIT_COMMITTER_EMAIL=test@example.invalid

commit_all() {
  git init -q -b main
  git add -A
  git commit -q -m Start
}

# The path of a binary that pre-commit has built, if it has.
built() {
  find "$PRE_COMMIT_HOME" -path "*/py_env-*/bin/$1"
}

# enter_repository SUFFIX: a new benchmark repository, on a branch, with the hooks of that flavour installed.
enter_repository() {
  cp -r "$checkout/tests/bump/repository" "$scratch/bench$1"
  cd "$scratch/bench$1" || exit
  cat >.pre-commit-config.yaml <<YAML
repos:
  - repo: $scratch/infx
    rev: $(git -C "$scratch/infx" rev-parse HEAD)
    hooks: [{id: infx-check$1}, {id: infx-config$1}, {id: infx-changelog$1}, {id: infx-check-fix$1, stages: [manual]}]
YAML
  commit_all
  git checkout -q -b topic
  time pre-commit install --install-hooks
}

# stops HOOK RULE FILE SED: after that edit, the hook fails and names the rule.
stops() {
  sed -i "$4" "$3"
  git add -A
  if pre-commit run "$1" >"$scratch/log" 2>&1 || ! grep -qF "[$2]" "$scratch/log"; then
    cat "$scratch/log"
    echo "the hook $1 did not report $2" >&2
    exit 1
  fi
  git reset -q --hard
}

try_flavour() {
  enter_repository "$1"
  stops "infx-check$1" change-not-listed configs/lab-master.yaml 's/conc-end: 64/conc-end: 128/'
  stops "infx-config$1" unknown-field configs/lab-master.yaml 's/tp: 8,/tp: 8, dp_attn: true,/'
  # pre-commit fails a hook that has changed a file, so that the change is looked at.
  sed -i '0,/conc-end:/s//conc_end:/' configs/lab-master.yaml
  git add -A
  if pre-commit run --hook-stage manual "infx-check-fix$1"; then exit 1; fi
  git diff --exit-code HEAD
  git reset -q --hard
  "$(built infx-config)" bump otter-fp8-h100-sglang --to acme/engine:v0.10.0-cu130 >/dev/null
  git commit -am "Update the image"
  stops "infx-changelog$1" pr-link perf-changelog.yaml 's/XXX/TBD/'
  # An entry of the branch's own is not history yet.
  sed -i 's/Update image/Move the image/' perf-changelog.yaml
  git commit -am "Reword the entry"
}

pre-commit validate-manifest .pre-commit-hooks.yaml
snapshot_work_tree "$scratch/infx"
unset GITHUB_ACTIONS CARGO_TARGET_DIR
(try_flavour "")
[ -z "$(built infx-bench)" ]
(PATH=$(dirname "$(built infx-check)"):$PATH try_flavour -system)
