package catalog

import (
	"strconv"
	"strings"
)

// quoted returns a list of columns' names, some of which are reserved words.
func quoted(names ...string) string { return "`" + strings.Join(names, "`, `") + "`" }

// among returns the condition that a column holds one of the ids.
func among(column string, ids []int64) string {
	if len(ids) == 0 {
		return "FALSE"
	}
	list := []byte(column + " IN (")
	for _, id := range ids {
		list = append(strconv.AppendInt(list, id, 10), ',')
	}
	list[len(list)-1] = ')'
	return string(list)
}

// pointers returns the destinations that scan a row into values.
func pointers[T any](values []T) []any {
	dest := make([]any, len(values))
	for i := range values {
		dest[i] = &values[i]
	}
	return dest
}

func repeated(item string, n int) string { return strings.Repeat(item+", ", n-1) + item }
