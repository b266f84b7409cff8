#!/usr/bin/env bash
# usage: import-image.sh FILE LOCK SECONDS URI import|check [ARCH]
# Makes FILE a whole squashfs image of URI. Readers see the old file or the new one, never a part.
# Exits 3 if the fault lies in the profile, and no other node would do better.
set -euo pipefail

misconfigured() {
  echo "$*" >&2
  exit 3
}

# Reads FILE.source into held: the image's reference, then its architecture if one was named.
check_architecture() {
  held=()
  [ ! -s "$file.source" ] || mapfile -t held <"$file.source"
  [ -z "$arch" ] || [ "${held[1]:-$arch}" = "$arch" ] ||
    misconfigured "$file is for ${held[1]}, not $arch: delete it, or give each architecture its own cache"
}

# Ends the script if the cache has the image.
reuse() {
  unsquashfs -l "$file" >/dev/null 2>&1 || return 0
  check_architecture
  # Two references can share a cache key, as a/b:c and a_b:c do.
  [ "${held[0]:-$uri}" = "$uri" ] || misconfigured "$file holds ${held[0]}, not $uri: delete it, or set container.cache.file"
  echo "reusing $file"
  exit 0
}

# NFS locks only a file that is open for writing, so every user may write ours. Another program's may be read-only.
take_lock() {
  local code=0
  (umask 0 && : >>"$lock") 2>/dev/null || true
  { exec 9>>"$lock"; } 2>/dev/null || exec 9<"$lock"
  flock --conflict-exit-code 75 -w "$seconds" 9 || code=$?
  [ "$code" != 75 ] || { echo "another import has held $lock for $seconds s" >&2 && exit 1; }
  [ "$code" = 0 ] || misconfigured "cannot lock $lock: make it writable for every user of the cache"
}

main() {
  local file=$1 lock=$2 seconds=$3 uri=$4 mode=$5 arch=${6-}
  if [ "$mode" = check ]; then
    unsquashfs -l "$file" >/dev/null || misconfigured "$file is not an image, and this fleet never imports"
    check_architecture
    return
  fi
  reuse
  mkdir -p "$(dirname "$file")" "$(dirname "$lock")"
  [ -w "$(dirname "$file")" ] || misconfigured "cannot import $file: make its folder writable for every user of the cache"
  take_lock
  reuse

  # Only the holder of the lock writes these, so any that exist were left by a killed import, perhaps another user's.
  rm -f "$file".tmp.* || true
  partial=$file.tmp.$$
  trap 'rm -f "$partial" "$partial.source"' EXIT
  enroot import ${arch:+--arch "$arch"} -o "$partial" "$uri" 9<&-
  unsquashfs -l "$partial" >/dev/null
  printf '%s\n' "$uri" ${arch:+"$arch"} >"$partial.source"
  chmod a+r "$partial" "$partial.source"
  mv -f "$partial.source" "$file.source"
  mv -f "$partial" "$file"
  echo "imported $file"
}

# The script itself arrives on standard input.
main "$@" </dev/null
