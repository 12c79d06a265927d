version: "2"

run:
  build-tags: [faults, chart, bench, e2e]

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
    - gocritic
    - gosec
    - intrange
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
        pure:
          files: ["**/internal/mirror/rules/*.go", "**/internal/mirror/certmanager/*.go", "**/internal/mirror/plan/*.go"]
          deny:
            - {pkg: k8s.io/client-go, desc: this package does no I/O}
            - {pkg: log, desc: this package does no I/O}
        generic:
          files: ["**/internal/watch/*.go", "**/internal/kube/*.go", "**/internal/health/*.go", "**/internal/leader/*.go"]
          deny:
            - {pkg: github.com/reflector/reflector/internal/mirror, desc: this package knows nothing of mirrors}
        blackbox:
          files: ["**/test/**/*.go"]
          deny:
            - {pkg: github.com/reflector/reflector/internal, desc: these tests see only what users see}
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      dot-import-whitelist: [github.com/reflector/reflector/test/rig]
  exclusions:
    presets: [std-error-handling]
    rules:
      # The harness runs programs, opens files and draws numbers of its own choosing.
      - {path: "^test/|_test\\.go$", linters: [gosec]}
      - {path: "^test/", linters: [revive], text: "dot-imports|parameter 't' seems to be unused"}

formatters:
  enable: [gofumpt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/reflector/reflector]
