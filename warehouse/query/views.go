package query

import (
	"cmp"
	"context"
	"database/sql"
	_ "embed"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/parquet-go/parquet-go"

	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/store"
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

// createViews defines the tables that users see, over a generation's files. A
// table that the node has only part of refuses to be read.
func createViews(ctx context.Context, db *sql.DB, n *node.Node, g generation.Generation, options Options) error {
	files, lacks, err := tablesOf(ctx, n, g, options)
	if err != nil {
		return err
	}
	// The date in a file's path lets DuckDB skip it unopened. But DuckDB takes
	// every name=value in a path for a column, those of the home's own too.
	byPath := !strings.Contains(string(n.Local), "=")
	// DuckDB works a view's table functions out when it is made, and looks at every
	// file then. So those take macros, which get their real values only afterwards.
	var before, after strings.Builder
	define := func(macro, early, late string) {
		fmt.Fprintf(&before, "CREATE MACRO %s() AS %s;\n", macro, early)
		fmt.Fprintf(&after, "CREATE OR REPLACE MACRO %s() AS %s;\n", macro, late)
	}
	sources := map[table.Name]string{}
	views, err := template.New("views").Funcs(template.FuncMap{
		"files": func(name table.Name) string {
			switch own := files[name]; {
			case sources[name] != "":
			case lacks[name] != nil:
				define("lacks_"+string(name), "0", fmt.Sprintf("error(%s)::BIGINT", Literal(lacks[name].Error())))
				sources[name] = fmt.Sprintf("(SELECT t.* FROM %s t, range(lacks_%s()))", noRows(name), name)
			case len(own) == 0:
				sources[name] = noRows(name)
			default:
				define("files."+string(name), pathsOf(n.Local, own[:1]), pathsOf(n.Local, own))
				sources[name] = readParquet(fmt.Sprintf("files.%s()", name), byPath)
			}
			return sources[name]
		},
	}).Parse(templateOf(options.Views))
	if err != nil {
		return err
	}
	var script strings.Builder
	if err := views.Execute(&script, nil); err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, "BEGIN; CREATE SCHEMA files;\n"+before.String()+script.String()+after.String()+"COMMIT")
	return err
}

var tableView = regexp.MustCompile(`(?s)CREATE VIEW (\w+) AS.*?;\n`)

// templateOf returns that of some tables' views, or of all, with the schemas that they build on.
func templateOf(views []string) string {
	if len(views) == 0 {
		return viewsTemplate
	}
	return tableView.ReplaceAllStringFunc(viewsTemplate, func(statement string) string {
		if slices.Contains(views, tableView.FindStringSubmatch(statement)[1]) {
			return statement
		}
		return ""
	})
}

// tablesOf returns each table's files, and the shards with more of them that the node does not hold.
func tablesOf(ctx context.Context, n *node.Node, g generation.Generation, options Options) (map[table.Name][]table.File, map[table.Name]node.LacksError, error) {
	files, lacks := map[table.Name][]table.File{}, map[table.Name]node.LacksError{}
	for _, shard := range slices.Sorted(maps.Keys(g.Manifests)) {
		if options.Shards != nil && shard != generation.Names && !options.Shards(shard) {
			continue
		}
		manifest, err := generation.ReadManifest(ctx, n.Local, g.Manifests[shard])
		if err != nil {
			return nil, nil, err
		}
		if network := options.Network; network != 0 && shard.HoldsNetworks() {
			manifest.Partitions = slices.DeleteFunc(manifest.Partitions, func(p generation.Partition) bool { return !slices.Contains(p.Networks, network) })
		}
		if party := options.Party; party != 0 {
			manifest.Partitions = slices.DeleteFunc(manifest.Partitions, func(p generation.Partition) bool { return p.Parties != nil && !slices.Contains(p.Parties, party) })
		}
		held := n.Holds(shard)
		for _, file := range manifest.Files() {
			if held || file.Table == table.Ledger {
				files[file.Table] = append(files[file.Table], file)
			} else if !slices.Contains(lacks[file.Table], shard) {
				lacks[file.Table] = append(lacks[file.Table], shard)
			}
		}
	}
	return files, lacks, nil
}

// scan returns SQL for the rows of a table's files.
func scan(folder store.Folder, name table.Name, files []table.File) string {
	if len(files) == 0 {
		return noRows(name)
	}
	return readParquet(pathsOf(folder, files), false)
}

func readParquet(paths string, byPath bool) string {
	return fmt.Sprintf("read_parquet(%s, hive_partitioning = %t)", paths, byPath)
}

// pathsOf returns SQL for a list of files. Their keys, which have no spaces or
// wildcards, go as one text: that is far quicker to parse and to store.
func pathsOf(folder store.Folder, files []table.File) string {
	return fmt.Sprintf("list_transform(string_split(%s, ' '), lambda file_key: %s || file_key)",
		Literal(strings.Join(table.Keys(files), " ")), Literal(globEscaper.Replace(folder.Path(""))+"/"))
}

var globEscaper = strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]")

// Literal returns a text as SQL.
func Literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// noRows returns SQL for an empty table with the columns that its files would have.
func noRows(name table.Name) string {
	var columns []string
	for _, field := range name.Schema().Fields() {
		columns = append(columns, fmt.Sprintf(`NULL::%s AS "%s"`, sqlType(field.Type()), field.Name()))
	}
	return "(SELECT " + strings.Join(columns, ", ") + " LIMIT 0)"
}

func sqlType(t parquet.Type) string {
	return cmp.Or(map[string]string{
		"BOOLEAN": "BOOLEAN", "INT(32,true)": "INTEGER", "INT(64,true)": "BIGINT", "INT(64,false)": "UBIGINT",
		"DECIMAL(18,6)": "DECIMAL(18,6)", "STRING": "VARCHAR", "UUID": "UUID", "DATE": "DATE",
	}[t.String()], "TIMESTAMPTZ")
}
