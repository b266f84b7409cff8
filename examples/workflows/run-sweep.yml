# Runs the jobs that new changelog entries ask for, unless an earlier sweep may be reused. On main, it publishes them.
name: Sweep

on:
  push:
    branches: [main]
    paths: [perf-changelog.yaml]
  pull_request:
    branches: [main]
    paths: [perf-changelog.yaml]
    types: [ready_for_review, synchronize, labeled, unlabeled]

permissions:
  contents: read

defaults:
  run:
    shell: bash # Named, so that a failure anywhere in a pipe fails the step.

jobs:
  plan:
    runs-on: ubuntu-latest
    permissions:
      actions: read
      contents: read
      issues: read
      pull-requests: read
    outputs:
      labels: ${{ steps.plan.outputs.labels }}
      flags: ${{ steps.plan.outputs.flags }}
      fail-fast: ${{ steps.trigger.outputs.fail-fast }}
      base: ${{ steps.trigger.outputs.base-ref }}
      reused-run: ${{ steps.reuse.outputs.reuse-source-run-id }}
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: ./.github/actions/install-infx
      - id: trigger
        name: Decide whether a sweep runs
        run: infx-changelog trigger --event "$GITHUB_EVENT_PATH" --github-output
      - id: reuse
        name: Decide whether an earlier one stands in for it
        if: steps.trigger.outputs.run == 'true'
        env:
          GH_TOKEN: ${{ github.token }}
          ACTION: ${{ github.event.action }}
          PR_NUMBER: ${{ github.event.pull_request.number }}
        run: |
          infx-github reuse --event-name "$GITHUB_EVENT_NAME" --event-action "$ACTION" --ref "$GITHUB_REF" \
            --commit-sha "$GITHUB_SHA" ${PR_NUMBER:+--pr-number "$PR_NUMBER"}
      - id: plan
        name: Plan
        if: steps.reuse.outputs.skip-pr-sweep == 'false'
        env:
          BASE: ${{ steps.trigger.outputs.base-ref }}
          HEAD: ${{ steps.trigger.outputs.head-ref }}
          PLAN_FLAGS: ${{ steps.trigger.outputs.plan-flags }}
          CANARY: ${{ steps.trigger.outputs.canary }}
          FAIL_FAST: ${{ steps.trigger.outputs.fail-fast }}
          AGENTX_FAST: ${{ contains(github.event.pull_request.labels.*.name, 'agentx-fast') }}
        run: |
          mkdir "$RUNNER_TEMP/plan"
          plan=$RUNNER_TEMP/plan/plan.json
          read -ra flags <<< "$PLAN_FLAGS"
          infx-changelog plan --base-ref "$BASE" --head-ref "$HEAD" "${flags[@]}" > "$plan"
          jq .changelog_metadata "$plan" > "$RUNNER_TEMP/changelog_metadata.json"
          jq -r '[.. | .runner? // empty] | unique | select(length > 0) | "labels=\(tojson)"' "$plan" >> "$GITHUB_OUTPUT"
          flags=()
          [ "$CANARY" = true ] || flags+=(--no-canary)
          [ "$FAIL_FAST" = false ] || flags+=(--fail-fast)
          [ "$AGENTX_FAST" = false ] || flags+=(--agentx-fast)
          echo "flags=${flags[*]}" >> "$GITHUB_OUTPUT"
      - name: Freeze the published baseline
        if: steps.plan.outputs.labels != '' && steps.reuse.outputs.reuse-enabled == 'false' && vars.DASHBOARD_API != ''
        env:
          DASHBOARD_API: ${{ vars.DASHBOARD_API }}
        run: |
          mapfile -t keys < <(jq -r '.entries[]."config-keys"[]' "$RUNNER_TEMP/changelog_metadata.json")
          infx-results baseline --api-url "$DASHBOARD_API" --out "$RUNNER_TEMP/plan/baseline" -- "${keys[@]}" ||
            echo "::warning::Some keys will be swept without a published baseline."
      - if: steps.plan.outputs.labels != ''
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: plan
          path: ${{ runner.temp }}/plan
          overwrite: true
      - if: steps.plan.outputs.labels != ''
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: changelog-metadata
          path: ${{ runner.temp }}/changelog_metadata.json
          overwrite: true

  # One sweep for each runner label. Each self-hosted runner has infx on its PATH, and a profile in fleets/.
  sweep:
    needs: plan
    if: needs.plan.outputs.labels != '' && needs.plan.outputs.reused-run == ''
    strategy:
      fail-fast: ${{ needs.plan.outputs.fail-fast == 'true' }}
      matrix:
        label: ${{ fromJSON(needs.plan.outputs.labels) }}
    runs-on: ${{ matrix.label }}
    timeout-minutes: 1440
    concurrency:
      group: sweep-${{ github.event.pull_request.number || github.sha }}-${{ matrix.label }}
      cancel-in-progress: true
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          persist-credentials: false
          submodules: true
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: plan
          path: ${{ runner.temp }}/plan
      - name: Take this label's rows
        env:
          LABEL: ${{ matrix.label }}
        run: jq '[.. | select(.runner? == env.LABEL)]' "$RUNNER_TEMP/plan/plan.json" > "$RUNNER_TEMP/rows.json"
      - uses: ./.github/actions/sweep
        env:
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
          MODAL_TOKEN_ID: ${{ secrets.MODAL_TOKEN_ID }}
          MODAL_TOKEN_SECRET: ${{ secrets.MODAL_TOKEN_SECRET }}
        with:
          rows: ${{ runner.temp }}/rows.json
          part: ${{ strategy.job-index }}
          baseline: ${{ runner.temp }}/plan/baseline
          flags: ${{ needs.plan.outputs.flags }}

  report:
    needs: [plan, sweep]
    if: ${{ !cancelled() && needs.sweep.result != 'skipped' }}
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    outputs:
      jobs: ${{ steps.collect.outputs.jobs }}
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: ./.github/actions/install-infx
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: plan
          path: ${{ runner.temp }}/plan
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: sweep-*
          merge-multiple: true
          path: ${{ runner.temp }}/sweeps
      - id: collect
        name: Collect what the dashboard ingests
        working-directory: ${{ runner.temp }}
        run: |
          shopt -s nullglob
          mkdir bmk evals
          for job in sweeps/*/results/*; do
            cp -r "$job" "bmk/${job//\//-}"
            [ ! -e "$job/meta_env.json" ] || cp -r "$job" "evals/${job//\//-}"
          done
          find bmk -name 'results*.json' -delete
          jq -s 'group_by(.fleet) | map({(.[0].fleet): {n_success: map(select(.verdict == "passed")) | length, total: length}})
            | add // {}' sweeps/*/runs.jsonl < /dev/null > run_stats.json
          # A matrix holds 256 jobs. The rows of any others are in results_bmk, without their logs.
          jq -rs 'select(length > 0) | "jobs=\(.[:256] | tojson)"' sweeps/*/jobs.jsonl < /dev/null >> "$GITHUB_OUTPUT"
          status=0
          [ -z "$(find bmk -name '*.json' ! -name meta_env.json)" ] || infx-results collect bmk bmk || status=$?
          [ -z "$(ls evals)" ] || infx-results evals evals all >> "$GITHUB_STEP_SUMMARY" || status=$?
          exit "$status"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: results_bmk
          path: ${{ runner.temp }}/agg_bmk.json
          overwrite: true
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: eval_results_all
          path: ${{ runner.temp }}/agg_eval_all.json
          if-no-files-found: ignore
          overwrite: true
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: run-stats
          path: ${{ runner.temp }}/run_stats.json
          overwrite: true
      - name: Hold the results to the plan and the baseline, and say so on the pull request
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
          BASE: ${{ needs.plan.outputs.base }}
          FLAGS: ${{ needs.plan.outputs.flags }}
          PR_NUMBER: ${{ github.event.pull_request.number }}
        run: |
          sides=("$RUNNER_TEMP/sweeps") notes=() status=0
          [ ! -d "$RUNNER_TEMP/plan/baseline" ] || sides=("$RUNNER_TEMP/plan/baseline" "${sides[@]}")
          [[ $FLAGS != *--agentx-fast* ]] || notes=(--limitation 'Agentic jobs ran in their short form.')
          plan=$RUNNER_TEMP/plan/plan.json body=$RUNNER_TEMP/summary.md
          : > "$body"
          if ! infx-results verify --plan "$plan" --require-evals "$RUNNER_TEMP/sweeps"; then
            status=1
            echo -e '**Not every planned point and eval has a sound result.** The run says which.\n' > "$body"
          fi
          infx-results summary "${sides[@]}" --plan "$plan" --base "$BASE" "${notes[@]}" >> "$body" || status=$?
          echo -e "\nFrom [run $GITHUB_RUN_ID]($GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID)." >> "$body"
          cat "$body" >> "$GITHUB_STEP_SUMMARY"
          [ -z "$PR_NUMBER" ] || infx-github comment "$body" --pr-number "$PR_NUMBER" --key sweep
          infx-results report "${sides[@]}" --plan "$plan" --output "$RUNNER_TEMP/report.html"
          exit "$status"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: report
          path: ${{ runner.temp }}/report.html
          overwrite: true

  # The dashboard pairs a result with its logs by their artifacts' names, and a step can upload only one name.
  pair:
    needs: report
    if: ${{ !cancelled() && needs.report.outputs.jobs != '' && vars.DASHBOARD_REPOSITORY != '' }}
    strategy:
      fail-fast: false
      matrix:
        job: ${{ fromJSON(needs.report.outputs.jobs) }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: jobs-${{ matrix.job.part }}
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: ${{ matrix.job.prefix }}${{ matrix.job.name }}
          path: ${{ matrix.job.name }}/bmk
          overwrite: true
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: server_logs_${{ matrix.job.name }}
          path: ${{ matrix.job.name }}/server_logs
          if-no-files-found: ignore
          overwrite: true
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: agentic_${{ matrix.job.name }}
          path: ${{ matrix.job.name }}/agentic
          if-no-files-found: ignore
          overwrite: true

  publish:
    needs: [plan, sweep, report, pair]
    if: >-
      !cancelled() && github.event_name == 'push' && needs.plan.outputs.labels != '' &&
      (needs.plan.outputs.reused-run != '' || needs.sweep.result == 'success' && needs.report.result == 'success')
    runs-on: ubuntu-latest
    permissions:
      actions: read
      contents: read
    env:
      SOURCE_RUN: ${{ needs.plan.outputs.reused-run || github.run_id }}
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          persist-credentials: false
      - uses: ./.github/actions/install-infx
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: plan
          path: ${{ runner.temp }}/plan
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: '*results_*'
          path: ${{ runner.temp }}/results
          run-id: ${{ env.SOURCE_RUN }}
          github-token: ${{ github.token }}
      - name: Check that what will be published covers main's plan
        run: infx-results verify --plan "$RUNNER_TEMP/plan/plan.json" --require-evals "$RUNNER_TEMP/results"
      - name: Tell the dashboard
        if: vars.DASHBOARD_REPOSITORY != ''
        env:
          GH_TOKEN: ${{ secrets.DASHBOARD_TOKEN }}
          DASHBOARD: ${{ vars.DASHBOARD_REPOSITORY }}
        run: |
          jq '{event_type: (if .single_node.agentic + .multi_node.agentic | length > 0
                then "ingest-agentic-results" else "ingest-results" end),
              client_payload: {"source-run-id": env.SOURCE_RUN, "merge-run-id": env.GITHUB_RUN_ID}}' \
            "$RUNNER_TEMP/plan/plan.json" | gh api "repos/$DASHBOARD/dispatches" --input -
