# Renews the statuses beside forks-judge.yml. It runs no stranger's code, so it can publish by itself.
name: preflight refresh

on:
  pull_request:
    types: [closed, labeled, unlabeled]
  push:
    branches: [main]
  schedule:
    - cron: "17 * * * *" # a merge by a workflow's token starts no push
  workflow_dispatch:

permissions: {}

jobs:
  refresh:
    if: github.event_name != 'pull_request'
    runs-on: ubuntu-latest
    concurrency:
      group: preflight-${{ github.ref }}
      cancel-in-progress: ${{ github.event_name == 'push' }}
    permissions:
      contents: read
      pull-requests: read
      statuses: write
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - run: pip install -e . pytest # or however the project installs
      - uses: OWNER/preflight@v0.1.0

  # The refresh is started on the default branch, so that it has that branch's dependencies and cache.
  # A merge needs no request, since it is a push. A fork's token may not make one.
  ask-for-refresh:
    if: >-
      github.event_name == 'pull_request' &&
      !github.event.pull_request.merged &&
      github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    permissions:
      actions: write
    steps:
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.server_url }}/${{ github.repository }}
        run: gh workflow run "$GITHUB_WORKFLOW"
