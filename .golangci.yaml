version: "2"

run:
  build-tags: [apps, clients, faults]
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bidichk
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - lll
    - misspell
    - nolintlint
    - reassign
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - wastedassign

  exclusions:
    presets: [std-error-handling]
    rules:
      - path: _test\.go$
        linters: [errcheck]
      # A message stays in one piece, so that a search finds it. So do a test's pages and scripts.
      - source: '"([^"\\]|\\.){70,}"'
        linters: [lll]
      - path: _test\.go$
        source: '`|<[a-z/]'
        linters: [lll]

  settings:
    errcheck:
      exclude-functions:
        - (net/http.ResponseWriter).Write
        - (*database/sql.Tx).Rollback
    errorlint:
      errorf: false # %v is how a cause is kept out of the chain on purpose
    lll:
      line-length: 120
      tab-width: 4
    nolintlint:
      require-explanation: true
      require-specific: true

    # One rule for each folder of internal/: the folders of belay that it may import. Tests may import anything.
    # With list-mode lax, whatever is not under belay/ is allowed.
    depguard:
      rules:
        front:
          files: ["**/internal/front/**", &no-tests "!$test"]
          list-mode: lax
          allow: [belay/internal/]
          deny: &others [{pkg: belay/, desc: see the import rule in this folder's doc.go}]
        eval:
          files: ["**/internal/eval/**", *no-tests]
          list-mode: lax
          allow: [belay/internal/agent, belay/internal/browser, belay/internal/client/, belay/internal/daemon,
            belay/internal/eval/, belay/internal/helper, belay/internal/op, belay/internal/platform/,
            belay/internal/rules/, belay/internal/run, belay/internal/service/, belay/internal/session,
            belay/internal/state/]
          deny: *others
        agent:
          files: ["**/internal/agent/**", *no-tests]
          list-mode: lax
          allow: [belay/internal/agent, belay/internal/front/tools, belay/internal/op, belay/internal/rules/,
            belay/internal/run]
          deny: *others
        daemon:
          files: ["**/internal/daemon/**", *no-tests]
          list-mode: lax
          allow: [belay/internal/browser, belay/internal/client/, belay/internal/guard/, belay/internal/helper,
            belay/internal/op, belay/internal/platform/, belay/internal/rules/, belay/internal/run,
            belay/internal/service/, belay/internal/session, belay/internal/state/]
          deny: *others
        service:
          files: ["**/internal/service/**", *no-tests]
          list-mode: lax
          allow: [belay/internal/browser, belay/internal/client/wire, belay/internal/guard/,
            belay/internal/helper, belay/internal/op, belay/internal/platform/, belay/internal/rules/,
            belay/internal/run, belay/internal/service/, belay/internal/session, belay/internal/state/]
          deny: *others
        run:
          files: ["**/internal/run/**", *no-tests]
          list-mode: lax
          allow: [belay/internal/browser/snapshot, belay/internal/guard/, belay/internal/op, belay/internal/platform/,
            belay/internal/rules/, belay/internal/session, belay/internal/state/]
          deny: *others
        helper:
          files: ["**/internal/helper/**", *no-tests]
          list-mode: lax
          allow: [belay/internal/helper, belay/internal/op, belay/internal/platform/, belay/internal/rules/,
            belay/internal/state/trace]
          deny: *others
        session:
          files: ["**/internal/session/**", *no-tests]
          list-mode: lax
          allow: [belay/internal/browser, belay/internal/guard/, belay/internal/op, belay/internal/platform/,
            belay/internal/rules/, belay/internal/session/, belay/internal/state/]
          deny: *others
        guard:
          files: ["**/internal/guard/**", *no-tests]
          list-mode: lax
          allow: [belay/internal/guard/, belay/internal/op, belay/internal/platform/, belay/internal/rules/,
            belay/internal/state/]
          deny: *others
        browser:
          files: ["**/internal/browser/**", *no-tests]
          list-mode: lax
          allow: [belay/internal/browser/, belay/internal/op, belay/internal/platform/, belay/internal/rules/]
          deny: *others
        client:
          files: ["**/internal/client/**", *no-tests]
          list-mode: lax
          allow: [belay/internal/client/, belay/internal/guard/files, belay/internal/op, belay/internal/platform/]
          deny: *others
        state:
          files: ["**/internal/state/**", *no-tests]
          list-mode: lax
          allow: [belay/internal/op, belay/internal/platform/, belay/internal/state/]
          deny: *others
        rules:
          files: ["**/internal/rules/**", *no-tests]
          list-mode: lax
          allow: [belay/internal/browser/snapshot, belay/internal/op, belay/internal/platform/faults,
            belay/internal/rules/]
          deny: *others
        platform:
          files: ["**/internal/platform/**", *no-tests]
          list-mode: lax
          allow: [belay/internal/op, belay/internal/platform/]
          deny: *others
        op:
          files: ["**/internal/op/**", *no-tests]
          deny: *others
        a-new-folder-needs-a-rule:
          files:
            - "**/internal/**"
            - "!**/internal/{front,eval,agent,daemon,service,run,helper,session}/**"
            - "!**/internal/{guard,browser,client,state,rules,platform,op}/**"
          list-mode: strict
          allow: [nothing]

        pure:
          files: ["**/internal/{op,rules,browser/snapshot,browser/picture}/**", *no-tests]
          deny:
            - {pkg: net/http, desc: &reaches a pure package decides over values and reaches nothing}
            - {pkg: os/exec, desc: *reaches}
            - {pkg: database/sql, desc: *reaches}
        tools:
          files: ["**/internal/front/{tools,skill}/**", *no-tests]
          list-mode: strict
          allow: [$gostd, belay/internal/op, belay/internal/front/skill]
        fixtures:
          files: ["**/internal/front/**", "!**/internal/front/cli/**", *no-tests]
          deny:
            - {pkg: belay/internal/eval/, desc: the product knows nothing of the demo site or the suite}
        demo:
          files: ["**/internal/eval/demo/**", *no-tests]
          list-mode: strict
          allow: [$gostd, belay/internal/eval/demo]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
