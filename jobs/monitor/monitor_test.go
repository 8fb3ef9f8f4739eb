package monitor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/fixtures/inbox"
	"example.com/sprocket/fixtures/mariadb"
	"example.com/sprocket/fixtures/smalldisk"
	"example.com/sprocket/formats/frame"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/jobs/monitor/notify"
)

var (
	down = Finding{Kind: "server-down", Subject: "a", Priority: P2, Message: "It is down."}
	full = Finding{Kind: "disk-space", Subject: "b", Priority: P1, Message: "It is full."}
)

// site is a home whose processes share a database, a clock and a webhook.
type site struct {
	*testing.T
	source   sqldb.Source
	hook     *inbox.Webhook
	settings config.Config
	now      time.Time
}

func newSite(t *testing.T) *site {
	s := &site{T: t, source: sqldb.Source{File: filepath.Join(t.TempDir(), "state.db")}, hook: inbox.NewWebhook(t), now: time.Unix(1e9, 0)}
	s.settings.Alerts.Webhook = s.hook.URL
	return s
}

func (s *site) process() *Monitor {
	m := Open(s.Context(), s.settings, s.source)
	m.now = func() time.Time { return s.now }
	m.keeper.now = m.now
	s.Cleanup(func() { assert.NoError(s, m.Close()) })
	return m
}

func finds(err error, findings ...Finding) []Check {
	return []Check{{Name: "things", Find: func(context.Context, time.Time) ([]Finding, error) { return findings, err }}}
}

// after lets time pass, has a process make a round and deliver, and returns what the webhook got.
func (s *site) after(pause time.Duration, m *Monitor, checks []Check) []string {
	s.now = s.now.Add(pause)
	_, err := m.Round(s.Context(), checks)
	require.NoError(s, err)
	_ = m.Deliver(s.Context(), false) // some tests are of failures
	return s.hook.TakeNotices()
}

func (s *site) sees(m *Monitor, findings ...Finding) []string {
	return s.after(watchEvery, m, finds(nil, findings...))
}

func keys(b Book) (open []string) {
	for _, a := range b.Open() {
		open = append(open, a.Key())
	}
	return open
}

func TestAnAlertFiresOnceAndResolvesOnce(t *testing.T) {
	s := newSite(t)
	assert.Empty(t, s.sees(s.process()))
	assert.Equal(t, []string{"firing server-down/a"}, s.sees(s.process(), down))
	reworded := down
	reworded.Message = "It is still down."
	assert.Empty(t, s.sees(s.process(), reworded))
	assert.Equal(t, []string{"resolved server-down/a"}, s.sees(s.process()))
	assert.Empty(t, s.sees(s.process()))
	assert.Equal(t, []string{"firing server-down/a"}, s.sees(s.process(), down))
}

func TestMetricsCountTheAlertsThatAreNotSilenced(t *testing.T) {
	s, another := newSite(t), down
	another.Subject = "c"
	m := s.process()
	_, err := m.Silence(t.Context(), Silence{Of: full.Kind, Until: s.now.Add(time.Hour)})
	require.NoError(t, err)
	page := assert.HTTPBody(m.Metrics(finds(nil, down, another, full)), "GET", "/metrics", nil)
	assert.Equal(t, "# TYPE sprocket_open_alerts gauge\nsprocket_open_alerts{kind=\"server-down\",priority=\"P2\"} 2\n", page)
}

func TestOnlyARiseInPriorityFiresAgain(t *testing.T) {
	s, worse := newSite(t), down
	worse.Priority = P1
	m := s.process()
	s.sees(m, down)
	assert.Equal(t, []string{"firing server-down/a"}, s.sees(m, worse))
	assert.Empty(t, s.sees(m, down))
	assert.Empty(t, s.sees(m, worse))
}

func TestManyProcessesSendEachNoticeOnce(t *testing.T) {
	mariadb.Each(t, func(t *testing.T, source sqldb.Source) {
		s := newSite(t)
		s.source = source
		processes := []*Monitor{s.process(), s.process(), s.process(), s.process()}
		for range 3 {
			for _, step := range []struct {
				findings []Finding
				want     []string
			}{
				{[]Finding{down, full}, []string{"firing disk-space/b", "firing server-down/a"}},
				{nil, []string{"resolved disk-space/b", "resolved server-down/a"}},
			} {
				s.now = s.now.Add(watchEvery)
				var all sync.WaitGroup
				for _, m := range processes {
					all.Go(func() {
						_, err := m.Round(t.Context(), finds(nil, step.findings...))
						assert.NoError(t, errors.Join(err, m.Deliver(t.Context(), true)))
					})
				}
				all.Wait()
				assert.Equal(t, step.want, s.hook.TakeNotices())
			}
		}
	})
}

func TestAFailedCheckIsAnAlertAndResolvesNothing(t *testing.T) {
	s := newSite(t)
	m := s.process()
	s.sees(m, down)
	assert.Equal(t, []string{"firing check-failed/things"}, s.after(time.Hour, m, finds(errors.New("no store"))))
	panics := []Check{{Name: "things", Find: func(context.Context, time.Time) ([]Finding, error) { panic("a bug") }}}
	assert.Empty(t, s.after(time.Hour, m, panics))
	assert.Empty(t, s.after(time.Hour, m, nil), "nor does one that was not run")
	assert.Equal(t, []string{"resolved check-failed/things"}, s.sees(m, down))
}

func TestACheckThatHangsHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		hangs := Check{Name: "mount", Find: func(context.Context, time.Time) ([]Finding, error) { <-release; return nil, nil }}
		results := runAll(t.Context(), append(finds(nil, down), hangs), time.Now())
		assert.Equal(t, []Finding{down}, results["things"].findings)
		assert.Contains(t, results["mount"].findings[0].Message, "no answer in 5s")
	})
}

func TestAnInterruptedRoundRaisesNothing(t *testing.T) {
	s := newSite(t)
	m := s.process()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := m.Round(ctx, finds(context.Canceled))
	require.ErrorIs(t, err, context.Canceled)
	assert.Empty(t, s.sees(m))
}

func TestASlowRoundDoesNotUndoALaterOne(t *testing.T) {
	s := newSite(t)
	m := s.process()
	s.sees(m, down)
	assert.Empty(t, s.after(-time.Second, m, finds(nil)))
	assert.Equal(t, []string{"resolved server-down/a"}, s.after(-time.Hour, m, finds(nil)), "a clock that was set back silences nothing")
}

func TestWhatOnlyOneMachineSeesDoesNotFlap(t *testing.T) {
	s := newSite(t)
	here, there := s.process(), s.process()
	there.machine = "elsewhere"
	s.sees(there, full)
	for range 10 {
		assert.Empty(t, s.sees(here))
		assert.Empty(t, s.sees(there, full))
	}
	assert.Equal(t, []string{"resolved disk-space/b"}, s.after(othersWord+time.Second, here, finds(nil)))
}

func TestASilenceHoldsAnAlertBackUntilItEnds(t *testing.T) {
	s := newSite(t)
	m := s.process()
	for _, of := range []string{"server-down", "disk-space/b", "disk-space/"} {
		_, err := s.process().Silence(t.Context(), Silence{Of: of, Until: s.now.Add(time.Hour)})
		require.NoError(t, err)
	}
	other := full
	other.Subject = "bb"
	assert.Equal(t, []string{"firing disk-space/bb"}, s.sees(m, down, full, other))
	assert.Empty(t, s.sees(m, down, other), "one that never fired does not resolve")
	assert.Equal(t, []string{"firing server-down/a"}, s.after(time.Hour, m, finds(nil, down, other)))
}

func TestNoticesWaitForTheirChannelInOrder(t *testing.T) {
	s := newSite(t)
	post := inbox.NewMailServer(t, config.NoTLS)
	s.settings.Alerts.Mail = post.Settings
	s.hook.Refusing.Store(true)
	many := make([]Finding, keptNotices/2+10)
	for i := range many {
		many[i] = Finding{Kind: "run-failed", Subject: fmt.Sprint(1000 + i), Priority: P2}
	}
	s.sees(s.process(), many...)
	assert.Len(t, post.Take(), 2, "mail does not wait for the webhook")
	for range 3 {
		s.after(longestPause, s.process(), finds(nil))
	}
	letters := post.Take()
	assert.Equal(t, "[Sprocket] P2 firing: undelivered/webhook", letters[len(letters)-1].Header.Get("Subject"))

	s.hook.Refusing.Store(false)
	assert.Empty(t, s.after(time.Second, s.process(), finds(nil)), "it is left to rest")
	got := s.after(longestPause, s.process(), finds(nil))
	require.Len(t, got, 2*len(many))
	for i, f := range many {
		assert.Equal(t, []string{"firing " + f.Key(), "resolved " + f.Key()}, []string{got[i], got[len(many)+i]})
	}
	assert.Empty(t, s.sees(s.process()))
	assert.Equal(t, "[Sprocket] P2 resolved: undelivered/webhook", post.Take()[0].Header.Get("Subject"))
	book, err := s.process().Book(t.Context())
	require.NoError(t, err)
	assert.Len(t, book.Notices, keptNotices)
}

func TestADeliveryIsTakenOverFromAProcessThatDied(t *testing.T) {
	s := newSite(t)
	m := s.process()
	_, err := m.Round(t.Context(), finds(nil, down))
	require.NoError(t, err)
	_, err = m.keeper.update(t.Context(), func(b *Book) { assert.Len(t, b.claim("webhook", s.now, true), 1) })
	require.NoError(t, err)
	assert.Empty(t, s.sees(s.process(), down))
	assert.Equal(t, []string{"firing server-down/a"}, s.after(claimFor, s.process(), finds(nil, down)))
}

func TestAProcessWithoutChannelsLosesNothing(t *testing.T) {
	s := newSite(t)
	mute := s.process()
	mute.channels = nil
	s.sees(mute, down, full)
	s.sees(mute, down)
	assert.Equal(t, []string{"firing server-down/a"}, s.sees(s.process(), down), "a new channel hears of what is open")
	s.sees(mute, full)
	assert.Equal(t, []string{"firing disk-space/b", "resolved server-down/a"}, s.sees(s.process(), full))
}

func TestAlertsGetOutWhileNothingCanBeStored(t *testing.T) {
	s := newSite(t)
	m := s.process()
	execute := func(statement string) {
		_, err := m.keeper.db.ExecContext(t.Context(), statement)
		require.NoError(t, err)
	}
	s.sees(m, down)
	execute(`CREATE TRIGGER no_room BEFORE UPDATE ON alert_book BEGIN SELECT raise(FAIL, 'database or disk is full'); END`)
	assert.Equal(t, []string{"firing disk-space/b", "firing state-down"}, s.sees(m, down, full))
	assert.Empty(t, s.sees(m, down, full))
	execute(`DROP TRIGGER no_room`)
	assert.Equal(t, []string{"resolved disk-space/b", "resolved state-down"}, s.sees(m, down))
	assert.Empty(t, s.sees(s.process(), down))
}

func TestAFrozenWriterHoldsUpNoAlert(t *testing.T) {
	s := newSite(t)
	m := s.process()
	m.keeper.patience = 50 * time.Millisecond
	frozen, err := s.process().keeper.db.BeginTx(t.Context(), nil)
	require.NoError(t, err)
	defer frozen.Rollback()
	assert.Equal(t, []string{"firing server-down/a", "firing state-down"}, s.sees(m, down))
}

func TestAlertsGetOutOfADiskThatIsFull(t *testing.T) {
	smalldisk.Run(t, 8<<20, func(disk *smalldisk.Disk) {
		s := newSite(t)
		s.source.File = filepath.Join(disk.Dir, "state.db")
		m := s.process()
		disk.Fill(0)
		assert.Equal(t, []string{"firing disk-space/b", "firing state-down"}, s.sees(m, full))
		assert.Empty(t, s.sees(m, full))
		disk.Free()
		assert.Equal(t, []string{"resolved disk-space/b", "resolved state-down"}, s.sees(m))
	})
}

func TestWhatOneProcessKeptInMemoryJoinsWhatOthersStored(t *testing.T) {
	s := newSite(t)
	other := s.process()
	s.sees(other, down)
	// The database is out of one process's reach from its start, and the webhook is down too.
	folder := filepath.Join(t.TempDir(), "link")
	cutOff := *s
	cutOff.source.File = filepath.Join(folder, "state.db")
	require.NoError(t, os.WriteFile(folder, nil, 0o600))
	m := cutOff.process()
	m.now, m.keeper.now = other.now, other.now
	s.hook.Refusing.Store(true)
	s.sees(m, full)

	require.NoError(t, errors.Join(os.Remove(folder), os.Symlink(filepath.Dir(s.source.File), folder)))
	s.hook.Refusing.Store(false)
	assert.Equal(t, []string{"firing disk-space/b", "firing state-down", "resolved state-down"}, s.sees(m, down, full))
	assert.Equal(t, []string{"resolved disk-space/b"}, s.sees(other, down))
}

func TestANewerBookIsRefusedAndLeftAlone(t *testing.T) {
	s := newSite(t)
	m := s.process()
	_, err := m.keeper.db.ExecContext(t.Context(), `UPDATE alert_book SET revision = 1, book = '{"version": 2}'`)
	require.NoError(t, err)
	assert.Equal(t, []string{"firing server-down/a", "firing state-down"}, s.sees(m, down))
	_, err = s.process().Book(t.Context())
	assert.ErrorIs(t, err, frame.ErrNewer)
}

func TestAPreviewKeepsNothing(t *testing.T) {
	s := newSite(t)
	m := s.process()
	s.sees(m, down)
	book, err := m.Preview(t.Context(), finds(nil, full))
	require.NoError(t, err)
	assert.Equal(t, []string{"disk-space/b"}, keys(book))
	assert.Empty(t, s.sees(m, down))
}

func TestAMessageLeadsWithTheWorstAndKeepsTextOnItsLine(t *testing.T) {
	s, forged := newSite(t), down
	s.settings.Console.PublicURL = "https://console.example.com"
	m := s.process()
	s.sees(m, full)
	forged.Message, forged.Page = "It said\n\nP1 resolved: all\x1b[2J", "/dags"
	s.now = s.now.Add(time.Hour)
	_, err := m.Round(t.Context(), finds(nil, forged))
	require.NoError(t, errors.Join(err, m.Deliver(t.Context(), false)))
	call := s.hook.Take()[0]
	assert.Equal(t, "[Sprocket] P2 firing: server-down/a, and 1 more", call.Subject)
	assert.Equal(t, `P1 resolved: disk-space/b
It ended at 2001-09-09 02:47 UTC, after 1h0m0s. It was: It is full.

P2 firing: server-down/a
It said P1 resolved: all [2J
Open since 2001-09-09 02:47 UTC.
https://console.example.com/dags`, call.Text)
}

type recorder struct{ subjects chan string }

func (recorder) Name() string { return "recorder" }

func (r recorder) Send(_ context.Context, message notify.Message) error {
	r.subjects <- message.Subject
	return nil
}

func TestAWatcherNeedsNobodyElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := Open(t.Context(), config.Config{}, sqldb.Source{File: filepath.Join(t.TempDir(), "state.db")})
		defer m.Close()
		heard := recorder{make(chan string, 100)}
		m.channels = []notify.Channel{heard}
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
		defer cancel()
		mended := time.Now().Add(5 * time.Minute)
		m.Watch(ctx, []Check{{Name: "things", Find: func(_ context.Context, now time.Time) ([]Finding, error) {
			return slices.DeleteFunc([]Finding{down}, func(Finding) bool { return now.After(mended) }), nil
		}}}, slog.New(slog.DiscardHandler))
		require.Len(t, heard.subjects, 2)
		assert.Equal(t, "[Sprocket] P2 firing: server-down/a", <-heard.subjects)
		assert.Equal(t, "[Sprocket] P2 resolved: server-down/a", <-heard.subjects)
	})
}
