# Sweeps the same keys every night, keeps every number on the branch `history`, and says what is behind a bad one.
name: Nightly

on:
  schedule:
    - cron: 17 2 * * *
  workflow_dispatch:

permissions: {}

concurrency: nightly

defaults:
  run:
    shell: bash

jobs:
  sweep:
    if: vars.NIGHTLY_KEYS != ''
    runs-on: ${{ vars.NIGHTLY_RUNNER }}
    timeout-minutes: 1200
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          persist-credentials: false
          submodules: true
      - name: Make the matrix
        env:
          KEYS: ${{ vars.NIGHTLY_KEYS }}
        run: |
          read -ra keys <<< "$KEYS"
          infx-matrix test-config --config-keys "${keys[@]}" > "$RUNNER_TEMP/rows.json"
      - uses: ./.github/actions/sweep
        env:
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
        with:
          rows: ${{ runner.temp }}/rows.json
          flags: --no-canary

  triage:
    needs: sweep
    if: ${{ !cancelled() && needs.sweep.result != 'skipped' }}
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: ./.github/actions/install-infx
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: sweep-0
          path: ${{ runner.temp }}/sweeps
      - name: Add tonight's rows to the history
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          if git show-ref --quiet origin/history; then git switch history; else git switch --orphan history; fi
          touch history.jsonl
          # A re-run brings the same rows again.
          awk '!seen[$0]++' history.jsonl "$RUNNER_TEMP/sweeps/0/history.jsonl" > "$RUNNER_TEMP/history.jsonl"
          cp "$RUNNER_TEMP/history.jsonl" .
          git add history.jsonl
          git -c user.name='github-actions[bot]' -c user.email='github-actions[bot]@users.noreply.github.com' \
            commit --allow-empty -m "Add run $GITHUB_RUN_ID"
          gh auth setup-git
          git push origin history
          git checkout --detach "$GITHUB_SHA"
      - name: Triage
        run: infx-results triage "$RUNNER_TEMP/history.jsonl" | sed 's/^/    /' | tee "$GITHUB_STEP_SUMMARY"
