name: muster
arch: ${ARCH}
version: ${VERSION}
section: admin
maintainer: The muster authors
license: Apache-2.0
description: Find and repair etcd membership faults across a fleet, over SSH
suggests: [openssh-client]
contents:
  - {src: "${BINARY}", dst: /usr/bin/muster, expand: true, file_info: {mode: 0755}}
  - {src: dist/stage/shared/man/*.1.gz, dst: /usr/share/man/man1/}
  - {src: dist/stage/shared/completions/muster.bash, dst: /usr/share/bash-completion/completions/muster}
  - {src: dist/stage/shared/completions/muster.fish, dst: /usr/share/fish/vendor_completions.d/muster.fish}
  - {src: dist/stage/shared/completions/_muster, dst: /usr/share/zsh/vendor-completions/_muster, packager: deb}
  - {src: dist/stage/shared/completions/_muster, dst: /usr/share/zsh/site-functions/_muster, packager: rpm}
  - {src: README.md, dst: /usr/share/doc/muster/README.md}
  - {src: CHANGELOG.md, dst: /usr/share/doc/muster/CHANGELOG.md}
  - {src: LICENSE, dst: /usr/share/doc/muster/LICENSE}
  - {src: dist/stage/shared/docs, dst: /usr/share/doc/muster/docs, type: tree}
  - {src: dist/stage/shared/examples, dst: /usr/share/doc/muster/examples, type: tree}
