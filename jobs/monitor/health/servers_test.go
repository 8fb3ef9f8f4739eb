package health

import (
	"fmt"
	"testing"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/stretchr/testify/assert"

	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/formats/rollout"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/store"
)

var now = time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)

func (f findings) keys() (keys []string) {
	for _, finding := range f {
		keys = append(keys, fmt.Sprint(finding.Priority, " ", finding.Key()))
	}
	return keys
}

func TestALivingServerIsJudgedByItsPost(t *testing.T) {
	recent := func(c rollout.Counts) rollout.Health { return rollout.Health{Recent: c} }
	disk := func(free, size uint64) rollout.Health {
		return rollout.Health{Disk: store.Space{Free: free, Size: size}}
	}
	for _, c := range []struct {
		health rollout.Health
		want   string
	}{
		{rollout.Health{Counts: rollout.Counts{Answers: 100, Failed: 100, Slow: 100}}, ""}, // long ago
		{recent(rollout.Counts{Answers: 4, Failed: 4, Slow: 4}), ""},
		{recent(rollout.Counts{Answers: 1000, Failed: 9, Shed: 9, Slow: 9}), ""},
		{recent(rollout.Counts{Answers: 1000, Failed: 10}), "P2 server-errors/a@h"},
		{recent(rollout.Counts{Answers: 1000, Errors: 10}), "P2 server-errors/a@h"},
		{recent(rollout.Counts{Answers: 1000, Shed: 100}), "P1 server-errors/a@h"},
		{recent(rollout.Counts{Answers: 1000, Slow: 10}), "P2 server-slow/a@h"},
		{rollout.Health{Problem: "no room"}, "P2 server-problem/a@h"},
		{rollout.Health{Unshipped: now.Add(-3 * time.Minute)}, ""},
		{rollout.Health{Unshipped: now.Add(-11 * time.Minute)}, "P2 logs-unshipped/a@h"},
		{disk(60*humanize.MByte, 64*humanize.MByte), ""},
		{disk(humanize.TByte, 100*humanize.TByte), ""},
		{disk(9*humanize.GByte, 100*humanize.GByte), "P3 disk-space/a@h"},
		{disk(4*humanize.GByte, 100*humanize.GByte), "P2 disk-space/a@h"},
		{disk(0, 64*humanize.MByte), "P1 disk-space/a@h"},
	} {
		var found findings
		found.ofServers([]rollout.Server{{ID: "a@h~1", Seen: now, Health: c.health}}, now)
		assert.Equal(t, "["+c.want+"]", fmt.Sprint(found.keys()), "%+v", c.health)
	}
}

func TestADeadServerIsWorseIfItWasTheLast(t *testing.T) {
	judged := func(living ...fleet.ID) []string {
		servers := []rollout.Server{{ID: "a@h~1", Seen: now.Add(-time.Minute)}}
		for _, id := range living {
			servers = append(servers, rollout.Server{ID: id, Seen: now})
		}
		var found findings
		found.ofServers(servers, now)
		return found.keys()
	}
	assert.Equal(t, []string{"P1 server-down/a@h"}, judged())
	assert.Equal(t, []string{"P2 server-down/a@h"}, judged("b@h~2"))
	assert.Empty(t, judged("a@h~2"), "it has been restarted")
}

func TestALedgerThatDoesNotAddUpIsFoundByMonth(t *testing.T) {
	row := func(hoursAgo int, fates table.Fates) table.LedgerRow {
		return table.LedgerRow{Hour: table.Timestamp(now.Add(-time.Duration(hoursAgo) * time.Hour).UnixMicro()), Fates: fates}
	}
	var found findings
	found.ofLedger([]table.LedgerRow{
		row(2400, table.Fates{DamagedBytes: 1}),
		row(4, table.Fates{Records: 10, Counted: 4, Duplicates: 3, Expired: 2, Invalid: 1}),
		row(3, table.Fates{Records: 10, Counted: 9}),
		row(2, table.Fates{DamagedBytes: 500}),
		row(1, table.Fates{DamagedBytes: 1500}),
	}, now)
	assert.Equal(t, []string{"P1 ledger-unbalanced/2026-06", "P3 logs-damaged/2026-02", "P2 logs-damaged/2026-06"}, found.keys())
	assert.Equal(t, "2.0 kB of logs are damaged, and their records not counted, in the hour from 2026-06-01 10:00 UTC and 1 later.", found[2].Message)
}
