#!/usr/bin/env bash
# Stands in for an engine and its client. Every number is invented, and the image decides it.
set -eu
echo "serving $IMAGE" > server.log
if [ "$RUN_EVAL" = true ]; then
  echo '{"lm_eval_version": "0.4", "results": {"gsm8k": {"exact_match,strict-match": 0.95}},
    "configs": {"gsm8k": {"metric_list": [{"metric": "exact_match"}], "filter_list": [{"name": "strict-match"}]}}}' \
    > results_1.json
  echo "{\"infmax_model_prefix\": \"$MODEL_PREFIX\", \"hw\": \"$RUNNER_TYPE\", \"framework\": \"$FRAMEWORK\",
    \"precision\": \"$PRECISION\", \"spec_decoding\": \"none\", \"isl\": $ISL, \"osl\": $OSL, \"tp\": $TP, \"ep\": 1,
    \"dp_attention\": false, \"conc\": $CONC}" > meta_env.json
fi
[ "$EVAL_ONLY" = false ] || exit 0
case $IMAGE in
  *:v1.2.0) speed=1000 ;;
  *:v1.4.0) speed=100 ;;
  *) speed=1250 ;;
esac
echo "{\"model_id\": \"$MODEL\", \"max_concurrency\": $CONC, \"total_token_throughput\": $((speed * CONC)),
  \"output_throughput\": $((speed * CONC / 9)), \"median_ttft_ms\": 100, \"median_tpot_ms\": 8, \"median_e2el_ms\": 8300}" \
  > "$RESULT_FILENAME.json"
