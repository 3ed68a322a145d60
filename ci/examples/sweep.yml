# Looks for forgotten work. Only the machine that holds the working copies can, so it needs your own runner.
name: preflight sweep

on:
  schedule:
    - cron: "7 6 * * 1"
  workflow_dispatch:

permissions: {}

jobs:
  sweep:
    runs-on: self-hosted # zizmor: ignore[self-hosted-runner]
    permissions:
      contents: read
    steps:
      - uses: OWNER/preflight@v0.1.0
        with:
          mode: sweep
          args: --root ~/bonfire --trigger weekly --fail-on ghost
