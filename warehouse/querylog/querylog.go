// Package querylog keeps the reports and SQL queries that were run, with their
// times, and the latest benchmark of them. Both are kept with the run state.
//
// Logging never fails a query, and no query waits for it: entries are written in
// the background, and are lost if the database cannot take them.
//
//	timer := log.Start(ctx, querylog.Query{Kind: querylog.SQL, Text: text})
//	rows, err := run(text)
//	timer.Finish(rows, err)
package querylog

import (
	"context"
	"sync"
	"time"

	"example.com/sprocket/formats/printer"
	"example.com/sprocket/internal/config"
)

// Kind says what a query's text is.
type Kind string

// The kinds.
const (
	SQL      Kind = "sql"
	Report   Kind = "report"   // whose text is its options, as in a URL
	Download Kind = "download" // of a DuckDB file, with the same text
)

// Query is what it takes to ask again.
type Query struct {
	Kind Kind   `json:"kind"`
	Text string `json:"text"`
	// Network is the one whose view a report is.
	Network int64 `json:"network_id,omitzero"`
	// Start and End are the interval of a sql task.
	Start time.Time `json:"start,omitzero"`
	End   time.Time `json:"end,omitzero"`
	// Redacted says that part of the text is left out, so it cannot be run.
	Redacted bool `json:"redacted,omitzero"`
}

// Brief returns the start of the text, fit for one line.
func (q Query) Brief() string { return printer.Brief(q.Text, 100) }

// Outcome is how a query ended. The text of an error is not kept, as it may quote data.
type Outcome string

// The outcomes.
const (
	OK        Outcome = "ok"
	Failed    Outcome = "failed"
	Cancelled Outcome = "cancelled"
)

// Entry is one run of a query.
type Entry struct {
	Query
	At      time.Time     `json:"at"`
	Source  Source        `json:"source"`
	Took    time.Duration `json:"took_ns"`
	Rows    int64         `json:"rows"`
	Outcome Outcome       `json:"outcome"`
}

// Source is where a query came from.
type Source string

// The sources.
const (
	Command Source = "command" // unless a context says otherwise
	Console Source = "console"
	API     Source = "api"
	DAG     Source = "dag"
	// Replay is not logged, or the benchmark would go on choosing its own queries.
	Replay Source = "replay"
)

type sourceKey struct{}

// From returns a context whose queries come from a source.
func From(ctx context.Context, source Source) context.Context {
	return context.WithValue(ctx, sourceKey{}, source)
}

const (
	// backlog is how many entries may wait for the database.
	backlog = 256
	// closeWait is how long closing waits for a database that is locked or hung.
	closeWait = 2 * time.Second
	// trimEvery is how many entries a process writes before it trims the log again.
	trimEvery = 100
)

// Log takes entries. It is safe for concurrent use.
type Log struct {
	settings config.Config
	entries  chan Entry
	starting sync.Once
	// closing asks the writer to finish, and closed says that it has.
	closing, closed chan struct{}
	close           func()
}

// New returns a home's log, which costs nothing until it is used. Close it.
func New(settings config.Config) *Log {
	l := &Log{settings: settings, entries: make(chan Entry, backlog), closing: make(chan struct{}), closed: make(chan struct{})}
	l.close = sync.OnceFunc(func() { close(l.closing) })
	return l
}

// Close writes what is waiting, once all queries have finished.
func (l *Log) Close() {
	l.starting.Do(func() { close(l.closed) })
	l.close()
	select {
	case <-l.closed:
	case <-time.After(closeWait):
	}
}

// Timer times one query.
type Timer struct {
	log   *Log
	ctx   context.Context
	entry Entry
}

// Start begins to time a query. The first also connects, while that query runs.
func (l *Log) Start(ctx context.Context, query Query) *Timer {
	source, said := ctx.Value(sourceKey{}).(Source)
	if !said {
		source = Command
	}
	if source != Replay {
		l.starting.Do(func() { go l.write(context.WithoutCancel(ctx)) })
	}
	return &Timer{l, ctx, Entry{Query: query, At: time.Now(), Source: source}}
}

// Stop ends the time, unless it has ended. Call it when the answer is ready, so
// that a slow reader does not make a slow query.
func (t *Timer) Stop() {
	if t.entry.Took == 0 {
		t.entry.Took = time.Since(t.entry.At)
	}
}

// Finish stops the timer and logs the query.
func (t *Timer) Finish(rows int64, err error) {
	if t.Stop(); t.entry.Source == Replay {
		return
	}
	switch t.entry.Rows = rows; {
	case err == nil:
		t.entry.Outcome = OK
	case t.ctx.Err() != nil:
		t.entry.Outcome = Cancelled
	default:
		t.entry.Outcome = Failed
	}
	select {
	case t.log.entries <- t.entry.redacted():
	default:
	}
}

// write stores entries until the log is closed. Nobody is there to hear of a failure.
func (l *Log) write(ctx context.Context) {
	defer close(l.closed)
	var book *Book
	for untilTrim, more := 0, true; more; {
		if book == nil {
			book, _ = Open(ctx, l.settings)
		}
		if book != nil && untilTrim <= 0 {
			_, untilTrim = book.Trim(ctx, time.Now()), trimEvery
		}
		var batch []Entry
		if batch, more = l.next(); book != nil && len(batch) > 0 {
			_, untilTrim = book.Add(ctx, batch...), untilTrim-len(batch)
		}
	}
	if book != nil {
		_ = book.Close()
	}
}

// next waits for some entries, and reports whether more may follow.
func (l *Log) next() (batch []Entry, more bool) {
	select {
	case entry := <-l.entries:
		batch, more = append(batch, entry), true
	case <-l.closing:
	}
	for range len(l.entries) {
		batch = append(batch, <-l.entries)
	}
	return batch, more
}
