# The archives of a release, and its krew manifest. Use make release or make dist, which run GoReleaser
# as a snapshot: that needs no git tag or remote, and publishes nothing.
version: 2
project_name: reflector
dist: bin/goreleaser

snapshot:
  version_template: "{{ .Env.VERSION }}"

builds:
  - main: ./cmd/reflector
    # hack/files.sh replaces this list with PLATFORMS and DESKTOPS.
    targets: [linux_amd64]
    # The flags are those of hack/image.sh, so that the archives hold the image's program, and share Go's cache.
    env: [CGO_ENABLED=0]
    flags: [-trimpath, -buildvcs=false]
    ldflags: ["-s -w -X main.release={{ .Version }}"]
    mod_timestamp: "315532800" # 1980-01-01, the earliest time that a zip file can hold

# Times, owners and modes are fixed, so that every machine writes the same bytes.
archives:
  - id: command
    name_template: "reflector-{{ .Version }}-{{ .Os }}-{{ .Arch }}"
    format_overrides:
      - {goos: windows, formats: [zip]}
    builds_info: {mode: 0755, owner: root, group: root}
    files:
      - src: LICENSE
        info: &plain {mode: 0644, owner: root, group: root, mtime: "1980-01-01T00:00:00Z"}
  - id: chart
    meta: true
    name_template: "reflector-{{ .Version }}"
    formats: [tgz]
    files:
      - {src: bin/chart, dst: reflector, info: *plain}

krews:
  - ids: [command]
    goarm: "7"
    short_description: Inspect the mirrors of Secrets and ConfigMaps
    description: Says how the mirrors of Secrets and ConfigMaps stand, and why.
    url_template: '{{ with envOrDefault "DOWNLOAD_URL" "" }}{{ . }}/{{ end }}{{ .ArtifactName }}'
    skip_upload: true

# hack/files.sh writes the checksums.
checksum:
  disable: true

release:
  disable: true
