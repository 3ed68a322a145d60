# The first two hooks install preflight by themselves. The hook manager then activates the
# environment that holds it, which lacks the project's packages, so each entry leaves it again.
- id: preflight
  name: preflight
  description: Judges the pushed commit, alone and with its open siblings.
  entry: >-
    sh -c 'own=$VIRTUAL_ENV/bin; unset VIRTUAL_ENV; PATH=${PATH#"$own:"};
    exec "$own/preflight" hook pre-push "$@"' --
  language: python
  stages: [pre-push]
  always_run: true
  pass_filenames: false

- id: preflight-conflicts
  name: preflight conflicts
  description: Names the siblings that the new commit conflicts with.
  entry: >-
    sh -c 'own=$VIRTUAL_ENV/bin; unset VIRTUAL_ENV; PATH=${PATH#"$own:"};
    exec "$own/preflight" hook post-commit "$@"' --
  language: python
  stages: [post-commit]
  always_run: true
  pass_filenames: false
  verbose: true

- id: preflight-system
  name: preflight
  description: The same as `preflight`, with the binary that is on PATH.
  entry: preflight hook pre-push
  language: system
  stages: [pre-push]
  always_run: true
  pass_filenames: false

- id: preflight-conflicts-system
  name: preflight conflicts
  description: The same as `preflight-conflicts`, with the binary that is on PATH.
  entry: preflight hook post-commit
  language: system
  stages: [post-commit]
  always_run: true
  pass_filenames: false
  verbose: true
