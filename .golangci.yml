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
    - forbidigo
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
    forbidigo:
      forbid: [{pattern: '^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$', msg: decisions are pure}]
    gosec:
      # muster reads the files and runs the programs that its user names.
      excludes: [G101, G104, G204, G304, G702, G703]
    # Who may import whom; docs/architecture.md has the reasons.
    depguard:
      rules:
        leaves:
          files: ["**/cluster/*.go", "**/internal/textfile/*.go", "**/internal/lab/*.go"]
          deny: [{pkg: muster/, desc: this package imports nothing of ours}]
        inventory:
          list-mode: lax
          files: ["**/inventory/**"]
          allow: [muster/internal/textfile, muster/inventory/internal]
          deny: [{pkg: muster/, desc: inventory only reads files}]
        pure:
          files: ["**/plays/**", "**/cluster/*.go", "**/internal/op/*.go", "**/internal/plan/*.go", "!$test"]
          deny:
            - {pkg: context, desc: decisions are pure}
            - {pkg: os, desc: decisions are pure}
            - {pkg: io, desc: decisions are pure}
            - {pkg: log, desc: decisions are pure}
            - {pkg: github.com/hashicorp/go-hclog, desc: decisions are pure}
        on-cluster-alone:
          list-mode: lax
          files: ["**/internal/op/*.go", "**/plays/internal/view/*.go"]
          allow: [muster/cluster]
          deny: [{pkg: muster/, desc: this package imports only cluster}]
        store:
          list-mode: lax
          files: ["**/internal/store/*.go", "!$test"]
          allow: [muster/cluster, muster/internal/textfile]
          deny: [{pkg: muster/, desc: the store knows nothing of what it holds}]
        transport:
          list-mode: lax
          files: ["**/internal/transport/*.go"]
          allow: [muster/cluster, muster/inventory]
          deny: [{pkg: muster/, desc: transport knows no script and no distribution}]
        plan:
          list-mode: lax
          files: ["**/internal/plan/*.go"]
          allow: [muster/cluster, muster/internal/op]
          deny: [{pkg: muster/, desc: this package imports only cluster and op}]
        engine:
          list-mode: lax
          files: ["**/plays/internal/engine/*.go"]
          allow: [muster/cluster, muster/internal/op, muster/internal/plan, muster/plays/internal/view]
          deny: [{pkg: muster/, desc: the engine knows no distribution}]
        k0s-folders:
          list-mode: lax
          files: ["**/plays/internal/k0s/**"]
          allow:
            - muster/cluster
            - muster/internal/op
            - muster/internal/plan
            - muster/plays/internal/view
            - muster/plays/internal/engine
            - muster/plays/internal/etcd
            - muster/plays/internal/k0s
          deny: [{pkg: muster/, desc: k0s imports no other distribution}]
        plays-folders:
          list-mode: lax
          files: ["**/plays/internal/**", "!**/plays/internal/k0s/**"]
          allow:
            - muster/cluster
            - muster/internal/op
            - muster/internal/plan
            - muster/plays/internal/view
            - muster/plays/internal/engine
            - muster/plays/internal/etcd
          deny: [{pkg: muster/, desc: no folder imports a distribution}]
        plays:
          list-mode: lax
          files: ["**/plays/*.go"]
          allow: [muster/cluster, muster/internal/op, muster/internal/plan, muster/plays/internal]
          deny: [{pkg: muster/, desc: plays decides and does not act}]
        hostops-folders:
          list-mode: lax
          files: ["**/hostops/internal/**"]
          allow:
            - muster/cluster
            - muster/inventory
            - muster/internal/op
            - muster/internal/store
            - muster/internal/textfile
            - muster/internal/transport
            - muster/hostops/internal/script
            - muster/hostops/internal/backup
            - muster/hostops/internal/change
            - muster/hostops/internal/database
            - muster/hostops/internal/delivery
            - muster/hostops/internal/network
            - muster/hostops/internal/etcd
            - muster/hostops/internal/kube
            - muster/hostops/internal/probe
            - muster/hostops/internal/logs
            - muster/hostops/internal/redact
            - muster/hostops/internal/rebuild
          deny: [{pkg: muster/, desc: no folder imports a distribution}]
        hostops:
          list-mode: lax
          files: ["**/hostops/*.go", "!$test"]
          allow: [muster/cluster, muster/inventory, muster/internal/op, muster/internal/store, muster/internal/transport, muster/hostops/internal]
          deny: [{pkg: muster/, desc: hostops acts and does not decide}]
        executor:
          list-mode: lax
          files: ["**/agent/internal/executor/*.go"]
          allow: [muster/cluster, muster/plays, muster/internal/op, muster/internal/plan]
          deny: [{pkg: muster/, desc: the executor reaches hosts only through Cluster}]
        agent:
          list-mode: lax
          files: ["**/agent/*.go", "!$test"]
          allow:
            - muster/cluster
            - muster/inventory
            - muster/plays
            - muster/hostops
            - muster/internal/op
            - muster/internal/plan
            - muster/internal/store
            - muster/internal/textfile
            - muster/agent/internal
          deny: [{pkg: muster/, desc: agent knows no front end}]
        report:
          list-mode: lax
          files: ["**/internal/report/*.go"]
          allow: [muster/cluster, muster/internal/plan, muster/plays, muster/agent]
          deny: [{pkg: muster/, desc: report only renders results}]
        shipped:
          files: ["**/internal/cli/*.go", "**/cmd/muster/*.go", "!$test"]
          deny:
            - {pkg: muster/internal/lab, desc: the lab is never linked into muster}
            - {pkg: muster/internal/demo, desc: the lab is never linked into muster}
            - {pkg: muster/internal/testbed, desc: the testbed is never linked into muster}
  exclusions:
    presets: [std-error-handling]
    # No path is anchored to the root, since a cached result has the path of the checkout that it was made in.
    rules:
      # Test hosts have files that others must read, and processes that end with their namespace.
      - path: _test\.go|internal/testbed/
        linters: [forcetypeassert, gosec, noctx]
      # The interface documents an operation's methods, and the check documents a finding's code.
      - path: (^|/)internal/op/|/finding_\w+\.go
        text: exported (method|const) .* should have comment
      - path-except: (^|/)(plays|cluster|internal/op|internal/plan)/
        linters: [forbidigo]
      # Operators encrypt to the keys that they have, and those are not post-quantum yet.
      - text: "SA1019: age(ssh)?\\..*post-quantum"
        linters: [staticcheck]
      - path: internal/lab/
        text: G30[126]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
