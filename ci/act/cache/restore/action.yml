name: cache/restore
description: Stands in under act, and never has an entry.
inputs:
  path: {description: As in the real action.}
  key: {description: As in the real action.}
  restore-keys: {description: As in the real action.}
runs:
  using: composite
  steps:
    - shell: bash
      run: echo "cache missed"
