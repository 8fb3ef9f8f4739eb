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
