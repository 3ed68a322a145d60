# For a repository that takes pull requests from forks, with forks-publish.yml and forks-refresh.yml.
# This job runs their code, so its token cannot write.
name: preflight judge

on:
  pull_request:
    types: [opened, synchronize, reopened, edited] # edited: a new base branch

permissions: {}

concurrency:
  group: preflight-judge-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  judge:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: read
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - run: pip install -e . pytest # or however the project installs
      - id: preflight
        uses: OWNER/preflight@v0.1.0
        with:
          publish: none
      - if: ${{ !cancelled() && steps.preflight.outputs.report }}
        uses: actions/upload-artifact@v7
        with:
          name: preflight-report
          path: ${{ steps.preflight.outputs.report }}
