#!/usr/bin/env bash
# usage: import-image.sh FILE LOCK SECONDS URI import|check
# Makes FILE a whole squashfs image of URI. Readers see the old file or the new one, never a part.
# Exits 3 if the fault lies in the profile, and no other node would do better.
set -euo pipefail

main() {
  local file=$1 lock=$2 seconds=$3 uri=$4 mode=$5
  if [ "$mode" = check ]; then
    unsquashfs -l "$file" >/dev/null || { echo "$file is not an image, and this fleet never imports" >&2 && exit 3; }
    return
  fi
  mkdir -p "$(dirname "$file")" "$(dirname "$lock")"
  # Another user's lock file may be open to us for reading alone.
  if [ -w "$lock" ] || [ ! -e "$lock" ]; then exec 9>>"$lock"; else exec 9<"$lock"; fi
  flock -w "$seconds" 9 || { echo "another import has held $lock for $seconds s" >&2 && exit 1; }

  if unsquashfs -l "$file" >/dev/null 2>&1; then
    # Two references can share a cache key, as a/b:c and a_b:c do.
    if [ -s "$file.source" ] && [ "$(cat "$file.source")" != "$uri" ]; then
      echo "$file holds $(cat "$file.source"), not $uri: delete it, or set container.cache.file" >&2
      exit 3
    fi
    echo "reusing $file"
    return
  fi

  # Only the holder of the lock writes these, so any that exist were left by a killed import.
  rm -f "$file".tmp.*
  partial=$file.tmp.$$
  trap 'rm -f "$partial" "$partial.source"' EXIT
  enroot import -o "$partial" "$uri" 9<&-
  unsquashfs -l "$partial" >/dev/null
  echo "$uri" >"$partial.source"
  chmod a+r "$partial" "$partial.source"
  mv -f "$partial.source" "$file.source"
  mv -f "$partial" "$file"
  echo "imported $file"
}

# The script itself arrives on standard input.
main "$@" </dev/null
