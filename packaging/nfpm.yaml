# The .deb. dist.sh sets the variables.
name: saltproof
arch: ${ARCH}
version: ${DEB_VERSION}
version_schema: none
section: admin
priority: optional
maintainer: The saltproof project
description: |
  Strict pass or fail for Salt runs started from CI
  saltproof runs states and orchestrations through salt-api and answers with
  a verdict, a per-minion report and JUnit XML.
depends: [passwd]
recommends: [ca-certificates]
contents:
  - src: ${BINARY}
    dst: /usr/bin/saltproof
    expand: true
    file_info: {mode: 0755}
  - src: packaging/saltproof.service
    dst: /usr/lib/systemd/system/saltproof.service
    file_info: {mode: 0644}
  - src: packaging/saltproof.yaml
    dst: /etc/saltproof/saltproof.yaml
    type: config|noreplace
    file_info: {mode: 0644}
  - src: cmd/saltproof/internal/command/completion/saltproof.bash
    dst: /usr/share/bash-completion/completions/saltproof
    file_info: {mode: 0644}
  - src: cmd/saltproof/internal/command/completion/saltproof.zsh
    dst: /usr/share/zsh/vendor-completions/_saltproof
    file_info: {mode: 0644}
  - src: cmd/saltproof/internal/command/completion/saltproof.fish
    dst: /usr/share/fish/vendor_completions.d/saltproof.fish
    file_info: {mode: 0644}
  - src: docs/*.md
    dst: /usr/share/doc/saltproof/
scripts:
  postinstall: packaging/postinst
  preremove: packaging/prerm
