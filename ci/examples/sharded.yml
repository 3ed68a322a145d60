# Shares the exact checks of a refresh across a matrix, and publishes from a job that runs nobody's code.
name: preflight sharded

on:
  push:
    branches: [main]
  schedule:
    - cron: "17 * * * *" # a merge by a workflow's token starts no push
  workflow_dispatch:

permissions: {}

concurrency:
  group: preflight-sharded-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'push' }}

jobs:
  judge:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2]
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
          args: --shard ${{ matrix.shard }}/2 --budget 3600
      - if: ${{ !cancelled() && steps.preflight.outputs.report }}
        uses: actions/upload-artifact@v7
        with:
          name: shard-${{ matrix.shard }}
          path: ${{ steps.preflight.outputs.report }}

  publish:
    needs: judge
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: read
      statuses: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          path: reports
      - uses: OWNER/preflight@v0.1.0
        with:
          mode: publish
          args: reports
