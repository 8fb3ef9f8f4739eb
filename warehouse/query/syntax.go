package query

import (
	"context"
	"encoding/json"
	"strings"
)

// syntax is a part of a query, as DuckDB's json_serialize_sql has it. What it lacks reads as empty.
type syntax map[string]any

func (s *Session) parse(ctx context.Context, query string) (parsed syntax, _ error) {
	var text string
	err := s.conn.QueryRowContext(ctx, "SELECT json_serialize_sql(?::VARCHAR, skip_null := true, skip_empty := true)::VARCHAR", query).Scan(&text)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	err = decoder.Decode(&parsed)
	return parsed, err
}

// spell returns an expression as SQL.
func (s *Session) spell(ctx context.Context, expression syntax) (sql string, _ error) {
	query := syntax{"type": "SELECT_NODE", "select_list": []syntax{expression}, "from_table": syntax{"type": "EMPTY"},
		"cte_map": syntax{}, "aggregate_handling": "STANDARD_HANDLING"}
	text, err := json.Marshal(syntax{"statements": []syntax{{"node": query}}})
	if err == nil {
		err = s.conn.QueryRowContext(ctx, "SELECT json_deserialize_sql(?::VARCHAR::JSON)", string(text)).Scan(&sql)
	}
	return strings.TrimPrefix(sql, "SELECT "), err
}

func (s syntax) text(field string) string {
	text, _ := s[field].(string)
	return text
}

func (s syntax) child(field string) syntax {
	child, _ := s[field].(map[string]any)
	return child
}

func (s syntax) children(field string) (children []syntax) {
	for _, child := range itemsOf[map[string]any](s[field]) {
		children = append(children, child)
	}
	return children
}

func (s syntax) path() []string { return itemsOf[string](s.child("qualified_name")["path"]) }

func (s syntax) qualified() bool { return len(s.path()) != 1 }

// name returns that of a table or function, with any schema.
func (s syntax) name() string { return strings.ToLower(strings.Join(s.path(), ".")) }

func itemsOf[T any](list any) (items []T) {
	values, _ := list.([]any)
	for _, value := range values {
		if item, ok := value.(T); ok {
			items = append(items, item)
		}
	}
	return items
}

// walk visits every part, and then those within it unless told not to.
func (s syntax) walk(visit func(syntax) (descend bool)) {
	var within func(any)
	within = func(value any) {
		switch value := value.(type) {
		case map[string]any:
			syntax(value).walk(visit)
		case []any:
			for _, item := range value {
				within(item)
			}
		}
	}
	if visit(s) {
		for _, value := range s {
			within(value)
		}
	}
}

func (s syntax) clone() syntax { return cloned(map[string]any(s)).(map[string]any) }

func cloned(value any) any {
	switch value := value.(type) {
	case map[string]any:
		fields := make(map[string]any, len(value))
		for name, field := range value {
			fields[name] = cloned(field)
		}
		return fields
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = cloned(item)
		}
		return items
	}
	return value
}
