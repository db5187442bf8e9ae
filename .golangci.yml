version: "2"
run:
  timeout: 20m
linters:
  default: standard
  enable:
    - bodyclose
    - containedctx
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - exhaustive
    - forcetypeassert
    - gocritic
    - gosec
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    gosec:
      # muster reads the files and runs the programs that its user names.
      excludes: [G101, G104, G204, G304, G702, G703]
    # Who may import whom; docs/architecture.md has the reasons.
    depguard:
      rules:
        leaves:
          files: ["**/cluster/*.go", "**/inventory/*.go", "**/internal/transport/*.go", "**/internal/lab/*.go"]
          deny: [{pkg: muster/, desc: this package imports nothing of ours}]
        plays:
          list-mode: lax
          files: ["**/plays/*.go"]
          allow: [muster/cluster]
          deny: [{pkg: muster/, desc: plays imports only cluster}]
        pure:
          files: ["**/plays/*.go", "**/cluster/*.go", "!$test"]
          deny:
            - {pkg: context, desc: decisions are pure}
            - {pkg: time, desc: decisions are pure}
            - {pkg: os, desc: decisions are pure}
            - {pkg: io, desc: decisions are pure}
            - {pkg: log, desc: decisions are pure}
            - {pkg: github.com/hashicorp/go-hclog, desc: decisions are pure}
        hostops:
          list-mode: lax
          files: ["**/hostops/*.go"]
          allow: [muster/cluster, muster/inventory, muster/internal/transport]
          deny: [{pkg: muster/, desc: hostops acts and does not decide}]
        agent:
          files: ["**/agent/*.go", "!$test"]
          deny: [{pkg: muster/internal, desc: agent imports only the public packages}]
        report:
          list-mode: lax
          files: ["**/internal/report/*.go"]
          allow: [muster/cluster, muster/plays, muster/agent]
          deny: [{pkg: muster/, desc: report only renders results}]
        shipped:
          files: ["**/internal/cli/*.go", "**/cmd/muster/*.go", "!$test"]
          deny:
            - {pkg: muster/internal/lab, desc: the lab is never linked into muster}
            - {pkg: muster/internal/demo, desc: the lab is never linked into muster}
            - {pkg: muster/internal/testbed, desc: the testbed is never linked into muster}
  exclusions:
    presets: [std-error-handling]
    rules:
      # Test hosts have files that others must read, and processes that end with their namespace.
      - path: _test\.go|internal/testbed/
        linters: [forcetypeassert, gosec, noctx]
      - path: internal/lab/
        text: G30[126]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
