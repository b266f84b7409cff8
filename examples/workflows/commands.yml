# Answers /reuse-sweep-run and /stage-results. These events check out main, so nothing of the pull request runs.
name: Commands

on:
  issue_comment: # zizmor: ignore[dangerous-triggers] Only main is checked out, and no comment reaches a script.
    types: [created]
  repository_dispatch:
    types: [stage-results-started, stage-results-completed]

permissions: {}

defaults:
  run:
    shell: bash

env:
  GH_TOKEN: ${{ github.token }}

jobs:
  # The comment itself is the request, and run-sweep.yml reads it. This says at once whether it will be granted.
  reuse:
    if: github.event.issue.pull_request && contains(github.event.comment.body, '/reuse-sweep-run')
    runs-on: ubuntu-latest
    permissions:
      actions: read
      contents: read
      issues: read
      pull-requests: write
    env:
      PR_NUMBER: ${{ github.event.issue.number }}
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          persist-credentials: false
      - uses: ./.github/actions/install-infx
      - name: Answer
        run: |
          infx-github reuse --event-name pull_request --event-action synchronize --pr-number "$PR_NUMBER" \
            --ref "$GITHUB_REF" --commit-sha "$GITHUB_SHA" |
            jq -r '"A sweep \(if ."skip-pr-sweep" == "true" then "can" else "cannot" end) be reused:\n\n    \(."reuse-reason")"' |
            infx-github comment - --pr-number "$PR_NUMBER" --key reuse

  stage:
    if: >-
      github.event.issue.pull_request && startsWith(github.event.comment.body, '/stage-results') &&
      vars.DASHBOARD_REPOSITORY != ''
    runs-on: ubuntu-latest
    permissions:
      actions: read
      contents: read
      issues: read
      pull-requests: write
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          persist-credentials: false
      - uses: ./.github/actions/install-infx
      - name: Answer
        run: infx-github stage > "$RUNNER_TEMP/dispatch.json"
      - name: Tell the dashboard
        env:
          GH_TOKEN: ${{ secrets.DASHBOARD_TOKEN }}
          DASHBOARD: ${{ vars.DASHBOARD_REPOSITORY }}
        run: |
          [ ! -s "$RUNNER_TEMP/dispatch.json" ] || gh api "repos/$DASHBOARD/dispatches" --input "$RUNNER_TEMP/dispatch.json"

  staged:
    if: github.event_name == 'repository_dispatch'
    runs-on: ubuntu-latest
    concurrency: staged-${{ github.event.client_payload.comment-id }}
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          persist-credentials: false
      - uses: ./.github/actions/install-infx
      - name: Put the dashboard's news in the answer
        env:
          DASHBOARD: ${{ vars.DASHBOARD_REPOSITORY }}
          SITE: ${{ vars.STAGING_SITE }}
          NEWS: ${{ github.event.action }}
          COMMENT: ${{ github.event.client_payload.comment-id }}
          LOGIN: ${{ github.event.client_payload.requested-by }}
          RUN: ${{ github.event.client_payload.run-id }}
          DAY: ${{ github.event.client_payload.run-date }}
          APP_RUN: ${{ github.event.client_payload.app-run-id }}
          SUCCEEDED: ${{ github.event.client_payload.stage-succeeded }}
        run: |
          if ! [[ "$RUN $APP_RUN $DAY $LOGIN" =~ ^[0-9]+\ [0-9]+\ [0-9-]{10}\ [A-Za-z0-9_-]+$ ]]; then
            echo "::error::The dashboard's payload is malformed."
            exit 1
          fi
          log=$GITHUB_SERVER_URL/$DASHBOARD/actions/runs/$APP_RUN
          case $NEWS:$SUCCEEDED in
            *-started:*) news="is being staged: $log" ;;
            *:true) news="is staged: $SITE/inference?i_dates=$DAY~r$RUN" ;;
            *) news="could not be staged: $log" ;;
          esac
          echo "@$LOGIN run $RUN $news" | infx-github comment - --id "$COMMENT"
