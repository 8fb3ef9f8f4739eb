# Run these with ./task, which passes on whatever follows a task's name.
version: "3"

silent: true

vars:
  LINTER: github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
  PROTO_PLUGIN: google.golang.org/protobuf/cmd/protoc-gen-go@v1.36.12
  FAST_PROTO_PLUGIN: github.com/planetscale/vtprotobuf/cmd/protoc-gen-go-vtproto@v0.6.0
  TEST_RUNNER: gotest.tools/gotestsum@v1.13.0

  # Shell lines: the first sets "$@" to the task's arguments, and the second
  # goes where relative paths mean what the caller meant.
  TAKE_ARGUMENTS: eval "set -- $LAUNCHER_ARGS"
  RETURN_TO_CALLER: checkout=$PWD; cd "${LAUNCHER_DIR:-.}" || exit

tasks:
  build:
    desc: Build .cache/bin/sprocket
    # Go takes some tenths of a second to find that nothing has changed, so it
    # is asked only if a file or folder has since the last build began.
    status:
      - test -x .cache/bin/sprocket && test -f .cache/built
      - test -z "$(find ./* -path ./sprocket-data -prune -o -cnewer .cache/built -print -quit || echo unknown)"
    cmds:
      - mkdir -p .cache && touch .cache/building
      - go build -o .cache/bin/ ./cmd/sprocket
      - touch -r .cache/building .cache/built

  build:serve:
    desc: Build .cache/bin/sprocket-serve, the ad server alone, without cgo
    cmd: CGO_ENABLED=0 go build -o .cache/bin/ ./cmd/sprocket-serve

  release:
    desc: Write archives of both programs to dist/, as in ./task release v1.0.0
    cmd: |
      {{.TAKE_ARGUMENTS}}
      GOFLAGS="$(go env GOFLAGS) -trimpath" .ci/release dist "$@" {{.CLI_ARGS}}

  demo: &sprocket
    desc: Run the pipeline over a sample week and print a report
    deps: [build]
    cmd: |
      {{.TAKE_ARGUMENTS}}
      {{.RETURN_TO_CALLER}}
      "$checkout/.cache/bin/sprocket" {{.TASK}} "$@" {{.CLI_ARGS}}

  backfill:
    <<: *sprocket
    desc: Bring the warehouse up to date, as in ./task backfill --from 2026-06-01

  test: &test
    desc: Run every test and list any that were skipped; takes the flags of go test
    deps:
      - { task: install, vars: { TOOL: "{{.TEST_RUNNER}}" } }
    cmds:
      # The longest packages start first. They often wait on servers, so the rest runs beside them.
      - |
        {{.TAKE_ARGUMENTS}}
        .cache/tools/{{base .TEST_RUNNER}}/gotestsum --format-hide-empty-pkg --jsonfile .cache/tests.json \
          -- ./cmd/sprocket ./dags ./... -p {{add numCPU 1}} -timeout 30m {{.FLAGS}} "$@" {{.CLI_ARGS}}
      - |
        if [ -n "$CI" ] && [ -z "{{.FLAGS}}" ] && grep -q '"Action":"skip".*"Test":' .cache/tests.json; then
          echo "task: no test may be skipped in CI" >&2
          exit 1
        fi

  test:quick:
    <<: *test
    desc: Run the tests that need no server and little time
    vars: { FLAGS: -short }

  lint:
    desc: Check style and the import rules; takes the flags of golangci-lint run
    deps:
      - { task: install, vars: { TOOL: "{{.LINTER}}" } }
    cmd: |
      {{.TAKE_ARGUMENTS}}
      .cache/tools/{{base .LINTER}}/golangci-lint run "$@" {{.CLI_ARGS}}

  bench:
    desc: Measure the speed targets; see ./task bench --help
    deps: [build]
    cmds:
      - go build -o .cache/bin/ ./fixtures/bench
      - |
        {{.TAKE_ARGUMENTS}}
        {{.RETURN_TO_CALLER}}
        "$checkout/.cache/bin/bench" --sprocket "$checkout/.cache/bin/sprocket" --data "$checkout/.cache/bench" "$@" {{.CLI_ARGS}}

  cluster:
    desc: Run the demo on Temporal, MinIO, MariaDB, two workers and two sites, all on loopback
    deps: [build]
    cmds:
      - go build -o .cache/bin/ ./fixtures/cluster/tour
      - .cache/bin/tour "$PWD/.cache/bin/sprocket"

  generate:
    desc: Write the Go code of the .proto files; needs protoc
    deps:
      - { task: install, vars: { TOOL: "{{.PROTO_PLUGIN}}" } }
      - { task: install, vars: { TOOL: "{{.FAST_PROTO_PLUGIN}}" } }
    cmd: |
      protoc --plugin=.cache/tools/{{base .PROTO_PLUGIN}}/protoc-gen-go --go_out=paths=source_relative:. \
        --plugin=.cache/tools/{{base .FAST_PROTO_PLUGIN}}/protoc-gen-go-vtproto \
        --go-vtproto_out=paths=source_relative,features=marshal+unmarshal_unsafe+size:. $(git ls-files '*.proto')

  # Tools are kept out of go.mod, so that they never constrain its versions.
  install:
    internal: true
    status:
      - test -x .cache/tools/{{base .TOOL}}/{{base .TOOL | splitList "@" | first}}
    cmds:
      - 'echo "task: installing {{base .TOOL}}, once" >&2'
      - CGO_ENABLED=0 GOBIN="$PWD/.cache/tools/{{base .TOOL}}" go install {{.TOOL}}
