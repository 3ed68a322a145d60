# Fails every Monday while a pruning pass is due.
name: preflight mycelium

on:
  schedule:
    - cron: "7 6 * * 1"
  workflow_dispatch:

permissions: {}

jobs:
  mycelium:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: OWNER/preflight@v0.1.0
        with:
          mode: mycelium
          args: --status --fail-on fire
