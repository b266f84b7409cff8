#!/usr/bin/env bash
# Formatting, lints and documentation, for Rust and for scripts.
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

need_packages build-essential git python3-venv shellcheck
# Capped, because a linter's next release may find fault with unchanged code.
need_python 'ruff<0.18' 'mypy<2.6'
need_conda cargo-machete cargo-machete

cargo fmt --check
cargo clippy --locked --workspace --all-targets -- -D warnings
cargo check --locked --workspace
RUSTDOCFLAGS="-D warnings" cargo doc --locked --workspace --no-deps
cargo-machete

# Hooks build these binaries from source, so they must stay light.
light=$(cargo tree --locked --package infx-tools --no-default-features --edges normal --prefix none)
if grep -E '^(tokio|rustls|reqwest|tokenizers) ' <<<"$light"; then
  echo "the light binaries must not link the crates above" >&2
  exit 1
fi

mapfile -t scripts < <({
  git ls-files '*.sh'
  git grep -lE '^#!.*\b(ba)?sh\b' -- ':!*.rs' ':!*.md' ':!*.snap' ':!*.yaml' ':!*.py' ':!*.in'
} | sort -u)
shellcheck --external-sources "${scripts[@]}"

ruff check
ruff format --check
git ls-files -z '*.py' | xargs -0 mypy --strict --ignore-missing-imports
