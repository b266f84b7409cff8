name: Install infx
description: Builds the infx binaries once for each commit, and puts them on PATH.

# The pin is here and not in repository variables, which pull requests from forks cannot read.
inputs:
  url:
    description: The git URL of infx
    default: SET_URL
  rev:
    description: A commit of infx, in full
    default: SET_REV

runs:
  using: composite
  steps:
    - id: cache
      uses: actions/cache@0057852bfaa89a56745cba8c7296529d2fc39830 # v4.3.0
      with:
        path: ${{ runner.temp }}/infx
        key: infx-${{ runner.os }}-${{ runner.arch }}-${{ inputs.rev }}
    - if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      env:
        INFX_URL: ${{ inputs.url }}
        INFX_REV: ${{ inputs.rev }}
      run: cargo install --locked --git "$INFX_URL" --rev "$INFX_REV" --root "$RUNNER_TEMP/infx"
    - shell: bash
      run: echo "$RUNNER_TEMP/infx/bin" >> "$GITHUB_PATH" # zizmor: ignore[github-env] The path is fixed.
