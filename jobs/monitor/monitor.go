package monitor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"example.com/sprocket/formats/printer"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/jobs/monitor/notify"
)

// watchEvery is how often a process that runs for long makes a round.
const watchEvery = 30 * time.Second

// Monitor keeps and delivers a home's alerts. It is safe for concurrent use, and
// any number of processes may have one: each notice is sent by one of them.
type Monitor struct {
	keeper    keeper
	channels  []notify.Channel
	heartbeat config.SecretURL
	console   string
	machine   string
	now       func() time.Time
	watching  sync.Mutex
}

// Open returns a monitor even if its database is down, since that must be told too.
func Open(ctx context.Context, settings config.Config, source sqldb.Source) *Monitor {
	m := &Monitor{
		keeper:   keeper{source: source, now: time.Now, patience: writeTimeout, book: newBook()},
		channels: notify.Channels(settings.Alerts), heartbeat: settings.Alerts.Heartbeat,
		console: string(settings.Console.PublicURL), machine: config.Hostname(), now: time.Now,
	}
	// This makes the table, which a copy or a backup expects. Later uses say why it cannot be made.
	_ = m.keeper.use(ctx, readTimeout, func(context.Context) error { return nil })
	return m
}

// Close disconnects.
func (m *Monitor) Close() error { return m.keeper.close() }

// Book returns the alerts as the last round left them.
func (m *Monitor) Book(ctx context.Context) (Book, error) { return m.keeper.read(ctx) }

func (m *Monitor) look(ctx context.Context, checks []Check) (round, error) {
	r := round{at: m.now().UTC(), machine: m.machine}
	r.results = runAll(ctx, checks, r.at)
	return r, ctx.Err() // checks that were interrupted have found nothing out
}

// Preview returns what [Monitor.Round] would, and keeps nothing.
func (m *Monitor) Preview(ctx context.Context, checks []Check) (Book, error) {
	r, err := m.look(ctx, checks)
	book, unread := m.keeper.read(ctx)
	if unread != nil {
		r.results[bookCheck] = unkept(unread)
	}
	book.record(r)
	return book, err
}

// Round runs checks, opens and resolves their alerts, and returns all that are open.
// It fails only if it is interrupted: every other fault is an alert.
func (m *Monitor) Round(ctx context.Context, checks []Check) (Book, error) {
	r, err := m.look(ctx, checks)
	if err != nil {
		return Book{}, err
	}
	record := func(b *Book) {
		for _, channel := range m.channels {
			b.addRoute(channel.Name())
		}
		r.results[deliveryCheck] = b.failing(m.channels)
		b.record(r)
	}
	book, err := m.keeper.update(ctx, record)
	// Only the outcome of storing the round says how the book itself is.
	if r.results = (map[string]result{bookCheck: unkept(err)}); err != nil || book.has(bookCheck) {
		book, _ = m.keeper.update(ctx, record)
	}
	return book, nil
}

const bookCheck = "alerts"

func unkept(err error) result {
	if err == nil {
		return result{}
	}
	message := fmt.Sprintf("The run state's database is down or full, so no DAG can run, and alerts may come twice: %v", err)
	return result{findings: []Finding{{Kind: "state-down", Priority: P1, Message: printer.Brief(message, longestMessage)}}}
}

func (b Book) has(check string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(b.Alerts)), func(a Alert) bool { return a.Check == check })
}

// Deliver sends each channel the notices that it has yet to get. One that has
// just failed is left to rest, unless the caller is impatient.
func (m *Monitor) Deliver(ctx context.Context, impatient bool) error {
	failures := make([]error, len(m.channels))
	var sending sync.WaitGroup
	for i, channel := range m.channels {
		sending.Go(func() {
			if err := m.deliver(ctx, channel, impatient); err != nil {
				failures[i] = fmt.Errorf("alerts wait to be sent by %s: %w", channel.Name(), err)
			}
		})
	}
	sending.Wait()
	return errors.Join(failures...)
}

// deliver goes on whether or not the book can be stored, of which a round tells.
func (m *Monitor) deliver(ctx context.Context, channel notify.Channel, impatient bool) error {
	for {
		var due []Notice
		_, _ = m.keeper.update(ctx, func(b *Book) { due = b.claim(channel.Name(), m.now().UTC(), impatient) })
		if len(due) == 0 {
			return nil
		}
		err := channel.Send(ctx, compose(due, m.console))
		_, _ = m.keeper.update(ctx, func(b *Book) { b.settle(channel.Name(), due[len(due)-1].Number, err, m.now().UTC()) })
		if err != nil {
			return err
		}
	}
}

// Beat tells the dead man's switch, if there is one, that alerts would get out.
func (m *Monitor) Beat(ctx context.Context) error {
	if m.heartbeat == "" {
		return nil
	}
	if err := notify.Beat(ctx, m.heartbeat); err != nil {
		return fmt.Errorf("alerts.heartbeat: %w", err)
	}
	return nil
}

// Watch makes rounds and delivers until ctx ends, if there is any channel. It needs
// no worker, task or lease, as those are among the things that it watches.
func (m *Monitor) Watch(ctx context.Context, checks []Check, log *slog.Logger) {
	if len(m.channels) == 0 || !m.watching.TryLock() { // one is enough for a process
		return
	}
	defer m.watching.Unlock()
	ticker := time.NewTicker(watchEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if _, err := m.Round(ctx, checks); err != nil {
			return
		}
		if err := m.Deliver(ctx, false); err != nil && ctx.Err() == nil {
			log.Warn("will try again", "error", err)
		}
	}
}

// Silence replaces any silence of the same alerts.
func (m *Monitor) Silence(ctx context.Context, s Silence) (Book, error) {
	return m.keeper.update(ctx, func(b *Book) {
		b.unsilence(s.Of)
		b.Silences = append(b.Silences, s)
	})
}

// Unsilence ends a silence.
func (m *Monitor) Unsilence(ctx context.Context, of string) error {
	var was bool
	if _, err := m.keeper.update(ctx, func(b *Book) { was = b.unsilence(of) }); err != nil || was {
		return err
	}
	return fmt.Errorf("there is no silence of %q: 'sprocket alerts silences' lists them", of)
}
