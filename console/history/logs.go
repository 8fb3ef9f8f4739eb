package history

import (
	"errors"
	"fmt"
	"net/http"

	"example.com/sprocket/console/ui"
	"example.com/sprocket/console/web"
	"example.com/sprocket/formats/ad"
	"example.com/sprocket/jobs/ingest"
)

type imported struct {
	Records int64 `json:"records"`
}

func (a Archive) importer() *ingest.Importer {
	return &ingest.Importer{Catalog: a.Catalog, Store: a.Store, TempDir: a.Config.Home.Temp()}
}

func (a Archive) importLog(r *web.Request) (imported, error) { return importWith(a.importer(), r) }

func importWith(importer *ingest.Importer, r *web.Request) (imported, error) {
	file, name, err := r.OnlyFile(logField)
	if err != nil {
		return imported{}, err
	}
	defer file.Close()
	result, err := importer.Import(r.Context(), file, name)
	if !errors.Is(err, ingest.ErrFaultyRows) {
		return imported{result.Records}, web.FileRefusal("nothing was imported", err)
	}
	refusal := web.Errorf(http.StatusBadRequest, "nothing was imported; faulty rows: %s", ui.Count(result.Faults.Rows))
	for _, problem := range result.Faults.First {
		refusal.Problems = append(refusal.Problems, web.ProblemOf(problem))
	}
	return imported{}, refusal
}

func afterImport(_ *web.Request, result imported) web.Next {
	return web.Next{URL: "/history", Notice: fmt.Sprintf(
		"Records imported: %s. Reports show them once the scheduler or a backfill has run.", ui.Count(result.Records))}
}

// month is what a log would add to a month in UTC.
type month struct {
	Month       string    `json:"month"`
	Records     int64     `json:"records"`
	Counted     int64     `json:"counted"`
	Requests    int64     `json:"requests"`
	Impressions int64     `json:"impressions"`
	Gross       web.Money `json:"gross_revenue"`
}

func (a Archive) tryLog(r *web.Request) (months []month, err error) {
	importer := a.importer()
	trial, err := importer.StartTrial()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, trial.Close()) }()
	if _, err := importWith(importer, r); err != nil {
		return nil, err
	}
	gains, err := trial.Count(r.Context(), a.Config)
	for _, m := range gains {
		months = append(months, month{
			m.Start.Format("2006-01"), m.Fates.Records, m.Fates.Counted, m.Events[ad.Request], m.Events[ad.Impression], web.Money(m.Gross),
		})
	}
	return months, err
}

// showTrial has the form again below, since a browser keeps no file from one page to the next.
func showTrial(_ *web.Request, months []month) ui.Page {
	table := ui.Table{
		Columns: ui.Header("Month in UTC", "#Records", "#Counted", "#Requests", "#Impressions", "#Gross revenue"),
		Stacked: true, Empty: ui.Empty{Title: "The file has no records"},
	}
	for _, m := range months {
		table.Rows = append(table.Rows, ui.Row(m.Month, ui.Count(m.Records), ui.Count(m.Counted), ui.Count(m.Requests), ui.Count(m.Impressions), m.Gross.String()))
	}
	return ui.Page{Title: "Preview", Subtitle: "Nothing has been imported. To import it, choose the file again.", Body: []ui.Block{
		ui.Card{Title: "What the warehouse would gain", Note: "Duplicate, expired and invalid records are not counted.", Body: []ui.Block{table}}, logForm,
	}}
}
