version: "2"

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - makezero
    - misspell
    - modernize
    - nilerr
    - nilnesserr
    - noctx
    - nolintlint
    - revive
    - rowserrcheck
    - testifylint
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign

  settings:
    # The import rules of docs/development.md. Each folder's rule lets it see
    # fixtures, for the sake of its tests; the first rule keeps the rest out.
    depguard:
      rules:
        fixtures-are-for-tests:
          list-mode: lax
          files: ["$all", "!$test", "!${config-path}/cmd/**", "!${config-path}/fixtures/**"]
          deny:
            - pkg: example.com/sprocket/fixtures
              desc: only cmd and tests import fixtures
        dags:
          list-mode: lax
          files: ["${config-path}/dags/**"]
          deny:
            - pkg: example.com/sprocket/console
              desc: the console stands above dags
        jobs:
          list-mode: lax
          files: ["${config-path}/jobs/**"]
          allow:
            - example.com/sprocket/adserve/decision
            - example.com/sprocket/fixtures
            - example.com/sprocket/formats
            - example.com/sprocket/internal
            - example.com/sprocket/jobs
            - example.com/sprocket/warehouse
          deny: &ours
            - pkg: example.com/sprocket
              desc: see the import rules in docs/development.md
        scheduler:
          list-mode: lax
          files: ["${config-path}/scheduler/**"]
          allow:
            - example.com/sprocket/fixtures
            - example.com/sprocket/internal
            - example.com/sprocket/scheduler
          deny: *ours
        adserve:
          list-mode: lax
          files: ["${config-path}/adserve/**"]
          allow:
            - example.com/sprocket/adserve
            - example.com/sprocket/fixtures
            - example.com/sprocket/formats
            - example.com/sprocket/internal
            - example.com/sprocket/warehouse/catalog
          deny: *ours
        warehouse:
          list-mode: lax
          files: ["${config-path}/warehouse/**"]
          allow:
            - example.com/sprocket/fixtures
            - example.com/sprocket/formats
            - example.com/sprocket/internal
            - example.com/sprocket/warehouse
          deny: *ours
        formats:
          list-mode: lax
          files: ["${config-path}/formats/**"]
          allow:
            - example.com/sprocket/fixtures
            - example.com/sprocket/formats
            - example.com/sprocket/internal
          deny: *ours
        internal:
          list-mode: lax
          files: ["${config-path}/internal/**"]
          allow:
            - example.com/sprocket/fixtures
            - example.com/sprocket/internal
          deny: *ours
    errcheck:
      exclude-functions:
        - (*database/sql.Tx).Rollback
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    govet:
      enable: [nilness, unusedwrite]
    nolintlint:
      require-explanation: true
      require-specific: true
    testifylint:
      disable: [require-error] # a table's later cases are worth seeing too

  exclusions:
    generated: strict
    rules:
      # A deferred Close ends a read or backs up a checked one. Whatever was
      # written is closed, or committed, where the error can be returned.
      - linters: [errcheck]
        source: '^\s*defer .*(Close|os\.Remove(All)?)\('

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [example.com/sprocket]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
