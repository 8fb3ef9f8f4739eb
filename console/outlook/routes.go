// Package outlook is the console's pages about what is to come: how lines are
// pacing, the forecast, and what could still be sold.
package outlook

import (
	"errors"
	"fmt"
	"net/http"

	lru "github.com/hashicorp/golang-lru/v2"

	"example.com/sprocket/console/access"
	"example.com/sprocket/console/web"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/jobs/forecast"
	"example.com/sprocket/warehouse/catalog"
	"example.com/sprocket/warehouse/report"
)

// Outlook is what the pages work with.
type Outlook struct {
	config   config.Config
	files    store.Store
	catalog  *catalog.Catalog
	reporter *report.Reporter
	recent   *lru.Cache[progressKey, []Line]
	solving  chan struct{} // holds a token for each question of avails under way
}

const (
	networksRemembered = 16
	// solvedAtOnce bounds memory, of which a question over many lines takes hundreds of megabytes.
	solvedAtOnce = 2
)

// New returns the outlook of a home.
func New(settings config.Config, files store.Store, source *catalog.Catalog, reporter *report.Reporter) *Outlook {
	recent, _ := lru.New[progressKey, []Line](networksRemembered) // fails only for no size
	return &Outlook{settings, files, source, reporter, recent, make(chan struct{}, solvedAtOnce)}
}

// Routes returns the package's part of the route table.
func (o *Outlook) Routes() []web.Route {
	return []web.Route{
		web.View("/pacing", access.Viewer, o.pacing, showPacing),
		web.View("/pacing/{id}", access.Viewer, o.course, showCourse),
		web.View("/forecast", access.Viewer, o.forecast, showForecast),
		web.View("/avails", access.Viewer, o.avails, showAvails).Else(availsPage),
	}
}

// readForecast calls read with the latest forecast. If that cannot tell of the
// network, it returns why.
func (o *Outlook) readForecast(r *web.Request, network int64, read func(*forecast.Reader) error) (unknown string, _ error) {
	if network == forecast.AllNetworks { // the catalog has none
		return "there is no network yet", nil
	}
	reader, err := forecast.Open(r.Context(), o.reporter.Node())
	if err == nil {
		defer reader.Close()
		err = read(reader)
	}
	return whyUnknown(err)
}

// whyUnknown tells what the forecast cannot say yet from a failure.
func whyUnknown(err error) (why string, _ error) {
	if errors.Is(err, forecast.ErrUnknown) {
		return err.Error(), nil
	}
	return "", err
}

var errNoNetwork = web.Errorf(http.StatusConflict, "there is no network yet")

func coursePath(line int64) string { return fmt.Sprintf("/pacing/%d", line) }
