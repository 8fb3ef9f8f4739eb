package scheduler

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/sprocket/scheduler/dag"
	"example.com/sprocket/scheduler/internal/state"
)

// attempt tries a part once. One that is interrupted has not failed.
func (r *run) attempt(w *work, part *plannedPart) {
	ctx, t := w.ctx, w.node.task
	if ctx.Err() != nil {
		return
	}
	if t.Timeout > 0 && t.Kind != dag.WaitFor { // whose time has been spent waiting
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, t.Timeout)
		defer cancel()
	}
	r.request.run.noteWork(t)
	entry := w.diary.begin(w.node.step, part.Name, part.reason, r.now())
	options := r.request.options(w.node)
	var output Output
	var err error
	if t.once() && part.reason == reasonNeverRun && !options.retry { // as nobody asked for this run
		err = r.refuseRepeat(ctx, w.node.step)
	}
	if err == nil {
		output, err = r.execute(ctx, t, Attempt{
			Step: w.node.step, Part: part.Part, ID: entry.ID, Reason: part.reason, Forced: options.force,
			RunReason: r.request.run.why(), Backlog: r.request.run.place(t).Backlog, Log: io.MultiWriter(entry, heedless{r.request.Log}),
		})
	}
	if err == nil {
		output, err = asStored(output)
	}
	switch {
	case err == nil:
		part.result = &PartResult{part.Name, part.Fingerprint, output}
	case w.ctx.Err() != nil:
		entry.end(state.Interrupted, nil)
		return
	case ctx.Err() != nil:
		part.err = fmt.Errorf("timed out after %v: %w", t.Timeout, err)
	default:
		part.err = err
	}
	entry.conclude(part.err)
}

// execute runs a job on the executor, and anything else here, by its DAG's folder.
func (e *Engine) execute(ctx context.Context, t *task, attempt Attempt) (Output, error) {
	if t.Kind == dag.Job {
		attempt.Job = t.Body
		return e.config.Executor.Execute(ctx, attempt)
	}
	return guard(func() (Output, error) { return t.job.Run(ctx, attempt) })
}

// heedless keeps a reader that has gone away from stopping a task.
type heedless struct{ to io.Writer }

func (h heedless) Write(text []byte) (int, error) {
	_, _ = h.to.Write(text)
	return len(text), nil
}

// firstNote is how long attempts go unrecorded, so that the quickest cost no
// write of their own.
const firstNote = 200 * time.Millisecond

// watch stores a step's attempts as they go, and ends them if the step is
// cancelled or taken. A fault here changes no result, and the next look may pass.
func (e *Engine) watch(w *work) {
	d := &w.diary
	d.writing.Lock()
	defer d.writing.Unlock()
	d.timer = time.AfterFunc(firstNote, func() {
		d.writing.Lock()
		defer d.writing.Unlock()
		if d.closed {
			return
		}
		if wanted, err := w.lease.Wanted(w.ctx); err == nil && !wanted {
			w.cancel()
		}
		if attempts := d.snapshot(false); len(attempts) > 0 {
			_ = e.state.Note(w.ctx, attempts)
		}
		d.timer.Reset(idlePause)
	})
}

// diary holds the attempts of a step while it is leased.
type diary struct {
	writing sync.Mutex
	timer   *time.Timer
	closed  bool

	mu      sync.Mutex
	entries []*entry
}

func (d *diary) begin(step Step, part, reason string, now time.Time) *entry {
	e := newEntry(step, part, reason, now)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.entries = append(d.entries, e)
	return e
}

// snapshot returns all the attempts, or those with news.
func (d *diary) snapshot(all bool) (attempts []state.Attempt) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, e := range d.entries {
		if attempt, news := e.snapshot(all); news {
			attempts = append(attempts, attempt)
		}
	}
	return attempts
}

// close ends the watch, and returns the attempts for the step's commit.
func (d *diary) close() []state.Attempt {
	d.writing.Lock()
	defer d.writing.Unlock()
	d.closed = true
	d.timer.Stop()
	return d.snapshot(true)
}

// An attempt's log keeps this much of its start and of its end.
const logHead, logTail = 256 << 10, 768 << 10

// entry is an attempt, and the writer of its log.
type entry struct {
	began time.Time

	mu sync.Mutex
	state.Attempt
	dropped int64
	noted   bool
}

func newEntry(step Step, part, reason string, now time.Time) *entry {
	return &entry{began: time.Now(), Attempt: state.Attempt{
		Key: step.key(), ID: strings.ToLower(rand.Text()), Part: part, Reason: reason, Outcome: state.Running, Started: now.UnixMilli(),
	}}
}

func (e *entry) Write(text []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.Log, e.noted = append(e.Log, text...), false; len(e.Log) > logHead+2*logTail {
		e.trim()
	}
	return len(text), nil
}

func (e *entry) trim() {
	if excess := len(e.Log) - logHead - logTail; excess > 0 {
		e.Log, e.dropped = slices.Delete(e.Log, logHead, logHead+excess), e.dropped+int64(excess)
	}
}

func (e *entry) conclude(err error) {
	if err != nil {
		e.end(state.Failed, err)
	} else {
		e.end(state.Success, nil)
	}
}

func (e *entry) end(outcome state.Status, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.Outcome, e.Took, e.noted = outcome, time.Since(e.began), false; err != nil {
		e.Error = err.Error()
	}
}

// snapshot copies the attempt if it has news, or in any case.
func (e *entry) snapshot(anyCase bool) (_ state.Attempt, ok bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.noted && !anyCase {
		return state.Attempt{}, false
	}
	e.trim()
	e.noted = true
	attempt := e.Attempt
	if attempt.Log = slices.Clone(e.Log); e.dropped > 0 {
		attempt.Log = slices.Insert(attempt.Log, logHead, fmt.Appendf(nil, "\n[%d bytes left out]\n", e.dropped)...)
	}
	return attempt, true
}
