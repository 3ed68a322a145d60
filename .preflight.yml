pytest: false
disciplines:
  # Every run starts from a clean tree, so the build folder lives outside it. It is named after the
  # tree's path, because Cargo can run one tree's code for another if they share a build folder.
  - name: tests
    run: |
      export CARGO_TARGET_DIR="${XDG_CACHE_HOME:-$HOME/.cache}/preflight-self-check/$(pwd | git hash-object --stdin)"
      ci/test --junit junit.xml
    rerun: |
      export CARGO_TARGET_DIR="${XDG_CACHE_HOME:-$HOME/.cache}/preflight-self-check/$(pwd | git hash-object --stdin)"
      ci/test --junit junit.xml --no-tests=pass -- --exact $(cut -f2 "$PREFLIGHT_CASES")
    junit: junit.xml
