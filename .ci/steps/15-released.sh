#!/usr/bin/env bash
# Programs that were written against the last release still compile, and scripts still parse.
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

RELEASE=7aac5a0
need_crate cargo-semver-checks 0.51.0
checkout=$PWD
target=${CARGO_TARGET_DIR:-$checkout/target}
release=$target/release-$RELEASE
rm -rf "$release"
mkdir -p "$release"
git archive "$RELEASE" | tar -xC "$release"

# api_json TARGET_DIR: writes the API of each library in this workspace to TARGET_DIR/doc.
api_json() {
  RUSTDOC=$checkout/.ci/released/rustdoc-json \
    cargo doc --locked --workspace --lib --no-deps --document-private-items --target-dir "$1"
}

echo "--> the crates' APIs"
baseline=$CI_CACHE/api-$RELEASE-$(rustc --version | cut -d' ' -f2)
if [ ! -d "$baseline" ]; then
  (cd "$release" && api_json target)
  mv "$release/target/doc" "$baseline"
  rm -rf "$release/target"
fi
api_json "$target"
for crate in "$release"/crates/*; do
  json=$(basename "${crate//-/_}").json
  cargo semver-checks --release-type minor --baseline-rustdoc "$baseline/$json" --current-rustdoc "$target/doc/$json"
done

echo "--> the release's binaries, on today's crates"
rm -r "$release/crates" "$release/fuzz"
cp Cargo.lock "$release"
# Under other names, so that they can share a target folder with today's binaries.
sed -i -E -e "s|path = \"crates/|path = \"$checkout/crates/|" -e '/^(default-)?members/d' \
  -e 's/^name = "infx-/name = "released-infx-/' -e 's/^\[lib\]/&\nname = "infx_tools"/' "$release/Cargo.toml"
sed -i -E 's/^\[workspace.lints.rust\]/&\ndeprecated = "allow"/' "$release/Cargo.toml"
cargo build --manifest-path "$release/Cargo.toml" --bins --target-dir "$target"

echo "--> its commands and flags"
cargo build --locked
python3 .ci/released/flags.py "$release/bins" "$target/debug/released-" "$target/debug/"
