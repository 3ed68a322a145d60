pytest: false
disciplines:
  # Every run starts from a clean tree, so the build folder lives outside it.
  - name: tests
    run: CARGO_TARGET_DIR="${XDG_CACHE_HOME:-$HOME/.cache}/preflight-self-check" ci/test --junit junit.xml
    junit: junit.xml
