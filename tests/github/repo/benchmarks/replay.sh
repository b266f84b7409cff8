#!/usr/bin/env bash
# Stands in for an agentic job, which aggregates its own invented numbers.
set -eu
[ "$EVAL_ONLY" = false ] || ISL=0 OSL=0 exec bash benchmarks/measure.sh
mkdir -p results/aiperf_artifacts
echo "fast=$AIPERF_EXPERIMENTAL_FAST" > results/server.log
echo '{"request_count": {"avg": 50}}' > results/aiperf_artifacts/profile_export_aiperf.json
echo "{\"scenario_type\": \"agentic-coding\", \"hw\": \"$RUNNER_TYPE\", \"infmax_model_prefix\": \"$MODEL_PREFIX\",
  \"framework\": \"$FRAMEWORK\", \"precision\": \"$PRECISION\", \"spec_decoding\": \"none\", \"image\": \"$IMAGE\",
  \"recipe_fingerprint\": \"$RECIPE_FINGERPRINT\", \"tp\": $TP, \"ep\": 1, \"dp_attention\": false, \"conc\": $CONC,
  \"kv_offloading\": \"none\", \"num_requests_total\": 50, \"num_requests_successful\": 50,
  \"request_metrics\": {\"throughput\": {\"per_gpu\": {\"total_tput_tps\": 900}}}}" > "$RESULT_FILENAME.json"
