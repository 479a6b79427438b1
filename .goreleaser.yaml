version: 2
project_name: patchbay

builds:
  - main: ./cmd/patchbay
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: [-s -w]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - name_template: "patchbay_{{ .Os }}_{{ .Arch }}"
    files: [LICENSE, README.md, docs]
    format_overrides:
      - goos: windows
        formats: [zip]

checksum:
  name_template: checksums.txt

changelog:
  disable: true

release:
  disable: true
