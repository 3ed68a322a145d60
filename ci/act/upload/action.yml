name: upload-artifact
description: Stands in under act, with a folder.
inputs:
  name: {description: As in the real action.}
  path: {description: As in the real action.}
runs:
  using: composite
  steps:
    - shell: bash
      env:
        NAME: ${{ inputs.name }}
        FILE: ${{ inputs.path }}
      run: mkdir "$ARTIFACTS/$NAME" && cp "$FILE" "$ARTIFACTS/$NAME/"
