name: preflight

on:
  pull_request:
    # edited: a new base branch. The last three change the other pull requests' siblings.
    types: [opened, synchronize, reopened, edited, closed, labeled, unlabeled]
  merge_group:
  push:
    branches: [main] # renews the status of every open pull request
  schedule:
    - cron: "17 * * * *" # does so after a merge that starts no workflow; runs no test if nothing moved
  workflow_dispatch:

permissions: {}

jobs:
  gate:
    if: ${{ !contains(fromJSON('["closed", "labeled", "unlabeled"]'), github.event.action) }}
    runs-on: ubuntu-latest
    # A push makes the running job pointless. A schedule waits for it.
    concurrency:
      group: preflight-${{ github.event.pull_request.number || github.ref }}
      cancel-in-progress: ${{ github.event_name == 'push' || github.event_name == 'pull_request' }}
    timeout-minutes: 120
    permissions:
      contents: read
      pull-requests: read
      statuses: write
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: cargo install --locked cargo-nextest
      - uses: ./ # zizmor: ignore[self-repository] the form that every runner and act know

  # The refresh is started on the default branch, so that it has that branch's dependencies and cache.
  # A merge needs no request, since it is a push. A fork's token may not make one.
  ask-for-refresh:
    if: >-
      contains(fromJSON('["closed", "labeled", "unlabeled"]'), github.event.action) &&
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
