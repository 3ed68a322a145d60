name: download-artifact
description: Stands in under act, with a folder.
inputs:
  name: {description: As in the real action., default: ""}
  path: {description: As in the real action.}
  run-id: {description: As in the real action.}
  github-token: {description: As in the real action.}
runs:
  using: composite
  steps:
    - shell: bash
      env:
        NAME: ${{ inputs.name }}
        FOLDER: ${{ inputs.path }}
      run: cp -R "$ARTIFACTS/$NAME" "$FOLDER"
