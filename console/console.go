// Package console is Sprocket's web pages and JSON API. It joins the route tables
// of its subpackages, each of which is one part of the menu, and serves them.
//
// Below them, package access knows the users, package web the HTTP, and packages
// ui and chart the HTML and SVG.
package console

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"time"

	"example.com/sprocket/console/access"
	"example.com/sprocket/console/account"
	"example.com/sprocket/console/background"
	"example.com/sprocket/console/billing"
	"example.com/sprocket/console/history"
	"example.com/sprocket/console/operations"
	"example.com/sprocket/console/outlook"
	"example.com/sprocket/console/overview"
	"example.com/sprocket/console/reports"
	"example.com/sprocket/console/trafficking"
	"example.com/sprocket/console/ui"
	"example.com/sprocket/console/web"
	"example.com/sprocket/dags"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/catalog"
	"example.com/sprocket/warehouse/report"
	"example.com/sprocket/warehouse/statement"
)

// Home is the open parts of an installation. The caller closes them after the console.
type Home struct {
	Config   config.Config
	Store    store.Store
	Catalog  *catalog.Catalog
	Pipeline *dags.Pipeline
	Reports  *report.Reporter
	Access   *access.Directory
	Log      *slog.Logger
}

// Console answers browsers and programs.
type Console struct {
	*web.Server
	work *background.Work
}

// New returns the console of a home.
func New(home Home) *Console {
	work := background.New(home.Log)
	renamed := work.Coalesced("show new names in reports", func(ctx context.Context) error {
		_, _, err := home.Pipeline.PublishNames(ctx) // a failed task is the scheduler's to retry
		return err
	})
	ahead := outlook.New(home.Config, home.Store, home.Catalog, home.Reports)
	routes := slices.Concat(
		overview.Sources{Pipeline: home.Pipeline, Reporter: home.Reports, Outlook: ahead}.Routes(),
		ahead.Routes(),
		operations.Routes(home.Pipeline, work),
		history.Archive{Config: home.Config, Store: home.Store, Catalog: home.Catalog}.Routes(),
		account.Routes(home.Access),
		reports.Routes(home.Reports),
		trafficking.Desk{Config: home.Config, Store: home.Store, Catalog: home.Catalog, Renamed: renamed}.Routes(),
		billing.Routes(statement.Open(home.Config, home.Store, home.Catalog), home.Pipeline),
	)
	parts := web.Parts{Settings: home.Config.Console, Access: home.Access, Catalog: home.Catalog, Menu: menu, Log: home.Log}
	return &Console{web.NewServer(parts, routes), work}
}

var menu = []ui.MenuGroup{
	{Links: []ui.Link{
		{Text: "Overview", URL: "/"},
		{Text: "Reports", URL: "/reports"},
		{Text: "Statements", URL: "/statements"},
	}},
	{Title: "Selling", Links: []ui.Link{
		{Text: "Line items", URL: "/line_items"},
		{Text: "Pacing", URL: "/pacing"},
		{Text: "Forecast", URL: "/forecast"},
		{Text: "Avails", URL: "/avails"},
	}},
	{Title: "Catalog", Links: []ui.Link{
		{Text: "Sites", URL: "/sites"},
		{Text: "Videos", URL: "/videos"},
		{Text: "Agreements", URL: "/agreements"},
		{Text: "Networks", URL: "/networks"},
		{Text: "Upload", URL: "/upload"},
		{Text: "Audit trail", URL: "/audit"},
	}},
	{Title: "Operations", Links: []ui.Link{
		{Text: "Pipelines", URL: "/dags"},
		{Text: "Corrections", URL: "/corrections"},
		{Text: "Import history", URL: "/history"},
		{Text: "Users", URL: "/users"},
	}},
}

// Close interrupts the work that requests have left running.
func (c *Console) Close() error { return c.work.Close() }

// shutdownGrace is how long requests under way may take once the console is told to stop.
const shutdownGrace = 5 * time.Second

// Serve answers on a listener until ctx ends.
func (c *Console) Serve(ctx context.Context, listener net.Listener) error {
	// No limit on writing, which a large download would meet.
	server := &http.Server{
		Handler: c, ReadTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(c.Log.Handler(), slog.LevelError),
	}
	defer server.Close()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	_ = server.Shutdown(grace) // Close cuts off whatever remains
	return nil
}
