package ui

import (
	"slices"
	"strings"
)

// Form is fields and a button. It carries the network, and the CSRF token if it
// posts. When the server refuses it, it shows what was sent and each field's problem.
type Form struct {
	Action string
	Post   bool
	// Inline lays it out as a bar of filters.
	Inline bool
	Fields []Field
	Submit string
	// Others are further buttons. One that posts sends the form's fields to its own URL.
	Others []Button
}

func (Form) block() {}

// Control is how a field is filled in.
type Control string

// The controls. The zero value is a line of text.
const (
	Hidden   Control = "hidden"
	Password Control = "password"
	Date     Control = "date"
	Search   Control = "search"
	File     Control = "file" // takes several
	Area     Control = "area"
	Select   Control = "select"
	Checks   Control = "checks"  // any of its options
	Heading  Control = "heading" // no field, but a title for those after it
)

// Field is one input of a form.
type Field struct {
	Name, Label string
	Control     Control
	Value       string
	Checked     []string // the value of Checks
	Options     []Option // for a line of text, only suggestions
	Hint        string
	Placeholder string
	Complete    string // what the browser may fill in, such as "username"
	Required    bool
	Wide        bool // takes a whole row
	Folded      bool // for Checks: they are hidden until their label is clicked
	Problem     string
}

// Option is a choice of a field.
type Option struct{ Value, Label string }

// Options returns choices labelled by their values.
func Options(values ...string) []Option {
	options := make([]Option, len(values))
	for i, value := range values {
		options[i] = Option{value, Label(value)}
	}
	return options
}

// Has reports whether a value is chosen.
func (f Field) Has(value string) bool {
	if f.Control == Checks {
		return slices.Contains(f.Checked, value)
	}
	return f.Value == value
}

// Uploads reports whether the form sends files.
func (f Form) Uploads() bool {
	return slices.ContainsFunc(f.Fields, func(field Field) bool { return field.Control == File })
}

// refilled returns the form as it was sent, if it is the one that was refused.
func (f Form) refilled(refusal *Refusal) Form {
	if path, _, _ := strings.Cut(f.Action, "?"); refusal == nil || path != refusal.Path {
		return f
	}
	f.Fields = slices.Clone(f.Fields)
	for i := range f.Fields {
		field := &f.Fields[i]
		if sent, ok := refusal.Values[field.Name]; ok && field.Control != Password {
			field.Value, field.Checked = refusal.Values.Get(field.Name), sent
		}
		for _, problem := range refusal.Problems {
			if problem.File == "" && problem.Field == field.Name {
				field.Problem = problem.Message
			}
		}
	}
	return f
}
