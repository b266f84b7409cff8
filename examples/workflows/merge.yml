# Merges a signed-off pull request, whose sweep main then reuses. Only people with write access can start it.
name: Merge

on:
  workflow_dispatch:
    inputs:
      pr-number:
        description: The pull request
        type: number
        required: true

permissions: {}

# Every entry goes to the end of one file, so merges take turns.
concurrency: merge

defaults:
  run:
    shell: bash

jobs:
  merge:
    runs-on: ubuntu-latest
    permissions:
      actions: read
      contents: read
      issues: read
      pull-requests: read
      statuses: write
    env:
      GH_TOKEN: ${{ github.token }}
      PR_NUMBER: ${{ inputs.pr-number }}
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          ref: main
          fetch-depth: 0
          persist-credentials: false
      - uses: ./.github/actions/install-infx
      # First, because a push that cannot reuse the sweep would start another.
      - name: Check the sign-off and the sweep
        run: infx-github signoff --pr-number "$PR_NUMBER" | tee "$GITHUB_STEP_SUMMARY"
      - name: Bring the branch up to date, and set its links
        run: |
          branch=$(gh api "repos/$GITHUB_REPOSITORY/pulls/$PR_NUMBER" --jq 'select(.head.repo.id == .base.repo.id).head.ref')
          if [ -z "$branch" ]; then
            echo "::error::The pull request must come from a branch of this repository."
            exit 1
          fi
          signed=$(gh api "repos/$GITHUB_REPOSITORY/commits/$(git rev-parse "origin/$branch")/status" \
            --jq '.statuses[] | select(.context == "codeowner-signoff-verify").state')
          if [ "$signed" != success ]; then
            echo "::error::The branch's last commit is not signed off. Edit the sign-off, or post it again."
            exit 1
          fi
          # In a folder of its own, so that no action is ever loaded from the branch.
          git worktree add --track -b merging "$RUNNER_TEMP/branch" "origin/$branch"
          cd "$RUNNER_TEMP/branch"
          git config user.name 'github-actions[bot]'
          git config user.email 'github-actions[bot]@users.noreply.github.com'
          infx-changelog merge-driver --install
          git merge --no-edit origin/main
          if ! git diff --quiet origin/main -- perf-changelog.yaml; then
            infx-changelog canonicalize --base-ref origin/main --repo "$GITHUB_REPOSITORY" --pr-number "$PR_NUMBER"
            git diff --quiet || git commit -am "Link the changelog to #$PR_NUMBER"
          fi
          infx-check --base origin/main --repo "$GITHUB_REPOSITORY" --pr-number "$PR_NUMBER" --merged --strict
      # What a workflow's own token merges starts no workflow, so main would publish nothing.
      - name: Push, check that very commit, and merge it
        working-directory: ${{ runner.temp }}/branch
        env:
          MERGE_TOKEN: ${{ secrets.MERGE_TOKEN }}
        run: |
          gh auth setup-git
          GH_TOKEN=$MERGE_TOKEN git -c push.default=upstream push
          pull=repos/$GITHUB_REPOSITORY/pulls/$PR_NUMBER head=$(git rev-parse HEAD)
          for _ in {1..30}; do
            [ "$(gh api "$pull" --jq 'select(.mergeable != null).head.sha')" != "$head" ] || break
            sleep 2
          done
          infx-github signoff --pr-number "$PR_NUMBER" | tee "$GITHUB_STEP_SUMMARY"
          grep -q "^<!-- codeowner-signoff-verify sha=$head " "$GITHUB_STEP_SUMMARY"
          gh api "repos/$GITHUB_REPOSITORY/statuses/$head" --silent -f state=success -f context=codeowner-signoff-verify
          GH_TOKEN=$MERGE_TOKEN gh api --method PUT "$pull/merge" -f merge_method=squash -f "sha=$head"
