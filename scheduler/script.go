package scheduler

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/sprocket/scheduler/dag"
	"example.com/sprocket/scheduler/internal/shell"
)

// Query is the work of a sql or report task.
type Query struct {
	Text     string // the task's body
	Interval Interval
	Zone     *time.Location // the DAG's
	// Output is the path of the file to be replaced, whole or not at all.
	Output string
	Log    io.Writer
}

// script is the job of a task that its DAG file spells out.
type script struct {
	engine *Engine
	task   *dag.Task
}

// Plan leaves the task's own text out of its fingerprint, so that a new version
// redoes no history. The part's input is the variables for the task's needs.
func (s script) Plan(_ context.Context, step Step, upstream Upstream) ([]Part, error) {
	var (
		variables []string
		digests   []PartResult
	)
	needs := slices.SortedFunc(slices.Values(s.task.Needs), func(a, b dag.Need) int { return cmp.Compare(a.On.String(), b.On.String()) })
	for _, need := range needs {
		var values []string
		for _, result := range upstream[need.Name] {
			digests = append(digests, PartResult{Output: Output{Digest: result.Digest}})
			for _, part := range result.Parts {
				if part.Value != "" {
					values = append(values, part.Value)
				}
			}
		}
		variables = append(variables, need.Variable()+"="+strings.Join(values, "\n"))
	}
	input, err := json.Marshal(variables)
	return []Part{{Input: input, Fingerprint: newResult(step, digests, nil).Digest}}, err
}

// maxVariable is Linux's limit on one entry of an environment.
const maxVariable = 128 << 10

func (s script) Run(ctx context.Context, attempt Attempt) (Output, error) {
	t, interval := s.task, attempt.Step.Interval
	switch t.Kind {
	case dag.WaitFor:
		return Output{Value: pathOf(t.DAG, t.Body, interval)}, arrived(t, interval)
	case dag.SQL, dag.Report:
		query := Query{fill(t.DAG, t.Body, interval), interval, t.DAG.Zone, pathOf(t.DAG, t.Output, interval), attempt.Log}
		export := s.engine.config.Export
		if t.Kind == dag.Report {
			export = s.engine.config.Report
		}
		digest, err := export(ctx, query)
		return Output{Value: query.Output, Digest: digest}, err
	}
	var variables []string
	if err := json.Unmarshal(attempt.Part.Input, &variables); err != nil {
		return Output{}, err
	}
	for _, variable := range variables {
		if name, _, _ := strings.Cut(variable, "="); len(variable) >= maxVariable {
			return Output{}, fmt.Errorf("%s would be over 128 KiB, too long for a variable: have that task end on a shorter line, and rerun it", name)
		}
	}
	value, err := s.engine.command(ctx, t.DAG, t.Body, attempt, variables...)
	// What a command did cannot be seen, so each run of it is news.
	return Output{Value: value, Digest: attempt.ID}, err
}

// fill puts an interval in the places that a text has for it.
func fill(d *dag.DAG, text string, interval Interval) string {
	if !strings.Contains(text, "{") {
		return text
	}
	return strings.NewReplacer(
		"${date}", "${date}", "${start}", "${start}", // the shell's
		"{date}", interval.Start.In(d.Zone).Format(time.DateOnly),
		"{start}", interval.Start.UTC().Format("20060102T1504Z"),
	).Replace(text)
}

func pathOf(d *dag.DAG, path string, interval Interval) string {
	if path = fill(d, path, interval); filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(d.File), path)
}

// arrived returns an error unless the file that a task waits for is there.
func arrived(t *dag.Task, interval Interval) error {
	path := pathOf(t.DAG, t.Body, interval)
	_, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s did not appear in %v", path, cmp.Or(t.Timeout, defaultPatience))
	}
	return err
}

// command runs a script of a DAG, and returns the last line that it printed.
func (e *Engine) command(ctx context.Context, d *dag.DAG, text string, attempt Attempt, variables ...string) (string, error) {
	interval := attempt.Step.Interval
	var stdout, stderr lastLine
	err := e.shell.Run(ctx, shell.Command{
		Script: fill(d, text, interval),
		Dir:    filepath.Dir(d.File),
		Env: slices.Concat(e.config.Env, variables, []string{
			"SPROCKET_DAG=" + d.Name,
			"SPROCKET_TASK=" + attempt.Step.Task,
			"SPROCKET_INTERVAL_START=" + interval.Start.In(d.Zone).Format(time.RFC3339),
			"SPROCKET_INTERVAL_END=" + interval.End.In(d.Zone).Format(time.RFC3339),
			"SPROCKET_RUN_REASON=" + string(attempt.RunReason),
		}),
		Stdout: io.MultiWriter(&stdout, attempt.Log),
		Stderr: io.MultiWriter(&stderr, attempt.Log),
	})
	if complaint := stderr.String(); err != nil && complaint != "" {
		err = fmt.Errorf("%w: %s", err, complaint)
	}
	return stdout.String(), err
}

// lastLine keeps the start of the last line that is not blank.
type lastLine struct{ whole, partial []byte }

func (l *lastLine) Write(text []byte) (int, error) {
	const limit = 4096
	for piece := range bytes.Lines(text) {
		l.partial = append(l.partial, piece[:min(len(piece), limit-len(l.partial))]...)
		if piece[len(piece)-1] != '\n' {
			continue
		}
		if len(bytes.TrimSpace(l.partial)) > 0 {
			l.whole, l.partial = l.partial, l.whole
		}
		l.partial = l.partial[:0]
	}
	return len(text), nil
}

func (l *lastLine) String() string {
	return printable(cmp.Or(string(bytes.TrimSpace(l.partial)), string(bytes.TrimSpace(l.whole))))
}

// printable makes a text fit for JSON and for the environment.
func printable(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "\uFFFD")
}
