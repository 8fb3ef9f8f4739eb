package query

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/parquet-go/parquet-go"

	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/store"
)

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

// pathsOf returns SQL for a list of files. What differs in their keys, which have no
// spaces or wildcards, goes as one text: that is far quicker to parse and to store.
func pathsOf(folder store.Folder, files []table.File) string {
	middles := table.Keys(files)
	start := trimShared(middles, strings.CutPrefix, func(start string) string { return start[:len(start)-1] })
	end := trimShared(middles, strings.CutSuffix, func(end string) string { return end[1:] })
	return fmt.Sprintf("list_transform(string_split(%s, ' '), lambda middle: %s || middle || %s)",
		Literal(strings.Join(middles, " ")), Literal(globEscaper.Replace(folder.Path(""))+"/"+start), Literal(end))
}

// trimShared cuts from one side of some texts the most that they all have there, and returns it.
func trimShared(texts []string, cut func(text, part string) (string, bool), shorten func(part string) string) string {
	shared := texts[0]
	for _, text := range texts {
		for _, has := cut(text, shared); !has; _, has = cut(text, shared) {
			shared = shorten(shared)
		}
	}
	for i, text := range texts {
		texts[i], _ = cut(text, shared)
	}
	return shared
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
