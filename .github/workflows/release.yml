name: Release

on:
  push:
    tags: ["v*.*.*"]

permissions: {}

jobs:
  build:
    strategy:
      matrix:
        include:
          - {os: ubuntu-24.04, target: x86_64-unknown-linux-musl}
          - {os: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl}
          - {os: macos-15-intel, target: x86_64-apple-darwin}
          - {os: macos-15, target: aarch64-apple-darwin}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    permissions:
      contents: read
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - if: runner.os == 'Linux'
        run: sudo apt-get update -q && sudo apt-get install -qy musl-tools
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - run: rustup target add "$TARGET" && ci/package "$TARGET"
      - name: Try the wheel
        run: pip install dist/*.whl pytest && cd "$RUNNER_TEMP" && git preflight demo
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: dist/

  publish:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum preflight-*.tar.gz git_preflight-*.whl > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes preflight-*.tar.gz git_preflight-*.whl SHA256SUMS

  # docs/releasing.md says how to turn this on.
  pypi:
    if: vars.PUBLISH_TO_PYPI == 'true'
    needs: publish
    runs-on: ubuntu-latest
    timeout-minutes: 10
    environment: pypi
    permissions:
      id-token: write # proves to the index which workflow is publishing
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - run: pip install uv && uv publish --trusted-publishing always git_preflight-*.whl
