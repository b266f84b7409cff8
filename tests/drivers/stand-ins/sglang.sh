#!/bin/bash
# Stands in for `python3 -m sglang...`: servers are `infx-bench sim`, and the load comes from `infx-bench run`.
# SIM_BENCH is that program. Every call is appended to $SIM_CALLS. SIM_ACCURACY is the score,
# and SIM_FAULT makes one part misbehave. With SIM_OLD it knows only SGLang's older words, and otherwise only the newer.
# SIM_ROUTER is a Python that has the real router.
set -euo pipefail
[ "$1" != -c ] || exec echo "${PYTHONPATH%%:*}/sglang/__init__.py"
module=$2
shift 2
arguments=("$@")
printf '%s\n' "${SLURMD_NODENAME:-local} $module $*" >>"$SIM_CALLS"

# The values that follow each use of a flag.
value() {
  local index
  for index in "${!arguments[@]}"; do
    [ "${arguments[index]}" != "$1" ] || printf '%s\n' "${arguments[index + 1]}"
  done
}

unknown=(--enable-dp-attention sglang.bench_serving)
[ -z "${SIM_OLD:-}" ] || unknown=(--attn-dp-size sglang.benchmark.serving)
[[ " $* " != *" ${unknown[0]} "* ]] || { echo "sglang serve: error: unrecognized arguments: ${unknown[0]}" >&2; exit 2; }
[ "$module" != "${unknown[1]}" ] || { echo "/usr/bin/python3: No module named $module" >&2; exit 1; }

case $module in
sglang.launch_server)
  role=$(value --disaggregation-mode)
  [ "${SIM_FAULT:-}" != "$role-crashes" ] || { echo "out of memory while loading weights" >&2; exit 1; }
  rank=$(value --node-rank)
  [ "${rank:-0}" = 0 ] || exec sleep 600
  [ "${SIM_FAULT:-}" != "$role-hangs" ] || exec sleep 600
  exec "$SIM_BENCH" sim --port "$(value --port)" --startup-ms 500 --disaggregation-mode "$role"
  ;;
sglang_router.launch_router)
  [ -z "${SIM_ROUTER:-}" ] || exec "$SIM_ROUTER" -m "$module" "$@"
  for worker in $(value --prefill) $(value --decode); do
    worker=${worker#http://}
    exec 3<>"/dev/tcp/${worker/:/\/}"
    printf 'GET /health HTTP/1.1\r\nHost: %s\r\n\r\n' "$worker" >&3
    read -r _ status _ <&3
    [ "$status" = 200 ]
  done
  exec "$SIM_BENCH" sim --port "$(value --port)" --ttft-ms 2 --step-ms 1
  ;;
pip)
  [[ ${arguments[-1]} != .* ]] || { ls -A . ../.git sglang && cat pyproject.toml; } >"$SIM_CALLS.installed"
  ;;
sglang.test.few_shot_gsm8k)
  [ "${SIM_FAULT:-}" != gate-hangs ] || exec sleep 600
  printf 'Accuracy: %s\nInvalid: 0.000\n' "$SIM_ACCURACY"
  ;;
sglang.test.run_eval)
  printf 'Score: %s\n' "$SIM_ACCURACY"
  ;;
sglang.benchmark.serving | sglang.bench_serving)
  concurrency=$(value --max-concurrency) output=$(value --output-file)
  [ "${SIM_FAULT:-}" != "point-$concurrency-fails" ] || exit 1
  "$SIM_BENCH" run --backend vllm --base-url "http://$(value --host):$(value --port)" --model "$(value --model)" \
    --tokenizer builtin --dataset-name random --ignore-eos --percentile-metrics ttft,tpot,e2el \
    --random-input-len "$(value --random-input-len)" --random-output-len "$(value --random-output-len)" \
    --num-prompts "$(value --num-prompts)" --max-concurrency "$concurrency" \
    --save-result --result-dir "${output%/*}" --result-filename "infx-$concurrency.json"
  tr -d '\n' <"${output%/*}/infx-$concurrency.json" |
    sed 's/total_token_throughput/total_throughput/; s/median_e2el_ms/median_e2e_latency_ms/' >>"$output"
  ;;
*)
  echo "No module named $module" >&2
  exit 1
  ;;
esac
