name: cache/save
description: Stands in under act, and only says that it was asked.
inputs:
  path: {description: As in the real action.}
  key: {description: As in the real action.}
runs:
  using: composite
  steps:
    - shell: bash
      run: echo "cache saved"
