name: download-artifact
description: Stands in under act, with a folder.
inputs:
  path: {description: As in the real action.}
runs:
  using: composite
  steps:
    - shell: bash
      env:
        FOLDER: ${{ inputs.path }}
      run: cp -R "$ARTIFACTS" "$FOLDER"
