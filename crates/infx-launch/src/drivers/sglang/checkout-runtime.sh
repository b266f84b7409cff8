#!/bin/bash
# Usage: checkout-runtime.sh engine|router CHECKOUT COMMAND...
# Replaces the image's SGLang with the one in CHECKOUT, which is read-only, then becomes COMMAND.
set -euo pipefail
part=$1 checkout=$2
shift 2

copy=$(mktemp -d)
cp -R "$checkout/." "$copy"

if [ "$part" = router ]; then
  python3 -m pip install --quiet --force-reinstall --no-deps \
    --config-settings 'build-args=--features vendored-openssl' "$copy/sgl-model-gateway/bindings/python"
  exec "$@"
fi

cd "$copy/python"
# SGLang describes its builds for accelerators other than NVIDIA's in this file.
[ ! -f pyproject_other.toml ] || mv pyproject_other.toml pyproject.toml
for file in README.md LICENSE; do
  [ -e "$file" ] || [ ! -f "../$file" ] || cp "../$file" .
done
# The checkout may need a package that the image lacks. This extra lists them without the accelerator's own.
if grep -q '^runtime_base *=' pyproject.toml; then
  python3 -m pip install --quiet --no-build-isolation --editable '.[runtime_base]'
else
  python3 -m pip install --quiet --force-reinstall --no-deps --no-build-isolation --editable .
fi
cd "$OLDPWD"

export PYTHONPATH=$copy/python${PYTHONPATH:+:$PYTHONPATH}
found=$(python3 -c 'import importlib.util; print(importlib.util.find_spec("sglang").origin)')
if [[ $found != "$copy"/* ]]; then
  echo "sglang is imported from $found, not from the checkout" >&2
  exit 1
fi
exec "$@"
