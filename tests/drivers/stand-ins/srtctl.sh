#!/bin/bash
# Stands in for `srtctl apply -f RECIPE ...`. Like the real one, it renders a batch script from srtslurm.yaml and the
# recipe, submits it with the real sbatch, and keeps the job's files under outputs/JOB. SIM_FAULT makes it misbehave.
set -euo pipefail
recipe=${3%%:*}
[ "$1 $2" = "apply -f" ] && [ -f "$recipe" ] && [ -f installed ]
[ "${SIM_FAULT:-}" != refuses ] || { echo "INFO | Loaded config" >&2; printf 'Error: Invalid config: unknown\nfield\n'; exit 1; }

setting() { sed -n "s/^ *$1: //p" "$2" | tr -d "\"'"; }
directives() { sed -n '/^ *sbatch_directives:/,/^[^ ]/s/^  *\([a-z-]*\): "\?\([^"]*\)"\?$/#SBATCH --\1=\2/p' "$recipe" | sed 's/=$//'; }

outputs=$(setting output_dir srtslurm.yaml)
export SIM_OUTPUTS=${outputs:-$PWD/outputs}
mkdir -p "$SIM_OUTPUTS"
{
  echo '#!/bin/bash'
  echo "#SBATCH --job-name=$RUNNER_NAME --nodes=2 --hold --output=$SIM_OUTPUTS/%j/logs/sweep_%j.log"
  echo "#SBATCH --partition=$(setting default_partition srtslurm.yaml) --time=$(setting default_time_limit srtslurm.yaml)"
  [ "${SIM_FAULT:-}" = drops-directives ] || directives
  cat <<'JOB'
logs=$SIM_OUTPUTS/$SLURM_JOB_ID/logs
echo "sweep on $SLURM_JOB_NODELIST as $SLURM_JOB_NAME"
if [ "${SIM_FAULT:-}" = hangs ]; then
  # A job goes on writing while it is being cancelled.
  trap 'mkdir -p "$logs/shutdown"' TERM
  sleep 600
fi
if [ "$EVAL_ONLY" = true ]; then
  mkdir "$logs/eval_results" &&
    echo '{"lm_eval_version": "0.4", "results": {"gsm8k": {"exact_match,strict-match": 0.9}}}' >"$logs/eval_results/results_gsm8k.json"
elif [ "$IS_AGENTIC" = 1 ]; then
  echo '{"hw": "x9", "model": "m", "conc": '"$CONC"', "num_requests_successful": 7,
    "request_metrics": {"throughput": {"per_gpu": {"total_tput_tps": 9}}}}' >"$INFMAX_WORKSPACE/${RESULT_FILENAME}_conc$CONC.json"
elif [ "${IS_MULTINODE:-}" != true ]; then
  echo '{"max_concurrency": '"$CONC"', "output_throughput": 9}' >"$logs/$RESULT_FILENAME.json"
else
  mkdir "$logs/sa-bench_isl_${ISL}_osl_$OSL"
  for level in $CONC_LIST; do
    echo '{"max_concurrency": '"$level"', "output_throughput": 9}' >"$logs/sa-bench_isl_${ISL}_osl_$OSL/results_concurrency_${level}_gpus_16_ctx_8_gen_8.json"
    [ "${SIM_FAULT:-}" != stops-early ] || break
  done
fi
[ "${SIM_FAULT:-}" != fails-last ]
JOB
} >batch.sh

for _ in $(seq "${SIM_JOBS:-1}"); do
  job=$(sbatch --parsable batch.sh)
  mkdir -p "$SIM_OUTPUTS/$job/logs"
  cp batch.sh "$SIM_OUTPUTS/$job/sbatch_script.sh"
  cp "$recipe" "$SIM_OUTPUTS/$job/logs/config.yaml"
  cp srtslurm.yaml "$SIM_OUTPUTS/$job/logs/"
  echo "$*" >"$SIM_OUTPUTS/$job/logs/arguments"
  scontrol release "$job"
  printf 'Job 0 of the sweep is ready\n\033[1;32m✅ Job \033[0m\033[1;32m%s submitted!\033[0m\n' "$job"
done
