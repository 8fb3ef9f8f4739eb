package report

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"example.com/sprocket/formats/printer"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/warehouse/catalog"
	"example.com/sprocket/warehouse/query"
)

// Report is the answer to a request. It is for one goroutine.
type Report struct {
	Request Request
	Network catalog.Network
	// Columns are the dimensions, each id with its name after it, and then the measures.
	Columns   []Column
	Freshness Freshness
	// Tables are those that it was read from.
	Tables []table.Name

	result   *query.Result
	hasTotal bool
}

// Column describes the cells under one name.
type Column struct {
	Name string `json:"name"`
	Kind Kind   `json:"kind"`
}

// Kind says how a column's cells are spelled.
type Kind string

// The kinds. The last three have six decimals.
const (
	Text  Kind = "text"
	ID    Kind = "id"
	Date  Kind = "date" // 2026-06-01
	Time  Kind = "time" // RFC 3339, on the network's clock
	Count Kind = "count"
	Money Kind = "money"
	Rate  Kind = "rate" // 0.25 is 25%
	Ratio Kind = "ratio"
)

// IsMeasure reports whether the kind is that of a measure.
func (k Kind) IsMeasure() bool { return k == Count || k == Money || k == Rate || k == Ratio }

// IsNumber reports whether cells of the kind are numbers.
func (k Kind) IsNumber() bool { return k == ID || k.IsMeasure() }

// Row is a cell for each column. One is nil where the network may not see a
// value, or where a ratio has nothing to divide by.
type Row struct {
	Cells []printer.Cell
	// Total marks the last row of a request with totals, which has no dimensions.
	Total bool
}

func (q question) columns() (columns []Column) {
	for _, d := range q.by {
		if columns = append(columns, d.column); d.column.Kind == ID {
			columns = append(columns, Column{string(d.name), Text})
		}
	}
	for _, m := range q.measures {
		columns = append(columns, Column{string(m.name), m.kind})
	}
	return columns
}

// Len returns the number of rows, that of totals included.
func (r *Report) Len() int64 { return r.result.Rows }

// Each streams the rows in order. It reuses the cells.
func (r *Report) Each(ctx context.Context, visit func(Row) error) error {
	// The driver's cost is for each cell, so all measures come in one.
	var asText, measured []string
	for _, column := range r.Columns {
		switch {
		case column.Kind == Money: // DuckDB spells 64 bits several times faster than 128
			measured = append(measured, fmt.Sprintf("coalesce(try_cast(%s AS DECIMAL(18, 6))::VARCHAR, %[1]s::VARCHAR)", column.Name))
		case column.Kind.IsMeasure():
			measured = append(measured, column.Name)
		case column.Kind == Time:
			asText = append(asText, fmt.Sprintf("epoch_us(%s)::VARCHAR", column.Name))
		default:
			asText = append(asText, column.Name+"::VARCHAR")
		}
	}
	dimensions, left := len(asText), r.Len()
	asText = append(asText, "concat("+strings.Join(measured, ", ' ', ")+")")
	cells, figures := make([]printer.Cell, len(r.Columns)), make([]string, len(measured))
	return r.result.Each(ctx, asText, func(row []printer.Cell) error {
		for i, cell := range row[:dimensions] {
			if cells[i] = cell; cell != nil && r.Columns[i].Kind == Time {
				micros, _ := strconv.ParseInt(*cell, 10, 64) // DuckDB's own digits
				*cell = time.UnixMicro(micros).In(r.Network.Zone).Format(time.RFC3339)
			}
		}
		rest := *row[dimensions]
		for i := range figures {
			figures[i], rest, _ = strings.Cut(rest, " ")
			if cells[dimensions+i] = nil; figures[i] != "" {
				cells[dimensions+i] = &figures[i]
			}
		}
		left--
		return visit(Row{Cells: cells, Total: r.hasTotal && left == 0})
	})
}

// Rows returns all rows at once, for a report that is known to be small.
func (r *Report) Rows(ctx context.Context) (rows []Row, _ error) {
	err := r.Each(ctx, func(row Row) error {
		kept := Row{make([]printer.Cell, len(row.Cells)), row.Total}
		for i, cell := range row.Cells {
			if cell != nil {
				kept.Cells[i] = new(*cell)
			}
		}
		rows = append(rows, kept)
		return nil
	})
	return rows, err
}

// Digest identifies the columns and rows.
func (r *Report) Digest(ctx context.Context) (string, error) { return r.result.Digest(ctx) }

// Plan returns how DuckDB answers the report's last and main query.
func (r *Report) Plan(ctx context.Context) (string, error) { return r.result.Plan(ctx) }

// Close frees the rows.
func (r *Report) Close() error {
	if r.result == nil {
		return nil
	}
	return r.result.Close()
}
