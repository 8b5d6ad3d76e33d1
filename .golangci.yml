version: "2"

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
        plan:
          files: ["${base-path}/internal/plan/**"]
          deny:
            - { pkg: github.com/redis, desc: the plan decides and does no I/O }
            - { pkg: github.com/go-redis, desc: the plan decides and does no I/O }
            - { pkg: github.com/hibiken/asynq, desc: the plan decides and does no I/O }
            - { pkg: github.com/heed/heed/internal/carrier, desc: the plan decides and does no I/O }
            - { pkg: github.com/heed/heed/internal/redisconn, desc: the plan decides and does no I/O }
        testkit:
          files: ["!$test"]
          deny:
            - pkg: github.com/heed/heed/internal/testkit
              desc: it is for tests only
    # The plan may name headers, methods and statuses, so its ban on net/http
    # is by function.
    forbidigo:
      forbid:
        - pattern: ^http\.(Client|DefaultClient|Transport|DefaultTransport|Get|Head|Post|PostForm|Server|ListenAndServe.*)$
          msg: the plan decides and does no I/O
        - pattern: ^(net\.(Dial|Listen|Lookup).*|os\.(Open|Create|ReadFile|WriteFile).*)$
          msg: the plan decides and does no I/O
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
        path-except: ^internal/plan/

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
