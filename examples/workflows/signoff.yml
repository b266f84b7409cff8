# Checks a code owner's sign-off, and sets the status `codeowner-signoff-verify`. The pull request's files are only read.
name: Sign-off

on:
  issue_comment: # zizmor: ignore[dangerous-triggers] Only main is checked out, and no comment reaches a script.
    types: [created, edited]
  pull_request_review:
    types: [submitted, edited, dismissed]
  pull_request_review_comment:
    types: [created, edited]

permissions: {}

defaults:
  run:
    shell: bash

jobs:
  verify:
    if: >-
      (github.event.issue.pull_request || github.event.pull_request) &&
      contains(github.event.comment.body || github.event.review.body, 'As a PR reviewer and CODEOWNER')
    runs-on: ubuntu-latest
    concurrency: signoff-${{ github.event.issue.number || github.event.pull_request.number }}
    permissions:
      actions: read
      contents: read
      issues: read
      pull-requests: write
      statuses: write
    env:
      PR_NUMBER: ${{ github.event.issue.number || github.event.pull_request.number }}
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          ref: main
          fetch-depth: 0
          persist-credentials: false
      - uses: ./.github/actions/install-infx
      - name: Review
        env:
          GH_TOKEN: ${{ github.token }}
          SIGNED_AT: ${{ github.event.comment.html_url || github.event.review.html_url }}
        run: |
          gh auth setup-git
          git fetch origin "pull/$PR_NUMBER/head"
          page=$RUNNER_TEMP/page.md state=success
          infx-github signoff --pr-number "$PR_NUMBER" > "$page" || state=failure
          status=(-f context=codeowner-signoff-verify)
          if link=$(infx-github comment "$page" --pr-number "$PR_NUMBER" --key signoff); then
            status+=(-f "target_url=$link")
          fi
          # A push may have come since the fetch, and then the page is about another commit.
          head=$(git rev-parse FETCH_HEAD)
          grep -q "^<!-- codeowner-signoff-verify sha=$head " "$page" || state=error
          # Someone else's comment must not carry an old sign-off over to a new commit.
          [ "$state" != success ] || grep -F '**0 Owner' "$page" | grep -qF "($SIGNED_AT)" || exit 0
          gh api "repos/$GITHUB_REPOSITORY/statuses/$head" --silent -f "state=$state" "${status[@]}"
          [ "$state" = success ]
