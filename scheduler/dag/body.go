package dag

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
)

// These checks are for what would run without an error and do the wrong thing.

// sqlTokens matches what is quoted, comments, and placeholders outside of both.
var sqlTokens = regexp.MustCompile(`(?s)'[^']*'|"[^"]*"|\$\$.*?\$\$|/\*.*?\*/|--[^\n]*|\{(?:date|start)\}`)

func (r *reader) checkQuery(node ast.Node, query string) {
	for _, token := range sqlTokens.FindAllString(query, -1) {
		inLine := func(line string) bool { return strings.Contains(line, strings.TrimSpace(token)) }
		switch {
		case token[0] == '{': // 2026-06-01 is a subtraction
			r.faultf(node, "in a query, write '%s' in single quotes", token)
		case token[0] == '-' && !slices.ContainsFunc(r.lines, inLine):
			r.faultf(node, "YAML joins these lines, so the -- comment hides the rest of the query: start it with sql: |")
		}
	}
}

// unexpanded matches what a shell or another scheduler would expand in a path.
var unexpanded = regexp.MustCompile(`^~/|\*|\$\w+|\$\([^)]*\)|\$?\{+[^}]*\}+`)

func (r *reader) checkPath(node ast.Node, path string) {
	for _, text := range unexpanded.FindAllString(path, -1) {
		if text != "{date}" && text != "{start}" {
			r.faultf(node, "%s is not expanded in a path: only {date} and {start} are", text)
		}
	}
}

func (r *reader) checkOutputs(d *DAG) {
	writers := map[string]string{}
	for _, task := range d.Tasks {
		if task.Output == "" {
			continue
		}
		path := filepath.Clean(task.Output)
		if other, taken := writers[path]; taken {
			r.faults = append(r.faults, task.Place.Errorf("%s and %s both write %s", other, task.Name, task.Output))
		}
		writers[path] = task.Name
	}
}
