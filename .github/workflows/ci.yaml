name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    name: ${{ matrix.targets }}
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        targets: [lint vulncheck, test test-old, test-chart test-model, test-release, e2e]
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # The upgrade tests build earlier commits.
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
      - uses: mamba-org/setup-micromamba@v2
      - name: Install the tools
        run: |
          dirname "$MAMBA_EXE" >>"$GITHUB_PATH"
          PATH=$(dirname "$MAMBA_EXE"):$PATH test/tools/install >>"$GITHUB_PATH"
      - if: matrix.targets == 'e2e'
        run: go install sigs.k8s.io/kind@v0.33.0
      - run: make ${{ matrix.targets }}
