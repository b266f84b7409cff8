#!/usr/bin/env bash
# usage: wait-ready.sh SECONDS READINESS_URL HEALTH_URL MODELS_URL
# Exits 0 once the server can serve, by the rule of `infx-bench --wait-ready`, or 75 after SECONDS.
set -euo pipefail

# Sets status, which is 000 without an answer, and body. Fails unless the server answered below 500.
ask() {
  body=$(curl --silent --noproxy '*' --max-time 60 --write-out '%{http_code}' "$1" </dev/null) || body=000
  status=${body: -3}
  seen="$1 answered with status $status"
  [[ $status == [234]* ]]
}

is_ready() {
  local url has_passed=
  for url in "$1" "$2"; do
    ask "$url" || return 1
    [[ $status != 2* ]] || has_passed=1
  done
  ask "$3" || return 1
  if [[ $status != 2* ]]; then
    [ -n "$has_passed" ]
  else
    seen="$3 lists no model"
    [[ ${body//[[:space:]]/} != *'"data":[]'* ]]
  fi
}

command -v curl >/dev/null || { echo "curl is not installed" >&2 && exit 127; }
until is_ready "$2" "$3" "$4"; do
  [ "$SECONDS" -lt "$1" ] || { echo "$seen" >&2 && exit 75; }
  sleep 0.5
done
