package main

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"example.com/sprocket/formats/printer"
)

// printRows prints rows under a header of names. A # marks a column of numbers or
// booleans.
func printRows(out io.Writer, format printer.Format, header string, rows [][]printer.Cell) error {
	var columns []printer.Column
	for name := range strings.FieldsSeq(header) {
		name, literal := strings.CutPrefix(name, "#")
		columns = append(columns, printer.Column{Name: name, Literal: literal})
	}
	p := printer.New(out, format, columns)
	for _, row := range rows {
		for i := range row {
			if row[i] == nil && format == printer.Table {
				row[i] = new("") // easier on the eye than NULL
			}
		}
		if err := p.Print(row); err != nil {
			return err
		}
	}
	return p.Close()
}

// textCell, timeCell and secondsCell give NULL for a zero value.
func textCell[T ~string](text T) printer.Cell {
	if text == "" {
		return nil
	}
	return new(string(text))
}

func timeCell(t time.Time, zone *time.Location) printer.Cell {
	if t.IsZero() {
		return nil
	}
	return new(t.In(zone).Format(time.RFC3339))
}

func secondsCell(d time.Duration) printer.Cell {
	if d <= 0 {
		return nil
	}
	return new(strconv.FormatFloat(d.Seconds(), 'f', 3, 64))
}

// decimalCell gives NULL for a number that is not known.
func decimalCell(n float64, decimals int, known bool) printer.Cell {
	if !known {
		return nil
	}
	return new(strconv.FormatFloat(n, 'f', decimals, 64))
}

// cellsOf spells values as cells.
func cellsOf(values ...any) []printer.Cell {
	cells := make([]printer.Cell, len(values))
	for i, value := range values {
		cells[i] = textCell(fmt.Sprint(value))
	}
	return cells
}
