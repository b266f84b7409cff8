name: Sweep
description: Runs rows on this runner's fleet, and uploads their results, history and logs.

inputs:
  rows:
    description: A plan or a matrix, as a JSON file
    required: true
  part:
    description: A number that tells this sweep from the others of the run
    default: '0'
  baseline:
    description: A folder of earlier results, which need not exist
    default: ''
  flags:
    description: More flags for infx-launch sweep
    default: ''

runs:
  using: composite
  steps:
    - id: folder
      name: Choose a folder that the next checkout leaves alone, so that a re-run resumes
      shell: bash
      env:
        PART: ${{ inputs.part }}
      run: echo "path=$(dirname "$GITHUB_WORKSPACE")/sweeps/$GITHUB_RUN_ID-$PART" >> "$GITHUB_OUTPUT"
    - name: Sweep
      shell: bash
      env:
        OUT: ${{ steps.folder.outputs.path }}
        ROWS: ${{ inputs.rows }}
        BASELINE: ${{ inputs.baseline }}
        FLAGS: ${{ inputs.flags }}
      run: |
        read -ra flags <<< "$FLAGS"
        [ ! -d "$BASELINE" ] || flags+=(--baseline "$BASELINE")
        exec infx-launch sweep "$ROWS" --fleet "${RUNNER_NAME%%_*}" --out "$OUT" \
          --retry-failed --jobs "${INFX_JOBS:-1}" "${flags[@]}"
    - name: Release what a killed sweep still holds
      if: always()
      shell: bash
      env:
        OUT: ${{ steps.folder.outputs.path }}
      run: find "$OUT" -name infx-run.json -exec infx-launch cleanup {} +
    - name: Gather the results, and the files that the dashboard pairs with each
      if: always()
      shell: bash
      env:
        OUT: ${{ steps.folder.outputs.path }}
        PART: ${{ inputs.part }}
      run: |
        shopt -s nullglob extglob
        cd "$OUT"
        sweep=$RUNNER_TEMP/sweep/$PART
        mkdir -p "$sweep"
        cp -r @(infx-sweep.json|failures.json|history.jsonl|results) "$sweep"
        jq -c '{fleet, verdict}' jobs/*/run-*/infx-run.json < /dev/null > "$sweep/runs.jsonl"
        : > "$sweep/jobs.jsonl"
        for job in results/*; do
          results=("$job"/!(results*|meta_env).json)
          [ ${#results[@]} -gt 0 ] || continue
          # Of a job's runs, the one that counts is the one with this very result.
          for run in "jobs/${job#*/}"/run-+([0-9]); do
            ! cmp -s "${results[0]}" "$run/${results[0]##*/}" || break
          done
          name=$PART-${job#*/} prefix=bmk_
          files=$RUNNER_TEMP/jobs/$name
          mkdir -p "$files"/{bmk,server_logs}
          cp "${results[@]}" "$files/bmk"
          for log in "$run"/*.log "$run"/results/*.log; do cp "$log" "$files/server_logs"; done
          if [[ ${results[0]##*/} != agg_* ]]; then
            prefix=bmk_agentic_
            [ ! -d "$run/results" ] || cp -r "$run/results" "$files/agentic"
            rm -f "$files"/agentic/aiperf_artifacts/{inputs.json,profile_export_raw.jsonl}
          fi
          jq -nc --arg name "$name" --arg prefix "$prefix" '{part: env.PART, $name, $prefix}' >> "$sweep/jobs.jsonl"
        done
    - if: always()
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      with:
        name: sweep-${{ inputs.part }}
        path: ${{ runner.temp }}/sweep
        overwrite: true
    - if: always()
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      with:
        name: jobs-${{ inputs.part }}
        path: ${{ runner.temp }}/jobs
        if-no-files-found: ignore
        overwrite: true
    - if: always()
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      with:
        name: logs-${{ inputs.part }}
        path: |
          ${{ steps.folder.outputs.path }}/jobs/**/*.log
          ${{ steps.folder.outputs.path }}/jobs/**/infx-run.json
        overwrite: true
    - name: Remove the folder of a sweep that passed
      shell: bash
      env:
        OUT: ${{ steps.folder.outputs.path }}
      run: rm -r "$OUT"
