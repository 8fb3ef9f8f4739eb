package billing

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"example.com/sprocket/console/ui"
	"example.com/sprocket/console/web"
	"example.com/sprocket/formats/printer"
	"example.com/sprocket/formats/sheet"
	"example.com/sprocket/warehouse/statement"
)

// summary is a statement without its lines.
type summary struct {
	Network     int64           `json:"network_id"`
	Month       statement.Month `json:"month"`
	Closed      time.Time       `json:"closed,omitzero"`
	Sales       amount          `json:"sales"`
	PastGoal    amount          `json:"past_goal"`
	Receivable  amount          `json:"receivable"`
	Payable     amount          `json:"payable"`
	Net         amount          `json:"net"`
	Adjustments amount          `json:"of_which_adjustments"`
}

func summaryOf(network int64, month statement.Month, closed time.Time, t statement.Totals) summary {
	return summary{network, month, closed, amount(t.Sales), amount(t.PastGoal), amount(t.Receivable), amount(t.Payable), amount(t.Net()), amount(t.Adjustments)}
}

// networkOf keeps a home without networks from asking for [statement.All].
func networkOf(r *web.Request) (int64, error) {
	if r.Network.ID == statement.All {
		return 0, web.ErrNotFound
	}
	return r.Network.ID, nil
}

func subjectOf(r *web.Request) (network int64, month statement.Month, err error) {
	if month.Set(r.Path("month")) != nil {
		return 0, 0, web.ErrNotFound
	}
	network, err = networkOf(r)
	return network, month, err
}

func (p pages) statements(r *web.Request) (summaries []summary, _ error) {
	list, err := p.books.List(r.Context(), r.Network.ID, 0)
	for _, s := range list {
		summaries = append(summaries, summaryOf(s.Network, s.Month, s.Closed, s.Totals))
	}
	return summaries, err
}

// openMonths is how far back the list offers previews.
const openMonths = 12

func showStatements(r *web.Request, closed []summary) ui.Page {
	page := ui.Page{Title: "Statements", Subtitle: "Who owes whom, month by month. Every line is dated on its seller's clock."}
	if r.Network.ID == 0 {
		page.Body = []ui.Block{ui.Empty{Title: "No networks yet", Text: "Each network gets a statement for each month."}}
		return page
	}
	var open ui.Buttons
	now := statement.MonthOf(r.Today())
	for month := now; month > now-openMonths && (len(closed) == 0 || month > closed[0].Month); month-- {
		open = append(open, ui.Button{Text: month.Name(), URL: statementURL(r, month, "")})
	}
	table := ui.Table{
		Columns: ui.Header("Month", "Closed", "#Sales", "#Due from partners", "#Owed to partners", "#Net"), Stacked: true,
		Empty: ui.Empty{Title: "No month is closed yet", Text: "Once an operator closes a month, its statement stays here and never changes."},
	}
	for _, s := range closed {
		row := ui.Row(s.Month.Name(), ui.Time(s.Closed, r.Network.Zone), cents(s.Sales+s.PastGoal), cents(s.Receivable), cents(s.Payable), cents(s.Net))
		row[0].URL = statementURL(r, s.Month, "")
		table.Rows = append(table.Rows, row)
	}
	page.Body = []ui.Block{
		ui.Card{Title: "Open months", Note: "A preview changes as logs arrive.", Body: []ui.Block{open}},
		ui.CardOf("Closed months", table),
	}
	return page
}

func statementURL(r *web.Request, month statement.Month, action string) string {
	return fmt.Sprintf("/statements/%s%s?network=%d", month, action, r.Network.ID)
}

// whole is a statement with its lines, which the API spells as the command line does.
type whole struct{ statement.Statement }

func (w whole) summary() summary { return summaryOf(w.Network, w.Month, w.Closed, w.Totals()) }

func (w whole) print(out io.Writer, format printer.Format) error {
	return statement.Print(printer.New(out, format, statement.Columns), []statement.Statement{w.Statement})
}

func (w whole) MarshalJSON() ([]byte, error) {
	var lines bytes.Buffer
	if err := w.print(&lines, printer.JSON); err != nil {
		return nil, err
	}
	return json.Marshal(struct {
		summary
		Lines json.RawMessage `json:"lines"`
	}{w.summary(), lines.Bytes()})
}

// statement returns the month's closed statement, or else its preview.
func (p pages) statement(r *web.Request) (whole, error) {
	network, month, err := subjectOf(r)
	if err != nil {
		return whole{}, err
	}
	found, err := p.books.Show(r.Context(), network, month)
	if err == nil && len(found) == 0 {
		found, err = p.books.Preview(r.Context(), network, month)
	}
	if err != nil {
		return whole{}, worded(err)
	}
	return whole{found[0]}, nil
}

func (p pages) statementPage(r *web.Request) (ui.Page, error) {
	s, err := p.statement(r)
	if err != nil {
		return ui.Page{}, err
	}
	return showStatement(r, s), nil
}

func (p pages) download(r *web.Request) (web.File, error) {
	s, err := p.statement(r)
	name := fmt.Sprintf("statement-%d-%s", s.Network, s.Month)
	if s.Closed.IsZero() {
		name += "-preview"
	}
	return web.File{Name: name + ".csv", Type: "text/csv; charset=utf-8", Write: func(out io.Writer) error { return s.print(out, printer.CSV) }}, err
}

func (p pages) close(r *web.Request) (closed []summary, _ error) {
	network, month, err := subjectOf(r)
	all, allErr := web.Parse(r, "all", sheet.Cell.Bool, false)
	switch {
	case err != nil || allErr != nil:
		return nil, cmp.Or(err, allErr)
	case all:
		network = statement.All
	case !r.NamesNetwork():
		return nil, web.Errorf(http.StatusBadRequest, "name a network, or send all=true")
	}
	statements, err := p.books.Close(r.Context(), p.pipeline, statement.CloseRequest{Network: network, Month: month, By: r.User.Name, Now: time.Now()})
	for _, s := range statements {
		closed = append(closed, whole{s}.summary())
	}
	return closed, worded(err)
}

func backToStatement(r *web.Request, closed []summary) web.Next {
	notice := closed[0].Month.Name() + " is closed."
	if len(closed) > 1 {
		notice = fmt.Sprintf("%s is closed for %s networks.", closed[0].Month.Name(), ui.Count(int64(len(closed))))
	}
	return web.Next{URL: statementURL(r, closed[0].Month, ""), Notice: notice}
}

type gap struct {
	statement.Gap
	Percent json.Number `json:"gap_percent,omitempty"`
	Flagged bool        `json:"flagged"`
}

func (p pages) compare(r *web.Request) (gaps []gap, _ error) {
	network, month, err := subjectOf(r)
	if err != nil {
		return nil, err
	}
	file, name, err := r.OnlyFile("file")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	found, err := p.books.Compare(r.Context(), network, month, file, name)
	for _, g := range found {
		gaps = append(gaps, gap{g, json.Number(g.Percent()), g.Flagged()})
	}
	return gaps, worded(web.FileRefusal("the file cannot be compared", err))
}

func showGaps(r *web.Request, gaps []gap) ui.Page {
	_, month, _ := subjectOf(r) // which compare has checked
	table := ui.Table{Columns: ui.Header("Advertiser and line item", "Measure", "#Ours", "#Theirs", "#Gap", "#"), Stacked: true}
	var flagged, rest [][]ui.Cell
	for _, g := range gaps {
		row := ui.Row(g.Advertiser, ui.Label(g.Measure), ui.Count(g.Ours), ui.Count(g.Theirs), ui.None)
		if row[0].Note = lineItemNote(g.Name, g.LineItem); g.Percent != "" {
			row[4].Text = string(g.Percent) + "%"
		}
		if g.Flagged {
			flagged = append(flagged, append(row, ui.Cell{Text: fmt.Sprintf("Over %d%%", statement.Tolerance), Tone: ui.Bad}))
		} else {
			rest = append(rest, append(row, ui.Cell{Text: "Agrees", Tone: ui.Good}))
		}
	}
	table.Rows = slices.Concat(flagged, rest)
	verdict := ui.Notice{Tone: ui.Good, Text: fmt.Sprintf("Every count is within %d%% of ours.", statement.Tolerance)}
	if len(flagged) > 0 {
		verdict = ui.Notice{Tone: ui.Warn, Text: fmt.Sprintf("Counts that differ from ours by more than %d%%: %d of %d.", statement.Tolerance, len(flagged), len(gaps))}
	}
	return ui.Page{
		Title: "An advertiser's counts", Subtitle: month.Name() + ", on the seller's clock",
		Trail: []ui.Link{{Text: "Statements", URL: "/statements"}, {Text: month.Name(), URL: statementURL(r, month, "")}},
		Body:  []ui.Block{verdict, table},
	}
}
