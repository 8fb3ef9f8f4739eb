package traffic

import (
	"errors"
	"fmt"
	"io"

	"example.com/sprocket/formats/sheet"
)

const (
	startColumn = iota + 1
	endColumn
	factorColumn
	noteColumn
)

// mostFactor keeps a count that was typed for a factor from passing for one.
const mostFactor = 1000

// ReadAdjustments reads a file of series, start, end, factor and note. An end
// that is a date includes that day, and without one an adjustment lasts its start's day.
func ReadAdjustments(source io.Reader, name string) (all Adjustments, _ error) {
	reader, err := sheet.NewReader(source, name, []sheet.Column{
		{Name: "series"}, {Name: "start", Required: true}, {Name: "end"}, {Name: "factor", Required: true}, {Name: "note"},
	})
	if err != nil {
		return nil, err
	}
	for row, err := range reader.Rows() {
		if err != nil {
			return nil, err
		}
		a, err := readAdjustment(row)
		if err != nil {
			return nil, err
		}
		all = append(all, a)
	}
	return all, nil
}

func readAdjustment(row *sheet.Row) (a Adjustment, err error) {
	a.Series, a.Note = row.Cell(seriesColumn).Text(), row.Cell(noteColumn).Text()
	start, err := wallMoment(row, startColumn)
	if err != nil {
		return a, err
	}
	end := sheet.Moment{Clock: start.Clock.Truncate(Day)}
	if !row.Cell(endColumn).Empty() {
		if end, err = wallMoment(row, endColumn); err != nil {
			return a, err
		}
	}
	// Two midnights are dates to which a spreadsheet has added a time.
	if a.Start, a.End = start.Clock, end.Clock; !end.HasTime || isMidnight(a.Start) && isMidnight(a.End) {
		a.End = a.End.Add(Day)
	}
	if !a.End.After(a.Start) {
		return a, row.Problem(endColumn, errors.New("it is not after the start"))
	}
	if a.Factor, err = row.Cell(factorColumn).Amount(); err == nil && a.Factor > mostFactor {
		err = fmt.Errorf("it is over %d: give a multiple of the usual traffic, such as 1.5", mostFactor)
	}
	if err != nil {
		return a, row.Problem(factorColumn, err)
	}
	return a, nil
}

func wallMoment(row *sheet.Row, column int) (sheet.Moment, error) {
	m, err := row.Cell(column).Moment()
	if err == nil && m.HasOffset {
		err = errors.New("leave out the offset: the time is on the series' own clock")
	}
	if err != nil {
		return m, row.Problem(column, err)
	}
	return m, nil
}
