# Checks the memory files of every pull request.
name: preflight dream

on:
  pull_request:

permissions: {}

jobs:
  dream:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
          fetch-depth: 0 # the history shows where a link's target went
      - uses: OWNER/preflight@v0.1.0
        with:
          mode: dream
          args: --dry-run --fail-on warning
