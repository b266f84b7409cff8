#!/usr/bin/env bash
# The example workflows pass actionlint and zizmor where a user would put them, so that their local actions are checked too.
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

need_packages git python3-venv shellcheck
need_python 'zizmor<1.34'
need_conda actionlint actionlint
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

git init -q "$scratch"
mkdir "$scratch/.github"
cp -r examples/{workflows,actions,zizmor.yml} "$scratch/.github"
cd "$scratch" || exit
actionlint
zizmor --offline --strict-collection .github

# actionlint knows only GitHub's own untrusted fields. Here a label or a ref is someone's text too.
awk '
  { indent = match($0, /[^ -]/) }
  NF && indent <= script { script = 0 }
  /^[ -]*run:/ { script = indent }
  script && index($0, "${{") { print FILENAME ":" FNR ": pass this to the script through env"; failed = 1 }
  END { exit failed }
' .github/workflows/*.yml .github/actions/*/action.yml
