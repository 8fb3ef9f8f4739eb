package dags_test

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/adserve/spool"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/jobs/probe"
	"example.com/sprocket/warehouse/arrivals"
)

func TestWhatADeadServerWroteIsHeldAgainstTheJournal(t *testing.T) {
	for name, c := range map[string]struct {
		befalls func(t *testing.T, file string, ship func())
		want    []string
	}{
		"a neighbour ships it": {befalls: func(*testing.T, string, func()) {}},
		"it is shipped twice": {befalls: func(t *testing.T, file string, ship func()) {
			content, err := os.ReadFile(file)
			require.NoError(t, err)
			ship()
			require.NoError(t, os.WriteFile(file, content, 0o600))
		}},
		"it is deleted": {want: []string{"logs-missing"}, befalls: func(t *testing.T, file string, _ func()) {
			require.NoError(t, os.Remove(file))
		}},
		"it is damaged, and shipped twice": {want: []string{"logs-missing"}, befalls: func(t *testing.T, file string, ship func()) {
			content, err := os.ReadFile(file)
			require.NoError(t, err)
			content[len(content)-1]++
			require.NoError(t, os.WriteFile(file, content, 0o600))
			ship()
			require.NoError(t, os.WriteFile(file, content, 0o600))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, dir, files, now := t.Context(), t.TempDir(), store.Folder(t.TempDir()), time.Now()
			index, err := arrivals.OpenHome(ctx, config.Default(config.Home(t.TempDir())), files)
			require.NoError(t, err)
			defer index.Close()
			kinds := func(at time.Time) (kinds []string) {
				require.NoError(t, probe.Discharge(ctx, files, index))
				findings, err := probe.CheckLogs(ctx, files, index, at)
				require.NoError(t, err)
				for _, f := range findings {
					kinds = append(kinds, f.Kind)
				}
				return kinds
			}

			log, err := spool.Open(ctx, dir)
			require.NoError(t, err)
			for _, id := range []string{"a", "b"} {
				at := adlog.Millis(now.UnixMilli())
				record := adlog.Record{Transaction: []byte(id), Context: adlog.Context{RequestTime: at, Site: 1}, Time: at}
				require.NoError(t, log.Append(record.AppendRow(nil)))
			}
			account, accounts := fleet.Account{Server: "a@b~c", Until: now, Overdue: now.Add(time.Minute)}, fleet.NewAccounts(files)
			account.Run, account.Written = log.Written()
			require.NoError(t, log.Sign())
			require.NoError(t, accounts.PostAccount(ctx, account))
			require.NoError(t, log.Close())
			assert.Empty(t, kinds(now))
			assert.Equal(t, []string{"logs-stranded"}, kinds(now.Add(time.Hour)))

			shipper := spool.Shipper{Store: files, Check: func(context.Context) error { return nil }, Log: slog.New(slog.DiscardHandler)}
			ship := func() { require.NoError(t, shipper.Adopt(ctx, dir, "a")) }
			left, err := filepath.Glob(filepath.Join(dir, "*.spool"))
			require.NoError(t, err)
			c.befalls(t, left[0], ship)
			ship()
			assert.Equal(t, c.want, kinds(now.Add(time.Hour)))
			kept, err := accounts.All(ctx)
			require.NoError(t, err)
			assert.Len(t, kept, len(c.want), "an account stays only while something is missing")
		})
	}
}
