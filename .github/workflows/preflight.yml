name: preflight

on:
  pull_request:
    types: [opened, synchronize, reopened, edited] # edited: a new base branch
  merge_group:
  push:
    branches: [main]

permissions: {}

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    permissions:
      contents: read
      pull-requests: read
      statuses: write
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Install cargo-nextest
        run: |
          "$CONDA/bin/conda" create -q -y -p "$RUNNER_TEMP/nextest" --override-channels -c conda-forge cargo-nextest
          ln -s "$RUNNER_TEMP/nextest/bin/cargo-nextest" ~/.cargo/bin/
      - uses: ./ # zizmor: ignore[self-repository] the form that every runner and act know
