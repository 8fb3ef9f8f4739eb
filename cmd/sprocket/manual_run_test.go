package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"example.com/sprocket/fixtures/install"
	"example.com/sprocket/internal/config"
)

// TestManualExamplesRun runs each block that is labelled with a home, in a folder of its own.
func TestManualExamplesRun(t *testing.T) {
	if testing.Short() {
		t.Skip("runs the demo and servers")
	}
	t.Parallel()
	example := installation{t, config.Home(t.TempDir())}
	example.run("catalog", "import", exampleCatalog)
	example.run("logs", "import", exampleLog)
	example.run(backfillExample...)
	demo, _ := demoHome(t)
	homes := map[string]config.Home{"empty-home": config.Home(t.TempDir()), "example-home": example.home, "demo-home": demo}

	for _, p := range readManual(t) {
		for _, b := range p.blocks {
			if b.label == "" || b.isFile() {
				continue
			}
			t.Run(filepath.Base(p.path), func(t *testing.T) {
				t.Parallel()
				require.Contains(t, homes, b.label)
				assert.NoError(t, newTerminal(t, p, homes[b.label]).run(b), b.text)
			})
		}
	}
}

func TestManualRunsCatchAWrongExample(t *testing.T) {
	t.Parallel()
	for want, b := range map[string]block{
		"exit status 1":  {language: "sh", text: "sprocket catalog import missing\nsprocket version"},
		"does not print": {language: "console", text: "$ sprocket version\nsprocket 0.1\n"},
		"may not run":    {language: "sh", text: "date"},
		"has no task":    {language: "sh", text: "./task nonsense"},
		"Parser Error":   {language: "sql", text: "SELEKT 1"},
	} {
		assert.ErrorContains(t, newTerminal(t, page{}, config.Home(t.TempDir())).run(b), want)
	}
}

func (b block) isFile() bool { return filepath.Ext(b.label) != "" }

// A terminal is a reader's shell, in a folder that has the example's files, the page's, and a
// copy of a home. It runs no program but sprocket, and curl on the servers that it has started.
type terminal struct {
	*testing.T
	dir     string
	servers map[string]string // the usual URL of each, and its own
}

func newTerminal(t *testing.T, p page, home config.Home) terminal {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(dir, "sprocket-data"), os.DirFS(string(home))))
	require.NoError(t, os.CopyFS(filepath.Join(dir, "fixtures/example"), os.DirFS(checkout+"/fixtures/example")))
	for _, b := range p.blocks {
		if path := filepath.Join(dir, b.label); b.isFile() {
			require.NoError(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, []byte(b.text), 0o600)))
		}
	}
	return terminal{t, dir, map[string]string{}}
}

func (term terminal) run(b block) error {
	if b.language == "sql" {
		db, err := sql.Open("duckdb", "")
		require.NoError(term, err)
		defer db.Close()
		_, err = db.ExecContext(term.Context(), strings.ReplaceAll(b.text, "'sprocket-data/", "'"+term.dir+"/sprocket-data/"))
		return err
	}
	script, shown := b.session()
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	require.NoError(term, err)
	var output strings.Builder
	shell, err := interp.New(interp.Dir(term.dir), interp.Env(expand.ListEnviron("PATH="+os.Getenv("PATH"))),
		interp.Params("-e"), interp.StdIO(nil, &output, &output), interp.ExecHandlers(term.handler))
	require.NoError(term, err)
	err = shell.Run(term.Context(), file)
	for _, line := range shown {
		if !strings.Contains(output.String(), line) {
			err = errors.Join(err, fmt.Errorf("it does not print %q", line))
		}
	}
	if err != nil {
		return fmt.Errorf("%w, after:\n%s", err, &output)
	}
	return nil
}

// handler has the test's own build stand in for those of go and ./task.
func (term terminal) handler(execute interp.ExecHandlerFunc) interp.ExecHandlerFunc {
	built := regexp.MustCompile(`^go run \./cmd/sprocket |^\./task (demo|backfill)\b`)
	return func(ctx context.Context, args []string) error {
		switch line := strings.Join(args, " "); {
		case built.MatchString(line):
			args = strings.Fields(built.ReplaceAllString(line, "sprocket $1"))
		case line == "go install ./cmd/sprocket":
			return nil
		case args[0] == "./task":
			if tasks, _ := os.ReadFile(checkout + "/Taskfile.yml"); !strings.Contains(string(tasks), "\n  "+args[1]+":") {
				return fmt.Errorf("the Taskfile has no task %s", args[1])
			}
			return nil
		case args[0] == "curl":
			return term.curl(ctx, execute, args)
		case args[0] != "sprocket":
			return fmt.Errorf("an example may not run %s", args[0])
		}
		cmd, err := resolve(args[1:], true)
		switch {
		case err != nil:
			return err
		case cmd.Name() == "up", cmd.Name() == "serve":
			term.start(ctx, cmd.Name(), args[1:])
			return nil
		case cmd.Flag("listen") != nil:
			return fmt.Errorf("an example may not run %s, which takes a usual port", cmd.Name())
		}
		return execute(ctx, args)
	}
}

// start leaves a server running on free ports, as if in another terminal.
func (term terminal) start(ctx context.Context, name string, args []string) {
	if name == "up" {
		args = append(args, "--console", "127.0.0.1:0")
	}
	cmd := exec.CommandContext(term.Context(), "sprocket", args...)
	cmd.Dir, cmd.Env = term.dir, append(os.Environ(), "SPROCKET_HOME="+interp.HandlerCtx(ctx).Env.Get("SPROCKET_HOME").String())
	server := publisher{installation{T: term.T}, http.DefaultClient}.listen(cmd)
	term.servers["http://127.0.0.1:8080"] = server.url
	logged, err := os.ReadFile(cmd.Stderr.(*os.File).Name())
	require.NoError(term, err)
	if console := regexp.MustCompile(`console is at (http://[\d.:]+)`).FindSubmatch(logged); console != nil {
		term.servers["http://"+config.UsualConsole] = string(console[1])
	}
}

var curl = install.Program("curl", "curl")

func (term terminal) curl(ctx context.Context, execute interp.ExecHandlerFunc, args []string) error {
	for usual, own := range term.servers {
		if i := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, usual+"/") }); i >= 0 {
			return execute(ctx, slices.Concat([]string{curl(term), "--fail", own + args[i][len(usual):]}, args[1:i], args[i+1:]))
		}
	}
	return fmt.Errorf("%s calls no server that the example has started", args)
}
