# These use the preflight on PATH, since building it for every repository would take minutes.
- id: preflight
  name: preflight
  description: Judges the pushed commit, alone and with its open siblings.
  entry: preflight hook pre-push
  language: system
  stages: [pre-push]
  always_run: true
  pass_filenames: false

- id: preflight-conflicts
  name: preflight conflicts
  description: Names the siblings that the new commit conflicts with.
  entry: preflight hook post-commit
  language: system
  stages: [post-commit]
  always_run: true
  pass_filenames: false
  verbose: true
