// Package agenda decides which runs are owed and which start next. Like package
// flow it has no I/O and no clock: it is told the time, in seconds since 1970.
//
// Asking for a run is always safe, as the engine redoes only what has changed.
// So wherever a crash or a clock leaves doubt, the agenda asks again.
package agenda

import (
	"time"

	"example.com/sprocket/scheduler/dag"
)

// Cursor is how far a scheduler has come with a DAG.
type Cursor struct {
	Paused bool
	// Seen is when a scheduler first saw the DAG, and Through the end of the last
	// interval that one asked for. Each is zero until then.
	Seen, Through int64
	// Changes is the last revision of the run state whose changed results have
	// been passed on to the DAG. It is zero if the DAG needs no other.
	Changes int64
	// Longest is the length of its longest run, under any schedule that it has had.
	Longest int64
}

// maxOwed bounds one transaction. The rest is owed the next time.
const maxOwed = 10_000

// Owed returns the intervals that have ended and were never asked for, and the
// cursor to be stored with them.
func Owed(d *dag.DAG, cursor Cursor, now int64) (owed []Key, _ Cursor) {
	next := func(t int64) int64 { return d.Schedule.Next(time.Unix(t, 0)).Unix() }
	latest := func(t int64) int64 { return d.Schedule.Latest(time.Unix(t, 0)).Unix() }
	// A clock that was wrongly ahead must not silence the DAG until that day comes.
	if cursor.Seen == 0 || cursor.Seen > now {
		cursor.Seen = now
	}
	cursor.Through = min(cursor.Through, now)

	from := cursor.Through
	if !d.Start.IsZero() && from < d.Start.AddDate(0, 0, 2).Unix() {
		from = max(from, d.FirstFiring(d.Start).Unix())
	} else if from == 0 {
		from = cursor.Seen
	}
	end := next(from)
	if cursor.Paused || end > now {
		return nil, cursor
	}
	if d.Catchup == dag.CatchupLatest {
		end = latest(now)
	}
	for start := latest(end - 1); end <= now && len(owed) < maxOwed; start, end = end, next(end) {
		owed, cursor.Through = append(owed, Key{d.Name, start, end}), end
	}
	return owed, cursor
}

// Batch is runs that start as one request.
type Batch struct {
	Runs []Run
	// Live marks the scheduled run of the latest interval.
	Live bool
}

// Load counts a DAG's batches that are under way.
type Load struct{ Live, Backlog int }

// With returns the load with n more of a batch's kind.
func (l Load) With(batch Batch, n int) Load {
	if batch.Live {
		l.Live += n
	} else {
		l.Backlog += n
	}
	return l
}

// Choose returns the batches to start, of at most size runs each, from due runs
// that are in order of interval. Neither live runs nor backlog may take all of
// the DAG's concurrency, unless it is one: then the oldest always goes first.
func Choose(d *dag.DAG, due []Run, load Load, size int, now int64) (batches []Batch) {
	hasRoom := func(ofKind int) bool {
		return load.Live+load.Backlog < d.Concurrency && ofKind < max(1, d.Concurrency-1)
	}
	isLive := func(r Run) bool {
		return r.Asked == Scheduled && d.Schedule.Next(time.Unix(r.End, 0)).Unix() > now
	}
	if last := len(due) - 1; last >= 0 && isLive(due[last]) && (d.Concurrency > 1 || last == 0) {
		if hasRoom(load.Live) {
			batches = append(batches, Batch{due[last:], true})
			load.Live++
		}
		due = due[:last]
	}
	for ; len(due) > 0 && hasRoom(load.Backlog); load.Backlog++ {
		n := 1
		for n < min(size, len(due)) && due[0].goesWith(due[n]) {
			n++
		}
		batches, due = append(batches, Batch{Runs: due[:n]}), due[n:]
	}
	return batches
}

// goesWith reports whether two runs may share a batch. A batch fails as one, so
// it is tried again a day at a time, and a bad interval holds back no other days.
func (r Run) goesWith(other Run) bool {
	const day = 24 * 60 * 60
	return r.Failures == 0 && other.Failures == 0 || r.Start/day == other.Start/day
}
