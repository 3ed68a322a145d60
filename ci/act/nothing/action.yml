name: setup-python
description: Stands in under act, where the tests' Python is on PATH already.
inputs:
  python-version: {description: As in the real action.}
runs:
  using: composite
  steps:
    - shell: bash
      run: python --version
