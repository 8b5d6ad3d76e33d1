version: "2"

run:
  build-tags: [upgrade]

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - makezero
    - nilnesserr
    - nolintlint
    - nosprintfhostport
    - reassign
    - revive
    - unconvert
    - usestdlibvars
    - usetesting
    - wastedassign

  settings:
    gocritic:
      disabled-checks: [mapKey] # tests of forgiving input have stray spaces on purpose
    # Imports run one way: cmd and heedhttp, then internal, then pkg.
    depguard:
      rules:
        pkg:
          files: ["${base-path}/pkg/**"]
          deny:
            - pkg: github.com/heed/heed/internal
              desc: pkg stands alone
            - pkg: github.com/heed/heed/heedhttp
              desc: pkg stands alone
        internal:
          files: ["${base-path}/internal/**"]
          deny:
            - pkg: github.com/heed/heed/cmd
              desc: the commands import internal, never the reverse
            - pkg: github.com/heed/heed/heedhttp
              desc: heedhttp imports internal, never the reverse
        # The groups of internal, from the bottom. Each imports only those before it; tests may import any.
        base:
          files: ["${base-path}/internal/base/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: github.com/heed/heed/internal, desc: "base imports only the groups before it" }]
          allow:
            - github.com/heed/heed/internal/base
        config:
          files: ["${base-path}/internal/config/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: github.com/heed/heed/internal, desc: "config imports only the groups before it" }]
          allow:
            - github.com/heed/heed/internal/base
            - github.com/heed/heed/internal/config
        record:
          files: ["${base-path}/internal/record/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: github.com/heed/heed/internal, desc: "record imports only the groups before it" }]
          allow:
            - github.com/heed/heed/internal/base
            - github.com/heed/heed/internal/config
            - github.com/heed/heed/internal/record
        web:
          files: ["${base-path}/internal/web/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: github.com/heed/heed/internal, desc: "web imports only the groups before it" }]
          allow:
            - github.com/heed/heed/internal/base
            - github.com/heed/heed/internal/config
            - github.com/heed/heed/internal/record
            - github.com/heed/heed/internal/web
        wire:
          files: ["${base-path}/internal/wire/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: github.com/heed/heed/internal, desc: "wire imports only the groups before it" }]
          allow:
            - github.com/heed/heed/internal/base
            - github.com/heed/heed/internal/config
            - github.com/heed/heed/internal/record
            - github.com/heed/heed/internal/web
            - github.com/heed/heed/internal/wire
        redis:
          files: ["${base-path}/internal/redis/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: github.com/heed/heed/internal, desc: "redis imports only the groups before it" }]
          allow:
            - github.com/heed/heed/internal/base
            - github.com/heed/heed/internal/config
            - github.com/heed/heed/internal/record
            - github.com/heed/heed/internal/web
            - github.com/heed/heed/internal/wire
            - github.com/heed/heed/internal/redis
        output:
          files: ["${base-path}/internal/output/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: github.com/heed/heed/internal, desc: "output imports only the groups before it" }]
          allow:
            - github.com/heed/heed/internal/base
            - github.com/heed/heed/internal/config
            - github.com/heed/heed/internal/record
            - github.com/heed/heed/internal/web
            - github.com/heed/heed/internal/wire
            - github.com/heed/heed/internal/redis
            - github.com/heed/heed/internal/output
        worker:
          files: ["${base-path}/internal/worker/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: github.com/heed/heed/internal, desc: "worker imports only the groups before it" }]
          allow:
            - github.com/heed/heed/internal/base
            - github.com/heed/heed/internal/config
            - github.com/heed/heed/internal/record
            - github.com/heed/heed/internal/web
            - github.com/heed/heed/internal/wire
            - github.com/heed/heed/internal/redis
            - github.com/heed/heed/internal/output
            - github.com/heed/heed/internal/worker
        scheduler:
          files: ["${base-path}/internal/scheduler/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: github.com/heed/heed/internal, desc: "scheduler imports only the groups before it" }]
          allow:
            - github.com/heed/heed/internal/base
            - github.com/heed/heed/internal/config
            - github.com/heed/heed/internal/record
            - github.com/heed/heed/internal/web
            - github.com/heed/heed/internal/wire
            - github.com/heed/heed/internal/redis
            - github.com/heed/heed/internal/output
            - github.com/heed/heed/internal/scheduler
        input:
          files: ["${base-path}/internal/input/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: github.com/heed/heed/internal, desc: "input imports only the groups before it" }]
          allow:
            - github.com/heed/heed/internal/base
            - github.com/heed/heed/internal/config
            - github.com/heed/heed/internal/record
            - github.com/heed/heed/internal/web
            - github.com/heed/heed/internal/wire
            - github.com/heed/heed/internal/redis
            - github.com/heed/heed/internal/output
            - github.com/heed/heed/internal/worker
            - github.com/heed/heed/internal/scheduler
            - github.com/heed/heed/internal/input
        observe:
          files: ["${base-path}/internal/observe/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: github.com/heed/heed/internal, desc: "observe imports only the groups before it" }]
          allow:
            - github.com/heed/heed/internal/base
            - github.com/heed/heed/internal/config
            - github.com/heed/heed/internal/record
            - github.com/heed/heed/internal/web
            - github.com/heed/heed/internal/wire
            - github.com/heed/heed/internal/redis
            - github.com/heed/heed/internal/output
            - github.com/heed/heed/internal/worker
            - github.com/heed/heed/internal/scheduler
            - github.com/heed/heed/internal/input
            - github.com/heed/heed/internal/observe
        api:
          files: ["${base-path}/internal/api/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: github.com/heed/heed/internal, desc: "api imports only the groups before it" }]
          allow:
            - github.com/heed/heed/internal/base
            - github.com/heed/heed/internal/config
            - github.com/heed/heed/internal/record
            - github.com/heed/heed/internal/web
            - github.com/heed/heed/internal/wire
            - github.com/heed/heed/internal/redis
            - github.com/heed/heed/internal/output
            - github.com/heed/heed/internal/worker
            - github.com/heed/heed/internal/scheduler
            - github.com/heed/heed/internal/input
            - github.com/heed/heed/internal/observe
            - github.com/heed/heed/internal/api
        ui:
          files: ["${base-path}/internal/ui/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: github.com/heed/heed/internal, desc: "ui imports only the groups before it" }]
          allow:
            - github.com/heed/heed/internal/base
            - github.com/heed/heed/internal/config
            - github.com/heed/heed/internal/record
            - github.com/heed/heed/internal/web
            - github.com/heed/heed/internal/wire
            - github.com/heed/heed/internal/redis
            - github.com/heed/heed/internal/output
            - github.com/heed/heed/internal/worker
            - github.com/heed/heed/internal/scheduler
            - github.com/heed/heed/internal/input
            - github.com/heed/heed/internal/observe
            - github.com/heed/heed/internal/api
            - github.com/heed/heed/internal/ui
        plan:
          files: ["${base-path}/internal/scheduler/plan/**"]
          deny:
            - { pkg: github.com/redis, desc: the planner decides and does no I/O }
            - { pkg: github.com/go-redis, desc: the planner decides and does no I/O }
            - { pkg: github.com/hibiken/asynq, desc: the planner decides and does no I/O }
            - { pkg: github.com/heed/heed/internal/redis, desc: the planner decides and does no I/O }
            - { pkg: github.com/heed/heed/internal/web/fetch, desc: the planner decides and does no I/O }
        testkit:
          files: ["!$test", "!${base-path}/internal/testkit/**"]
          deny:
            - pkg: github.com/heed/heed/internal/testkit
              desc: it is for tests only
    # The planner may name headers, methods and statuses, so its ban on net/http
    # is by function.
    forbidigo:
      forbid:
        - pattern: ^http\.(Client|DefaultClient|Transport|DefaultTransport|Get|Head|Post|PostForm|Server|ListenAndServe.*)$
          msg: the planner decides and does no I/O
        - pattern: ^(net\.(Dial|Listen|Lookup).*|os\.(Open|Create|ReadFile|WriteFile).*)$
          msg: the planner decides and does no I/O
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments: [{ allow-types-before: "*testing.T,testing.TB" }]
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: errorf
        - name: file-length-limit
          arguments: [{ max: 400 }]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-naming

  exclusions:
    rules:
      - linters: [forbidigo]
        path-except: ^internal/scheduler/plan/

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
