// Package printer prints rows for people and for programs.
package printer

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"example.com/sprocket/formats/sheet"
)

// Format is a way to print rows. It can be the value of a flag.
type Format string

// The formats.
const (
	Table Format = "table"
	CSV   Format = "csv"
	JSON  Format = "json"
)

func (f Format) String() string { return string(f) }

// Type lists the formats, for a flag's usage.
func (Format) Type() string { return "table|csv|json" }

// Set chooses a format by name.
func (f *Format) Set(name string) error {
	if format := Format(name); format != Table && format != CSV && format != JSON {
		return fmt.Errorf("choose from %s", f.Type())
	}
	*f = Format(name)
	return nil
}

// Column describes the cells under one name.
type Column struct {
	Name string
	// Literal says that a cell is JSON already: a number, a boolean or a structure.
	Literal bool
	// Layout is a spreadsheet's format for a column of numbers, or [DateLayout].
	Layout string
}

// Cell is a value as text, so that no digit is lost. Nil is NULL.
type Cell = *string

// Row makes cells of text.
func Row(texts ...string) []Cell {
	row := make([]Cell, len(texts))
	for i := range texts {
		row[i] = &texts[i]
	}
	return row
}

// Printer prints the rows of one result.
type Printer interface {
	Print(row []Cell) error
	// Close ends the result.
	Close() error
}

// New starts a result. CSV and JSON stream; a table is held until it is closed.
func New(out io.Writer, format Format, columns []Column) Printer {
	switch format {
	case CSV:
		p := &csvPrinter{w: sheet.NewWriter(out)}
		for _, column := range columns {
			p.texts = append(p.texts, column.Name)
		}
		_ = p.w.Write(p.texts...) // every later call returns its error
		return p
	case JSON:
		p := &jsonPrinter{w: bufio.NewWriter(out), columns: columns}
		for _, column := range columns {
			p.names = append(p.names, quote(column.Name))
		}
		return p
	default:
		return newTablePrinter(out, columns)
	}
}

type csvPrinter struct {
	w     *sheet.Writer
	texts []string
}

func (p *csvPrinter) Print(row []Cell) error {
	for i, cell := range row {
		if p.texts[i] = ""; cell != nil {
			p.texts[i] = *cell
		}
	}
	return p.w.Write(p.texts...)
}

func (p *csvPrinter) Close() error { return p.w.Flush() }

type jsonPrinter struct {
	w       *bufio.Writer
	columns []Column
	names   [][]byte
	started bool
}

func (p *jsonPrinter) Print(row []Cell) error {
	line := append(p.w.AvailableBuffer(), ",\n{"...)
	if !p.started {
		line[0], p.started = '[', true
	}
	for i, cell := range row {
		if i > 0 {
			line = append(line, ',')
		}
		line = append(append(line, p.names[i]...), ':')
		switch {
		case cell == nil:
			line = append(line, "null"...)
		case p.columns[i].Literal && json.Valid([]byte(*cell)): // which nan and inf are not
			line = append(line, *cell...)
		default:
			line = append(line, quote(*cell)...)
		}
	}
	_, err := p.w.Write(append(line, '}'))
	return err
}

func (p *jsonPrinter) Close() error {
	if p.started {
		fmt.Fprint(p.w, "\n]\n")
	} else {
		fmt.Fprint(p.w, "[]\n")
	}
	return p.w.Flush()
}

func quote(s string) []byte {
	quoted, _ := json.Marshal(s) // cannot fail for a string
	return quoted
}

// MaxTableRows bounds what a table holds in memory.
const MaxTableRows = 100_000

type tablePrinter struct {
	out   io.Writer
	table table.Writer
}

func newTablePrinter(out io.Writer, columns []Column) *tablePrinter {
	p := &tablePrinter{out: out, table: table.NewWriter()}
	p.table.SetStyle(table.StyleLight)
	p.table.Style().Format.Header = text.FormatDefault
	var header table.Row
	var configs []table.ColumnConfig
	for i, column := range columns {
		if header = append(header, visible(column.Name)); column.Literal {
			configs = append(configs, table.ColumnConfig{Number: i + 1, Align: text.AlignRight, AlignHeader: text.AlignRight})
		}
	}
	p.table.AppendHeader(header)
	p.table.SetColumnConfigs(configs)
	return p
}

func (p *tablePrinter) Print(row []Cell) error {
	if p.table.Length() == MaxTableRows {
		return fmt.Errorf("more than %d rows do not fit in a table: use --format csv or json", MaxTableRows)
	}
	cells := make(table.Row, len(row))
	for i, cell := range row {
		if cells[i] = "NULL"; cell != nil {
			cells[i] = visible(*cell)
		}
	}
	p.table.AppendRow(cells)
	return nil
}

func (p *tablePrinter) Close() error {
	_, err := fmt.Fprintln(p.out, p.table.Render())
	return err
}

// OneLine keeps others' text from passing for lines of a message, or for a terminal's commands.
func OneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}

// Brief is [OneLine] in at most so many characters.
func Brief(text string, longest int) string {
	line := []rune(OneLine(text))
	if len(line) > longest {
		line = append(line[:longest-1], '…')
	}
	return string(line)
}

// visible spells out what a terminal would otherwise obey.
func visible(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return unicode.IsControl(r) && r != '\n' }) {
		return s
	}
	return strconv.Quote(s)
}
