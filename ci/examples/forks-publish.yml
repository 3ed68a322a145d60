# Publishes the report of forks-judge.yml. This job can write, so it checks nothing out and runs no test.
name: preflight publish

on:
  # The report is only read as data, and must be about the commit that the finished run was for.
  workflow_run: # zizmor: ignore[dangerous-triggers]
    workflows: [preflight judge]
    types: [completed]

permissions: {}

concurrency:
  group: preflight-publish-${{ github.event.workflow_run.head_sha }}

jobs:
  publish:
    if: github.event.workflow_run.conclusion != 'cancelled'
    runs-on: ubuntu-latest
    permissions:
      actions: read
      contents: read
      pull-requests: write
      statuses: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: preflight-report
          path: reports
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - uses: OWNER/preflight@v0.1.0
        with:
          mode: publish
          publish: status,comment
          args: reports/report.json
