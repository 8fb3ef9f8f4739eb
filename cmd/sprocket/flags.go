package main

import (
	"time"

	"example.com/sprocket/formats/sheet"
)

// dateFlag is a date on the command line, as midnight UTC. It is zero until set.
type dateFlag struct{ time.Time }

func (d *dateFlag) Set(text string) (err error) {
	d.Time, err = sheet.CellOf(text).Date()
	return err
}

func (d *dateFlag) String() string {
	if d.IsZero() {
		return ""
	}
	return d.Format(time.DateOnly)
}

func (*dateFlag) Type() string { return "DATE" }
