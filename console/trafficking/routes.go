// Package trafficking is the console's pages about the catalog. Every table gets
// the same list, page and form, built from the catalog's own columns, and the
// catalog itself checks values and ownership.
package trafficking

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"example.com/sprocket/console/access"
	"example.com/sprocket/console/web"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/jobs/push"
	"example.com/sprocket/warehouse/catalog"
)

// Desk is what the pages work with.
type Desk struct {
	Config  config.Config
	Store   store.Store
	Catalog *catalog.Catalog
	// Renamed starts to show the catalog's present names in reports.
	Renamed func()
}

// Routes returns the package's part of the route table.
func (d Desk) Routes() []web.Route {
	routes := []web.Route{
		web.Action("/line_items/{id}/pause", access.Trafficker, d.setStatus("paused"), backToRow("is paused")),
		web.Action("/line_items/{id}/resume", access.Trafficker, d.setStatus("active"), backToRow("is active")),
		web.View("/line_items/{id}/why", access.Viewer, d.explain, showExplanation).Else(d.questionPage),
		web.Page("/creatives/{id}/preview", access.Viewer, d.preview),
		web.View("/sites/{id}/tags", access.Viewer, d.tags, showTags),
		web.Page("/upload", access.Trafficker, uploadPage),
		web.Action("/upload", access.Trafficker, d.upload, afterUpload).Else(uploadPage).Uploading(maxUpload),
		web.Submission("/upload/dry-run", access.Trafficker, d.previewUpload, showUploadPreview).Else(uploadPage).Uploading(maxUpload),
		web.View("/audit", access.Viewer, d.audit, showAudit),
	}
	for _, k := range kinds {
		t, path, writer := table{d, k}, "/"+string(k.table), access.Trafficker
		if k.table == catalog.Networks {
			writer = access.Operator
		}
		routes = append(routes,
			web.View(path, access.Viewer, t.list, t.showList),
			web.Download(path+"/sheet", access.Viewer, t.sheet),
			web.View(path+"/{id}", access.Viewer, t.detail, t.showDetail),
			web.Page(path+"/new", writer, t.newForm),
			web.Action(path, writer, t.create, backToRow("is added")).Else(t.newForm),
			web.Page(path+"/{id}/edit", writer, t.editForm),
			web.Action(path+"/{id}", writer, t.update, backToRow("is saved")).Else(t.editForm),
			web.Action(path+"/{id}/archive", writer, t.archive, backToRow("is archived")),
			web.Action(path+"/{id}/restore", writer, t.restore, backToRow("is restored")),
		)
	}
	return routes
}

// table is the pages of one table.
type table struct {
	Desk
	kind
}

// acting returns the catalog as far as the user may reach: all of it, for an operator.
func (d Desk) acting(r *web.Request) *catalog.Catalog { return d.Catalog.As(actorOf(r)) }

func actorOf(r *web.Request) catalog.Actor {
	return catalog.Actor{Name: r.User.Name, Network: r.User.Network}
}

// seen returns the catalog as the request's network sees it.
func (d Desk) seen(r *web.Request) *catalog.Catalog {
	return d.Catalog.As(catalog.Actor{Network: r.Network.ID})
}

// record returns the row that the path names.
func (d Desk) record(r *web.Request, table catalog.Table) (catalog.Record, error) {
	id, err := r.PathID("id")
	if err != nil {
		return catalog.Record{}, err
	}
	record, err := d.acting(r).Record(r.Context(), table, id)
	return record, refusal(err)
}

// publish does all that follows a change, as the command line does. It returns a
// warning if ad servers could not be told.
func (d Desk) publish(r *web.Request, summary catalog.Summary) (warning string) {
	if summary.Reported {
		d.Renamed()
	}
	job := push.Job{Catalog: d.Catalog, Files: d.Store, Temp: d.Config.Home.Temp()}
	switch result, err := job.Refresh(context.WithoutCancel(r.Context())); {
	case err != nil:
		r.LogFailure(fmt.Errorf("push a change: %w", err))
		return "Ad servers could not be told, and will have it with the next push that succeeds."
	case result.Held:
		return "Ad servers are rolled back, and take only pauses and removals until an operator resumes."
	}
	return ""
}

// refusal returns the catalog's refusals as the console's, and any other error as it is.
func refusal(err error) error {
	if invalid, ok := errors.AsType[*catalog.InvalidError](err); ok {
		refused := web.Errorf(http.StatusBadRequest, "nothing was saved")
		if invalid.Total > len(invalid.Problems) {
			refused.Message += fmt.Sprintf(", because of %d problems, of which these are the first", invalid.Total)
		}
		for _, problem := range invalid.Problems {
			refused.Problems = append(refused.Problems, web.ProblemOf(problem))
		}
		return refused
	}
	switch {
	case errors.Is(err, catalog.ErrNotFound):
		return web.ErrNotFound
	case errors.Is(err, catalog.ErrForbidden):
		return web.Errorf(http.StatusForbidden, "%v", err)
	case errors.Is(err, catalog.ErrArchived):
		return web.Errorf(http.StatusConflict, "%v", err)
	case errors.As(err, new(catalog.RefusedError)):
		return web.Invalid(err)
	}
	return err
}

func pathOf(table catalog.Table, id any) string { return fmt.Sprintf("/%s/%v", table, id) }

func backToRow(outcome string) func(*web.Request, row) web.Next {
	return func(_ *web.Request, saved row) web.Next {
		return web.Next{URL: pathOf(saved.Table, saved.ID), Notice: cmp.Or(saved.warning, fmt.Sprintf("The %s %s.", saved.Table.Noun(), outcome))}
	}
}
