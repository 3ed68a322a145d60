# The gate. Make the status `preflight` a required check.
name: preflight

on:
  pull_request:
    types: [opened, synchronize, reopened, edited] # edited: a new base branch
  merge_group:
  push:
    branches: [main] # judges every open pull request again
  schedule:
    - cron: "17 * * * *" # does so when only a sibling moved; costs no test run if nothing did

permissions: {}

jobs:
  gate:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: read # write, to publish a comment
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
