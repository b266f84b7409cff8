# Lists the images that have a newer tag: in the run's summary, and in one comment on an issue if you name one.
name: Outdated images

on:
  schedule:
    - cron: 43 5 * * 1
  workflow_dispatch:

permissions: {}

jobs:
  list:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      issues: write
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          persist-credentials: false
      - uses: ./.github/actions/install-infx
      - name: Ask the registries
        env:
          GH_TOKEN: ${{ github.token }}
          ISSUE: ${{ vars.OUTDATED_ISSUE }}
          MIRROR: ${{ vars.REGISTRY_MIRROR }}
        run: |
          infx-config outdated --format markdown ${MIRROR:+--registry-url "$MIRROR"} > "$GITHUB_STEP_SUMMARY"
          [ -z "$ISSUE" ] || infx-github comment "$GITHUB_STEP_SUMMARY" --pr-number "$ISSUE" --key outdated
