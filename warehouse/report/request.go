package report

import (
	"encoding/csv"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"example.com/sprocket/formats/sheet"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/warehouse/querylog"
)

// Request asks for one network's view of some of its own days.
type Request struct {
	Network  int64
	From, To table.Date // inclusive
	// By may be empty, which gives one row.
	By    []Dimension
	Where []Filter // all must hold
	// Measures default to [UsualMeasures]. [AllSums] stands for many.
	Measures []Measure
	// Sort puts the rows with most of a measure first. Otherwise they are in order of By.
	Sort Measure
	// Limit, unless zero, keeps only so many rows.
	Limit int
	// Totals adds a last row over all rows, those past the limit too.
	Totals bool
}

// AllSums stands for every measure that applies but reach and frequency, which cost far more.
const AllSums Measure = "all"

// Filter keeps the rows whose dimension has one of some values or, with Not, none
// of them. The values are ids where the dimension has ids; text ignores letter case.
type Filter struct {
	Dimension Dimension
	Values    []string
	Not       bool
}

// RefusalError is a fault of a request, worded for the person who made it.
type RefusalError string

func (e RefusalError) Error() string { return string(e) }

func refusef(format string, args ...any) error { return RefusalError(fmt.Sprintf(format, args...)) }

// ParseFilter reads a filter such as country=US,CA or site!=3. A value that holds
// a comma stands in double quotes.
func ParseFilter(text string) (f Filter, err error) {
	name, values, _ := strings.Cut(text, "=")
	name, f.Not = strings.CutSuffix(name, "!")
	f.Dimension = Dimension(fold(name))
	reader := csv.NewReader(strings.NewReader(values))
	reader.TrimLeadingSpace, reader.LazyQuotes = true, true
	lines, err := reader.ReadAll()
	if err != nil || len(lines) != 1 {
		return f, refusef("%q is no filter: write it as country=US,CA or site!=3", text)
	}
	for _, value := range lines[0] {
		f.Values = append(f.Values, strings.TrimSpace(value))
	}
	return f, nil
}

// String returns what [ParseFilter] reads.
func (f Filter) String() string {
	var values strings.Builder
	_ = csv.NewWriter(&values).WriteAll([][]string{f.Values}) // into memory
	operator := "="
	if f.Not {
		operator = "!="
	}
	return string(f.Dimension) + operator + strings.TrimSuffix(values.String(), "\n")
}

func fold(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// Apply sets the fields that some options name, as the command line, a DAG file
// and a URL all spell them. It skips empty values.
func (r *Request) Apply(options url.Values) error {
	for _, name := range slices.Sorted(maps.Keys(options)) {
		for _, value := range options[name] {
			if value = strings.TrimSpace(value); value == "" {
				continue
			}
			if err := r.set(name, value); err != nil {
				return refusef("%s: %v", name, err)
			}
		}
	}
	return nil
}

func (r *Request) set(name, value string) (err error) {
	switch name {
	case "network":
		r.Network, err = positive[int64](value)
	case "from":
		r.From, err = parseDate(value)
	case "to":
		r.To, err = parseDate(value)
	case "by":
		r.By = append(r.By, split[Dimension](value)...)
	case "where":
		var filter Filter
		filter, err = ParseFilter(value)
		r.Where = append(r.Where, filter)
	case "measures":
		r.Measures = append(r.Measures, split[Measure](value)...)
	case "sort":
		r.Sort = Measure(fold(value))
	case "limit":
		r.Limit, err = positive[int](value)
	case "totals":
		if r.Totals, err = strconv.ParseBool(value); err != nil {
			err = fmt.Errorf("%q is not true or false", value)
		}
	default:
		err = refusef("a report has only network, from, to, by, where, measures, sort, limit and totals")
	}
	return err
}

// Options returns what [Request.Apply] reads.
func (r Request) Options() url.Values {
	options := url.Values{"network": {strconv.FormatInt(r.Network, 10)}, "from": {r.From.String()}, "to": {r.To.String()}}
	for name, value := range map[string]string{"by": join(r.By, ","), "measures": join(r.Measures, ","), "sort": string(r.Sort)} {
		if value != "" {
			options.Set(name, value)
		}
	}
	for _, filter := range r.Where {
		options.Add("where", filter.String())
	}
	if r.Limit > 0 {
		options.Set("limit", strconv.Itoa(r.Limit))
	}
	if r.Totals {
		options.Set("totals", "true")
	}
	return options
}

// Logged returns the request as the query log has it.
func (r Request) Logged() querylog.Query {
	options := strings.ReplaceAll(r.Options().Encode(), "%2C", ",") // for the eye
	return querylog.Query{Kind: querylog.Report, Network: r.Network, Text: options}
}

func positive[T int | int64](text string) (T, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 1 {
		return 0, fmt.Errorf("%q is not a positive whole number", text)
	}
	return T(n), nil
}

func parseDate(text string) (table.Date, error) {
	midnight, err := sheet.CellOf(text).Date()
	return table.DateOf(midnight), err
}

func split[T ~string](text string) (names []T) {
	for name := range strings.FieldsSeq(strings.ReplaceAll(fold(text), ",", " ")) {
		names = append(names, T(name))
	}
	return names
}
