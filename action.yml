name: preflight
description: Stops two green pull requests from breaking the base branch together.
branding: {icon: git-merge, color: green}

inputs:
  mode:
    description: gate, wave, publish, sweep, dream or mycelium. The gate judges what the event calls for.
    default: gate
  token:
    description: Reads pull requests and publishes the verdict. Tests do not get it.
    default: ${{ github.token }}
  python:
    description: The project's interpreter, if it is not the first python3 on PATH or a .venv.
    default: ""
  publish:
    description: A list of status, check and comment, or none. The gate's default is status.
    default: ""
  args:
    description: Further flags, quoted as for a shell. Nothing in them is expanded.
    default: ""
  binary:
    description: A preflight binary to use, in place of a release or a build.
    default: ""

outputs:
  verdict:
    description: The gate's verdict, or no_verdict. Other modes give passed or failed.
    value: ${{ steps.run.outputs.verdict }}
  blocked:
    description: true or false.
    value: ${{ steps.run.outputs.blocked }}
  report:
    description: The path of the JSON report.
    value: ${{ steps.run.outputs.report }}
  junit:
    description: The path of the JUnit report.
    value: ${{ steps.run.outputs.junit }}

runs:
  using: composite
  steps:
    - id: find
      shell: bash
      env:
        BINARY: ${{ inputs.binary }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
      run: exec "$GITHUB_ACTION_PATH/ci/action-binary" find

    - id: built
      if: steps.find.outputs.build == 'true'
      uses: actions/cache/restore@v6
      with:
        path: ${{ steps.find.outputs.binary }}
        key: ${{ steps.find.outputs.key }}

    - if: steps.find.outputs.build == 'true' && steps.built.outputs.cache-hit != 'true'
      shell: bash
      run: exec "$GITHUB_ACTION_PATH/ci/action-binary" build

    # Saved before any test runs, and never from a fork's pull request.
    - if: >-
        steps.find.outputs.build == 'true' && steps.built.outputs.cache-hit != 'true' &&
        (!github.event.pull_request || github.event.pull_request.head.repo.full_name == github.repository)
      uses: actions/cache/save@v6
      with:
        path: ${{ steps.find.outputs.binary }}
        key: ${{ steps.find.outputs.key }}

    - id: results
      if: inputs.mode == 'gate' || inputs.mode == 'wave'
      uses: actions/cache/restore@v6
      with:
        path: |
          ${{ runner.temp }}/preflight-cache/results
          ${{ runner.temp }}/preflight-cache/repos/*/notes
        key: ${{ steps.find.outputs.results-key }}
        restore-keys: preflight-results-${{ runner.os }}-${{ runner.arch }}-

    - id: run
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        PREFLIGHT_CACHE_DIR: ${{ runner.temp }}/preflight-cache
        PREFLIGHT_ACTION_BINARY: ${{ steps.find.outputs.binary }}
        PREFLIGHT_ACTION_MODE: ${{ inputs.mode }}
        PREFLIGHT_ACTION_PYTHON: ${{ inputs.python }}
        PREFLIGHT_ACTION_PUBLISH: ${{ inputs.publish }}
        PREFLIGHT_ACTION_ARGS: ${{ inputs.args }}
      # Only the step's own process is told of a cancellation, hence exec.
      run: exec "$GITHUB_ACTION_PATH/ci/action-run"

    # A fork's code could forge the step's outputs, so the event is asked as well.
    - if: >-
        !cancelled() && steps.results.outcome == 'success' && steps.run.outputs.cacheable == 'true' &&
        (!github.event.pull_request || github.event.pull_request.head.repo.full_name == github.repository)
      uses: actions/cache/save@v6
      with:
        path: |
          ${{ runner.temp }}/preflight-cache/results
          ${{ runner.temp }}/preflight-cache/repos/*/notes
        key: ${{ steps.find.outputs.results-key }}
