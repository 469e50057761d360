# `make release` builds a snapshot from this. A release is `goreleaser release` on a tag such as v0.1.0.
version: 2
project_name: belay

before:
  hooks:
    - go run -trimpath ./internal/front/cli/extras bin/extras
    # The units name /usr/local/bin, and a package installs to /usr/bin.
    - sh -c 'for unit in deploy/*.service; do sed s,/usr/local/bin/,/usr/bin/, "$unit" >"bin/extras/${unit#deploy/}"; done'

builds:
  - main: ./cmd/belay
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X belay/internal/client/wire.release={{ .Version }}"]
    mod_timestamp: "{{ if gt .CommitTimestamp 0 }}{{ .CommitTimestamp }}{{ end }}"
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]

snapshot:
  # A package manager sorts this before the release that follows it.
  # Outside git there is no commit.
  version_template: >-
    {{ incminor .Version }}-dev{{ if gt .CommitTimestamp 0 }}.{{ .CommitTimestamp }}.g{{ .ShortCommit }}{{ end }}

archives:
  - formats: [tar.gz]
    format_overrides:
      - {goos: windows, formats: [zip]}
    wrap_in_directory: true
    files:
      - LICENSE
      - README.md
      - docs/*
      - examples/**/*
      - schemas/*.json
      - deploy/*
      - {src: bin/extras/completions/*, dst: completions, strip_parent: true}
      - {src: bin/extras/man/*, dst: man, strip_parent: true}

nfpms:
  - formats: [deb]
    maintainer: The belay authors
    license: MIT
    section: web
    description: |-
      browser harness for AI agents
      belay drives Chrome from the command line or over MCP. It checks each
      action, holds risky writes for a person, and submits nothing twice.
    # Not a dependency, as the browser may be one that no package installed.
    recommends: ["chromium-headless-shell | chromium | google-chrome-stable", ca-certificates]
    suggests: [chromium-sandbox, clamav-daemon, postgresql]
    contents:
      - {src: bin/extras/completions/belay.bash, dst: /usr/share/bash-completion/completions/belay}
      - {src: bin/extras/completions/_belay, dst: /usr/share/zsh/vendor-completions/_belay}
      - {src: bin/extras/completions/belay.fish, dst: /usr/share/fish/vendor_completions.d/belay.fish}
      - {src: bin/extras/man/belay.1.gz, dst: /usr/share/man/man1/belay.1.gz}
      - {src: bin/extras/*.service, dst: /lib/systemd/system/}
      - {src: deploy/prometheus-rules.yml, dst: /usr/share/doc/belay/prometheus-rules.yml}
      - {src: LICENSE, dst: /usr/share/doc/belay/copyright}
      - {src: README.md, dst: /usr/share/doc/belay/README.md}
      - {src: docs, dst: /usr/share/doc/belay/docs, type: tree}
      - {src: examples, dst: /usr/share/doc/belay/examples, type: tree}
      - {src: schemas/*.json, dst: /usr/share/doc/belay/schemas/}

checksum:
  name_template: checksums.txt
