package dag

import (
	"bytes"
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/sprocket/scheduler/cron"
)

// Names go into paths, variables and keys, and a dot parts a DAG from its task.
var namePattern = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_-]{0,99}$`)

const nameRule = "up to 100 letters, digits, _ and -"

// Parse reads the YAML of a DAG, which takes its name from its file. It reports
// every fault by file and line. [Order] checks what tasks need.
func Parse(file string, text []byte) (*DAG, error) {
	r := reader{file: file, anchors: map[string]ast.Node{}}
	name := strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))
	d := &DAG{Name: name, Zone: time.UTC, Catchup: CatchupAll}
	if !namePattern.MatchString(name) {
		r.faultf(nil, "%q cannot name a DAG: use %s", name, nameRule)
	}
	if root := r.document(text); root != nil {
		r.dag(d, root)
	}
	if err := errors.Join(r.faults...); err != nil {
		return nil, err
	}
	return d, nil
}

// reader walks a syntax tree, which unlike a decoder keeps lines and can go on
// after a fault.
type reader struct {
	file    string
	anchors map[string]ast.Node
	faults  []error
}

func (r *reader) document(text []byte) ast.Node {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	var parsed *ast.File
	if err == nil {
		// The parser counts two lines for a comment that ends in CRLF.
		parsed, err = parser.ParseBytes(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), 0)
	}
	var syntax yaml.Error
	switch {
	case errors.As(err, &syntax):
		r.faults = append(r.faults, Place{r.file, syntax.GetToken().Position.Line}.Errorf("%s", syntax.GetMessage()))
	case err != nil:
		r.faultf(nil, "%w", err)
	case len(parsed.Docs) == 0 || parsed.Docs[0].Body == nil:
		r.faultf(nil, "the file is empty: a DAG has a schedule and tasks")
	case len(parsed.Docs) > 1 && parsed.Docs[1].Body != nil:
		r.faultf(parsed.Docs[1].Body, "a file holds one DAG")
	default:
		return parsed.Docs[0].Body
	}
	return nil
}

func (r *reader) dag(d *DAG, root ast.Node) {
	var schedule, tasks ast.Node
	for _, entry := range r.mapping(root) {
		switch key, value := entry.Key.GetToken().Value, entry.Value; key {
		case "schedule":
			schedule = value
		case "tasks":
			tasks = value
			for _, task := range r.mapping(value) {
				d.Tasks = append(d.Tasks, r.task(d, task))
			}
		case "timezone":
			if zone, ok := scalar(r, value, "a zone such as America/New_York", loadZone); ok {
				d.Zone = zone
			}
		case "start":
			d.Start, _ = scalar(r, value, "a date such as 2026-11-01", parseDate)
		case "catchup":
			d.Catchup, _ = scalar(r, value, "all or latest", parseCatchup)
		default:
			r.faultf(entry.Key, "unknown key %q: a DAG has schedule, timezone, start, catchup and tasks", key)
		}
	}
	if schedule == nil {
		r.faultf(root, "the DAG has no schedule")
	} else if spec, ok := scalar(r, schedule, `a schedule in quotes, such as "0 6 * * *"`, parseText); ok {
		var err error
		if d.Schedule, err = cron.Parse(spec, d.Zone); err != nil {
			r.faultf(schedule, "%w", err)
		}
	}
	if len(d.Tasks) == 0 {
		r.faultf(tasks, "the DAG has no tasks")
	}
}

func (r *reader) task(d *DAG, definition *ast.MappingValueNode) *Task {
	task := &Task{DAG: d, Name: definition.Key.GetToken().Value, Place: r.place(definition.Key)}
	if !namePattern.MatchString(task.Name) {
		r.faultf(definition.Key, "%q cannot name a task: use %s", task.Name, nameRule)
	}
	for _, entry := range r.mapping(definition.Value) {
		switch key, value := entry.Key.GetToken().Value, entry.Value; key {
		case "job":
			task.Job, _ = scalar(r, value, "the name of a job", parseText)
		case "needs":
			r.needs(task, value)
		case "retries":
			task.Retries, _ = scalar(r, value, "a number from 0 to 1000", parseRetries)
		case "timeout":
			task.Timeout, _ = scalar(r, value, "a duration such as 10m", parseTimeout)
		default:
			r.faultf(entry.Key, "unknown key %q: a task has job, needs, retries and timeout", key)
		}
	}
	if task.Job == "" {
		r.faultf(definition.Key, "task %s has no job", task.Name)
	}
	return task
}

func (r *reader) needs(task *Task, node ast.Node) {
	items := []ast.Node{node}
	switch list := r.resolve(node).(type) {
	case *ast.SequenceNode:
		items = list.Values
	case *ast.NullNode:
		return
	}
	for _, item := range items {
		name, ok := scalar(r, item, "the name of a task", parseText)
		if !ok {
			continue
		}
		need := Need{Name: name, On: ID{task.DAG.Name, name}, Place: r.place(item)}
		if other, name, ok := strings.Cut(name, "."); ok {
			need.On = ID{other, name}
		}
		if slices.ContainsFunc(task.Needs, func(other Need) bool { return other.On == need.On }) {
			r.faultf(item, "%s needs %s twice", task.Name, name)
		}
		task.Needs = append(task.Needs, need)
	}
}

func (r *reader) mapping(node ast.Node) []*ast.MappingValueNode {
	switch resolved := r.resolve(node).(type) {
	case *ast.MappingNode:
		return resolved.Values
	case *ast.NullNode:
	default:
		r.faultf(node, "expected keys and values")
	}
	return nil
}

// resolve sees through anchors and their aliases.
func (r *reader) resolve(node ast.Node) ast.Node {
	switch n := node.(type) {
	case *ast.AnchorNode:
		r.anchors[n.Name.GetToken().Value] = n.Value
		return n.Value
	case *ast.AliasNode:
		if anchored, ok := r.anchors[n.Value.GetToken().Value]; ok {
			return anchored
		}
	}
	return node
}

// scalar parses a single value, or reports what was wanted in its place.
func scalar[T any](r *reader, node ast.Node, want string, parse func(string) (T, bool)) (value T, ok bool) {
	switch resolved := r.resolve(node).(type) {
	case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
		text := resolved.GetToken().Value
		if value, ok = parse(text); !ok {
			r.faultf(node, "%q is not %s", text, want)
		}
	default:
		r.faultf(node, "expected %s", want)
	}
	return value, ok
}

func (r *reader) place(node ast.Node) Place {
	if node == nil {
		return Place{r.file, 1}
	}
	return Place{r.file, node.GetToken().Position.Line}
}

func (r *reader) faultf(node ast.Node, format string, args ...any) {
	r.faults = append(r.faults, r.place(node).Errorf(format, args...))
}

func parseText(text string) (string, bool) { return text, text != "" }

func loadZone(name string) (*time.Location, bool) {
	zone, err := time.LoadLocation(name)
	return zone, err == nil && zone != time.Local // which differs between machines
}

func parseDate(text string) (time.Time, bool) {
	date, err := time.Parse(time.DateOnly, text)
	return date, err == nil
}

func parseCatchup(text string) (Catchup, bool) {
	catchup := Catchup(text)
	return catchup, catchup == CatchupAll || catchup == CatchupLatest
}

func parseRetries(text string) (int, bool) {
	n, err := strconv.Atoi(text)
	return n, err == nil && n >= 0 && n <= 1000
}

func parseTimeout(text string) (time.Duration, bool) {
	timeout, err := time.ParseDuration(text)
	return timeout, err == nil && timeout > 0
}
