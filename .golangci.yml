version: "2"

run:
  build-tags: [salt, all]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - misspell
    - nolintlint
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - wastedassign
  exclusions:
    presets:
      - std-error-handling
    rules:
      - path: _test\.go
        linters: [bodyclose]
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    # Which package may import which. Each rule denies the whole module and then
    # allows some of it; a trailing $ means that package without its subpackages.
    # ci/document imports nothing of ours, so anyone may import it.
    depguard:
      rules:
        leaves:
          list-mode: lax
          files: ["${config-path}/ci/*.go", "${config-path}/ci/document/**", "${config-path}/saltclient/wire/**", "${config-path}/templates/**", "!$test"]
          allow:
            - github.com/saltproof/saltproof/ci/document$
          deny: &ours
            - pkg: github.com/saltproof/saltproof
              desc: the import rules in .golangci.yml do not let this package use it
        api-client-and-statetext:
          list-mode: lax
          files: ["${config-path}/api/client/**", "${config-path}/ci/internal/**", "!$test"]
          allow:
            - github.com/saltproof/saltproof/ci$
            - github.com/saltproof/saltproof/ci/document$
          deny: *ours
        saltclient:
          list-mode: lax
          files: ["${config-path}/saltclient/*.go", "!$test"]
          allow:
            - github.com/saltproof/saltproof/ci/document$
            - github.com/saltproof/saltproof/saltclient/wire$
          deny: *ours
        verdict:
          list-mode: lax
          files: ["${config-path}/ci/verdict/**", "!$test"]
          allow:
            - github.com/saltproof/saltproof/ci$
            - github.com/saltproof/saltproof/ci/document$
            - github.com/saltproof/saltproof/ci/internal/statetext$
            - github.com/saltproof/saltproof/saltclient/wire$
          deny: *ours
        saved:
          list-mode: lax
          files: ["${config-path}/ci/saved/**", "!$test"]
          allow:
            - github.com/saltproof/saltproof/ci$
            - github.com/saltproof/saltproof/ci/document$
            - github.com/saltproof/saltproof/ci/mask$
            - github.com/saltproof/saltproof/ci/verdict$
            - github.com/saltproof/saltproof/saltclient/wire$
          deny: *ours
        mask:
          list-mode: lax
          files: ["${config-path}/ci/mask/**", "!$test"]
          allow:
            - github.com/saltproof/saltproof/ci$
            - github.com/saltproof/saltproof/ci/document$
            - github.com/saltproof/saltproof/ci/internal/statetext$
          deny: *ours
        store:
          list-mode: lax
          files: ["${config-path}/ci/store/**", "!$test"]
          allow:
            - github.com/saltproof/saltproof/ci$
            - github.com/saltproof/saltproof/ci/document$
            - github.com/saltproof/saltproof/ci/store/
          deny: *ours
        runner:
          list-mode: lax
          files: ["${config-path}/ci/runner/**", "!$test"]
          allow:
            - github.com/saltproof/saltproof/ci$
            - github.com/saltproof/saltproof/ci/document$
            - github.com/saltproof/saltproof/ci/mask$
            - github.com/saltproof/saltproof/ci/runner/
            - github.com/saltproof/saltproof/ci/store$
            - github.com/saltproof/saltproof/ci/verdict$
            - github.com/saltproof/saltproof/saltclient$
            - github.com/saltproof/saltproof/saltclient/wire$
          deny: *ours
        machines-are-pure:
          list-mode: lax
          files: ["${config-path}/ci/runner/internal/**", "!$test"]
          deny:
            - {pkg: context, desc: a machine waits for nothing}
            - {pkg: sync, desc: a machine belongs to one goroutine}
            - {pkg: math/rand, desc: a simulation must replay exactly}
            - {pkg: net, desc: the shell does the I/O}
            - {pkg: os, desc: the shell does the I/O}
            - {pkg: github.com/saltproof/saltproof/ci/store, desc: the shell does the I/O}
            - {pkg: github.com/saltproof/saltproof/saltclient$, desc: the shell does the I/O}
        report:
          list-mode: lax
          files: ["${config-path}/ci/report/*.go", "!$test"]
          allow:
            - github.com/saltproof/saltproof/ci$
            - github.com/saltproof/saltproof/ci/report/internal/
          deny: *ours
        report-formats:
          list-mode: lax
          files: ["${config-path}/ci/report/internal/**", "!$test"]
          allow:
            - github.com/saltproof/saltproof/ci$
            - github.com/saltproof/saltproof/ci/internal/statetext$
            - github.com/saltproof/saltproof/ci/report/internal/clean$
            - github.com/saltproof/saltproof/ci/report/internal/describe$
            - github.com/saltproof/saltproof/ci/report/internal/fit$
            - github.com/saltproof/saltproof/ci/report/internal/summary$
            - github.com/saltproof/saltproof/ci/report/internal/text$
            - github.com/saltproof/saltproof/ci/report/internal/words$
            - github.com/saltproof/saltproof/templates$
          deny: *ours
        report-summary:
          list-mode: lax
          files: ["${config-path}/ci/report/internal/summary/**", "${config-path}/ci/report/internal/describe/**", "!$test"]
          allow:
            - github.com/saltproof/saltproof/ci$
            - github.com/saltproof/saltproof/ci/internal/statetext$
            - github.com/saltproof/saltproof/ci/report/internal/clean$
            - github.com/saltproof/saltproof/ci/report/internal/describe$
            - github.com/saltproof/saltproof/ci/report/internal/fit$
            - github.com/saltproof/saltproof/ci/report/internal/words$
          deny: *ours
        report-strings:
          list-mode: lax
          files: ["${config-path}/ci/report/internal/words/**", "${config-path}/ci/report/internal/clean/**", "${config-path}/ci/report/internal/fit/**", "!$test"]
          allow:
            - github.com/saltproof/saltproof/ci/internal/statetext$
            - github.com/saltproof/saltproof/ci/report/internal/words$
          deny: *ours
        notify:
          list-mode: lax
          files: ["${config-path}/ci/notify/**", "!$test"]
          allow:
            - github.com/saltproof/saltproof/ci$
            - github.com/saltproof/saltproof/ci/document$
            - github.com/saltproof/saltproof/ci/forge$
            - github.com/saltproof/saltproof/ci/report$
            - github.com/saltproof/saltproof/ci/store$
            - github.com/saltproof/saltproof/templates$
          deny: *ours
        fleet:
          list-mode: lax
          files: ["${config-path}/ci/fleet/**", "!$test"]
          allow:
            - github.com/saltproof/saltproof/ci$
            - github.com/saltproof/saltproof/ci/document$
            - github.com/saltproof/saltproof/ci/mask$
            - github.com/saltproof/saltproof/ci/store$
            - github.com/saltproof/saltproof/ci/verdict$
            - github.com/saltproof/saltproof/saltclient$
            - github.com/saltproof/saltproof/saltclient/wire$
          deny: *ours
        forge:
          list-mode: lax
          files: ["${config-path}/ci/forge/**", "!$test"]
          allow:
            - github.com/saltproof/saltproof/ci$
          deny: *ours
        api:
          list-mode: lax
          files: ["${config-path}/api/**", "!${config-path}/api/client/**", "!$test"]
          deny:
            - pkg: github.com/saltproof/saltproof/api/client
              desc: the server does not use its client
            - pkg: github.com/saltproof/saltproof/cmd
              desc: nothing imports the binary's packages
            - pkg: github.com/saltproof/saltproof/saltclient
              desc: the server reaches Salt through ci/runner
        verdict-is-pure:
          list-mode: lax
          files: ["${config-path}/ci/verdict/**", "${config-path}/saltclient/wire/**", "!$test"]
          deny:
            - pkg: database/sql
              desc: judging needs no database
            - pkg: net/http
              desc: judging needs no network
        echo:
          list-mode: lax
          files: ["$all", "!${config-path}/api/*.go", "!${config-path}/api/auth/**", "!$test"]
          deny:
            - pkg: github.com/labstack/echo
              desc: Echo appears only in api
        test-code:
          list-mode: lax
          files: ["$all", "!${config-path}/e2e/**", "!$test"]
          deny:
            - pkg: github.com/saltproof/saltproof/e2e
              desc: the lab and the simulator never ship

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
