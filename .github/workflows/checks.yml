name: Checks

on: [push, pull_request]

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: sudo env "PATH=$PATH" .ci/run

  others:
    strategy:
      fail-fast: false
      matrix:
        system: [macos-latest, windows-latest]
    runs-on: ${{ matrix.system }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python packaging/bundle
      - run: python packaging/test tests/e2e/test_installed.py -k terminal
        env:
          TUPPENCE_PROGRAM: ${{ github.workspace }}/dist/tuppence/tuppence
      # The other folders hold tests that need Linux.
      - run: python packaging/test tests/agent tests/definitions tests/workspace --ignore tests/workspace/undo
        env:
          PYTHONUTF8: "1"
