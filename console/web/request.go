package web

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"mime/multipart"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"example.com/sprocket/console/access"
	"example.com/sprocket/formats/sheet"
	"example.com/sprocket/warehouse/catalog"
	"example.com/sprocket/warehouse/querylog"
)

// Request is a request whose sender has the route's least role.
type Request struct {
	User access.User
	// Network is the user's own, or the one that an operator has chosen. A handler
	// shows no other's data. Its ID is 0 while the catalog has no network.
	Network catalog.Network
	// Values holds the parameters of the query, and of a form or JSON object in the body.
	Values url.Values

	http         *http.Request
	writer       http.ResponseWriter
	server       *Server
	api          bool
	session      string // its secret, if the user came by one
	networks     *networkList
	namesNetwork bool
}

// Context ends when the sender goes away.
func (r *Request) Context() context.Context {
	if r.api {
		return querylog.From(r.http.Context(), querylog.API)
	}
	return querylog.From(r.http.Context(), querylog.Console)
}

// Can reports whether the user has at least a role.
func (r *Request) Can(least access.Role) bool { return r.User.Role >= least }

// Path returns a wildcard of the route's path.
func (r *Request) Path(name string) string { return r.http.PathValue(name) }

// PathID returns a wildcard that holds an id.
func (r *Request) PathID(name string) (int64, error) {
	id, err := strconv.ParseInt(r.Path(name), 10, 64)
	if err != nil || id < 1 {
		return 0, ErrNotFound
	}
	return id, nil
}

// Value returns a parameter without the space around it.
func (r *Request) Value(name string) string { return strings.TrimSpace(r.Values.Get(name)) }

// Parse reads a parameter as a cell of a sheet is read, as in
// Parse(r, "from", sheet.Cell.Date, r.Today()). An empty one gives ifEmpty.
func Parse[T any](r *Request, name string, parse func(sheet.Cell) (T, error), ifEmpty T) (T, error) {
	if r.Value(name) == "" {
		return ifEmpty, nil
	}
	value, err := parse(sheet.CellOf(r.Value(name)))
	if err != nil {
		return ifEmpty, InvalidField(name, err)
	}
	return value, nil
}

// Today returns the date on the network's clock, as midnight UTC.
func (r *Request) Today() time.Time {
	year, month, day := time.Now().In(r.Network.Zone).Date()
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

// Files returns the files that were uploaded in a field.
func (r *Request) Files(name string) []*multipart.FileHeader {
	if r.http.MultipartForm == nil {
		return nil
	}
	return r.http.MultipartForm.File[name]
}

// OnlyFile opens the one file that was uploaded in a field.
func (r *Request) OnlyFile(field string) (_ multipart.File, name string, _ error) {
	uploads := r.Files(field)
	if len(uploads) != 1 {
		return nil, "", InvalidField(field, errors.New("choose one file"))
	}
	file, err := uploads[0].Open()
	return file, uploads[0].Filename, err
}

// URL returns a path, or this one if it is empty, with this request's query and
// network, so that it can be shared. Changes are names and values by turns; an
// empty value removes a parameter.
func (r *Request) URL(path string, changes ...string) string {
	query := r.http.URL.Query()
	if r.Network.ID != 0 {
		query.Set(networkParameter, strconv.FormatInt(r.Network.ID, 10))
	}
	for i := 0; i < len(changes); i += 2 {
		query.Set(changes[i], changes[i+1])
	}
	maps.DeleteFunc(query, func(_ string, values []string) bool { return len(values) == 1 && values[0] == "" })
	return strings.TrimSuffix(cmp.Or(path, r.http.URL.EscapedPath())+"?"+query.Encode(), "?")
}

// Link returns a path with only this request's network.
func (r *Request) Link(path string) string {
	if r.Network.ID == 0 {
		return path
	}
	return path + "?" + networkParameter + "=" + strconv.FormatInt(r.Network.ID, 10)
}

// FromAPI reports whether the request came to the route's face under /api.
func (r *Request) FromAPI() bool { return r.api }
