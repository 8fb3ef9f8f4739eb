package query

import (
	"context"
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"text/template"

	"example.com/sprocket/formats/table"
	"example.com/sprocket/warehouse/generation"
	"example.com/sprocket/warehouse/node"
)

var (
	//go:embed views.sql
	countedViews string
	//go:embed forecast.sql
	forecastViews string

	viewsTemplate = countedViews + forecastViews
)

// view is a table that users see, or one that those build on.
type view struct {
	name string
	// sql creates it, once each table's name between backquotes is replaced by its rows.
	sql    string
	tables []table.Name
}

var (
	viewStatement = regexp.MustCompile(`(?s)CREATE VIEW ([\w.]+) AS.*?;\n`)
	schemaCreated = regexp.MustCompile(`CREATE SCHEMA \w+;`)
)

// allViews returns them with each after those that it builds on.
var allViews = sync.OnceValue(func() (views []view) {
	var script strings.Builder
	marked := template.FuncMap{"files": func(name string) string { return "`" + name + "`" }}
	if err := template.Must(template.New("views").Funcs(marked).Parse(viewsTemplate)).Execute(&script, nil); err != nil {
		panic(err)
	}
	for _, match := range viewStatement.FindAllStringSubmatch(script.String(), -1) {
		v := view{name: match[1], sql: match[0]}
		for i, piece := range strings.Split(v.sql, "`") {
			if i%2 == 1 {
				v.tables = append(v.tables, table.Name(piece))
			}
		}
		views = append(views, v)
	}
	return views
})

func viewNamed(name string) (view, bool) {
	for _, v := range allViews() {
		if v.name == name {
			return v, true
		}
	}
	return view{}, false
}

// dated reports whether a view has files for each date.
func (v view) dated() bool { return slices.ContainsFunc(v.tables, isDated) }

// viewsFor returns some views with those that they build on, which all have a schema. Nil is every view.
func viewsFor(names []string) (views []view) {
	for _, v := range slices.Backward(allViews()) {
		usesIt := func(user view) bool { return strings.Contains(v.name, ".") && strings.Contains(user.sql, v.name) }
		if names == nil || slices.Contains(names, v.name) || slices.ContainsFunc(views, usesIt) {
			views = append(views, v)
		}
	}
	slices.Reverse(views)
	return views
}

// defineViews returns SQL that creates the tables that users see, over a generation's
// files. A table that the node has only part of refuses to be read.
//
// DuckDB works a view's table functions out whenever it binds it, and looks at every
// file then. So those take macros, which the first script gives one file each. That
// is enough to check a query. The second gives them their real values.
func defineViews(ctx context.Context, n *node.Node, g generation.Generation, selected selection) (create, fill string, _ error) {
	views := viewsFor(selected.views)
	if len(views) == 0 {
		return "", "", nil
	}
	var tables []table.Name
	for _, v := range views {
		tables = append(tables, v.tables...)
	}
	tables = slices.Compact(slices.Sorted(slices.Values(tables)))
	files, lacks, err := selected.filesOf(ctx, n, g, tables)
	if err != nil {
		return "", "", err
	}
	// The date in a file's path lets DuckDB skip it unopened. But DuckDB takes
	// every name=value in a path for a column, those of the home's own too.
	byPath := !strings.Contains(string(n.Local), "=")
	var before strings.Builder
	var after []string // megabytes, to be copied once
	before.WriteString("CREATE SCHEMA files;" + strings.Join(schemaCreated.FindAllString(viewsTemplate, -1), ""))
	define := func(macro, early, late string) {
		fmt.Fprintf(&before, "CREATE MACRO %s() AS %s;\n", macro, early)
		if late != early {
			after = append(after, "CREATE OR REPLACE MACRO ", macro, "() AS ", late, ";\n")
		}
	}
	var sources []string
	for _, name := range tables {
		var source string
		switch own := files[name]; {
		case lacks[name] != nil:
			define("lacks_"+string(name), "0", fmt.Sprintf("error(%s)::BIGINT", Literal(lacks[name].Error())))
			source = fmt.Sprintf("(SELECT t.* FROM %s t, range(lacks_%s()))", noRows(name), name)
		case len(own) == 0:
			source = noRows(name)
		default:
			define("files."+string(name), pathsOf(n.Local, own[:1]), pathsOf(n.Local, own))
			source = readParquet(fmt.Sprintf("files.%s()", name), byPath)
		}
		sources = append(sources, "`"+string(name)+"`", source)
	}
	replacer := strings.NewReplacer(sources...)
	for _, v := range views {
		before.WriteString(replacer.Replace(v.sql))
	}
	return before.String(), strings.Join(after, ""), nil
}
