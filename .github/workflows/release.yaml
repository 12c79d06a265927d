name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

jobs:
  release:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: write # the release and its files
      packages: write # the image and the chart
      id-token: write # keyless signing
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
          cache: false # A release takes nothing from what other runs have left.
      - uses: mamba-org/setup-micromamba@v2
      - name: Install the tools
        run: PATH=$(dirname "$MAMBA_EXE"):$PATH test/tools/install >>"$GITHUB_PATH"
      - name: Check that the tag is the chart's version
        run: 'grep -qxF "appVersion: ${GITHUB_REF_NAME#v}" charts/reflector/Chart.yaml'
      - name: Push and sign
        env:
          TOKEN: ${{ github.token }}
        run: |
          crane auth login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          make release REGISTRY="ghcr.io/${GITHUB_REPOSITORY,,}" \
            DOWNLOAD_URL="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"
      - name: Publish the files
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          if gh release view "$GITHUB_REF_NAME" >/dev/null; then
            gh release upload "$GITHUB_REF_NAME" --clobber dist/*
          else
            gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
          fi
