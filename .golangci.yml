version: "2"

run:
  build-tags: [chart, bench, e2e, release]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - gosec
    - intrange
    - lll
    - misspell
    - modernize
    - nilerr
    - nilnil
    - noctx
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
  settings:
    depguard:
      rules:
        # Imports point from cli, through mirror and the commands, down to the pure packages.
        pure:
          files:
            - "**/internal/{annotation,config,display,group,kubectl,object,problem}/*.go"
            - "**/internal/mirror/{certmanager,offer,plan,pullsecret,rules,rules/pattern,scan}/*.go"
          deny:
            - {pkg: k8s.io/client-go, desc: this package does no I/O}
            - {pkg: log, desc: this package does no I/O}
            - {pkg: github.com/reflector/reflector/internal/kube$, desc: this package does no I/O}
            - {pkg: github.com/reflector/reflector/internal/watch, desc: this package does no I/O}
            - {pkg: github.com/reflector/reflector/internal/mirror/store, desc: this package does no I/O}
        generic:
          files:
            - "**/internal/{watch,kube,health,leader,group}/*.go"
          deny:
            - {pkg: github.com/reflector/reflector/internal/mirror, desc: this package knows nothing of mirrors}
        queue:
          files:
            - "**/internal/mirror/queue/*.go"
          deny:
            - {pkg: github.com/reflector/reflector/internal/mirror/store, desc: this package makes no request}
        loop:
          files:
            - "**/internal/mirror/*/*.go"
            - "**/internal/command/**.go"
            - "**/internal/{app,clusters,manifest}/*.go"
          deny:
            - {pkg: github.com/reflector/reflector/internal/mirror$, desc: only cli runs the controller}
            - {pkg: github.com/reflector/reflector/internal/mirror/queue, desc: only the loop knows whose turn it is}
            - {pkg: github.com/reflector/reflector/internal/mirror/report, desc: nothing steers by the reports}
        adopt:
          files: ["**/internal/**/*.go", "!**/internal/cli/*.go"]
          deny:
            - {pkg: github.com/reflector/reflector/internal/command/adopt, desc: only cli knows of adopt}
        cli:
          files: ["**/internal/**/*.go"]
          deny:
            - {pkg: github.com/reflector/reflector/internal/cli, desc: only main runs the command line}
        main:
          files: ["**/cmd/reflector/*.go"]
          list-mode: strict
          allow: [$gostd, github.com/reflector/reflector/internal/cli]
        blackbox:
          files: ["**/test/**/*.go"]
          deny:
            - {pkg: github.com/reflector/reflector/internal, desc: these tests see only what users see}
    forbidigo:
      forbid:
        - {pattern: '^time\.(Now|Since|Until)$', msg: the planner takes the time from its World}
    gocritic:
      enabled-checks: [initClause]
    lll:
      line-length: 120
      tab-width: 1
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      dot-import-whitelist:
        - github.com/reflector/reflector/test/harness/rig
        - github.com/reflector/reflector/internal/mirror/plan/plantest
  exclusions:
    presets: [std-error-handling]
    rules:
      - {path-except: "^internal/mirror/(plan|offer|pullsecret)/", linters: [forbidigo]}
      # The harness runs programs, opens files and draws numbers of its own choosing.
      - {path: "^test/|_test\\.go$", linters: [gosec]}
      # A flag or a fixture reads best in one piece.
      - {path: "^test/", linters: [lll], source: "^\\s*[\"`{]|^  "}
      - {path: "_test\\.go$", linters: [revive], text: dot-imports}
      - {path: "^test/", linters: [revive], text: "dot-imports|parameter 't' seems to be unused"}

formatters:
  enable: [gofumpt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/reflector/reflector]
