package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"example.com/sprocket/formats/printer"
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

// formatFlag gives a command that prints rows its --format.
func formatFlag(cmd *cobra.Command) *printer.Format {
	format := printer.Table
	cmd.Flags().Var(&format, "format", "how to print rows")
	return &format
}

// timeOrNow reads the value of --at.
func timeOrNow(at string) (time.Time, error) {
	if at == "" {
		return time.Now(), nil
	}
	when, err := sheet.CellOf(at).Time()
	if err != nil {
		return when, fmt.Errorf("--at: %w", err)
	}
	return when, nil
}

// optionalCell adds a flag that is read as a cell of a catalog file would be.
func optionalCell[T any](cmd *cobra.Command, into *T, parse func(sheet.Cell) (T, error), name, usage string) {
	cmd.Flags().Func(name, usage, func(text string) (err error) {
		*into, err = parse(sheet.CellOf(text))
		return err
	})
}

func requiredCell[T any](cmd *cobra.Command, into *T, parse func(sheet.Cell) (T, error), name, usage string) {
	optionalCell(cmd, into, parse, name, usage)
	_ = cmd.MarkFlagRequired(name)
}
