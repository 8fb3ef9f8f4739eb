package main

import (
	"database/sql"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/fixtures/mariadb"
	"example.com/sprocket/fixtures/memcached"
	"example.com/sprocket/fixtures/minio"
	"example.com/sprocket/fixtures/ramdisk"
	"example.com/sprocket/formats/rollout"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/store"
)

// A centre is a publisher whose catalog is in MariaDB and whose store is in MinIO.
type centre struct {
	publisher
	database *mariadb.Mortal
	bucket   *minio.Server
}

func newCentre(t *testing.T) centre {
	mariadb.Need(t)
	c := centre{bucket: minio.Start(t)}
	var err error
	c.database, err = mariadb.Run(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, c.database.Close()) })
	c.publisher = newPublisherWith(t, c.bucket.YAML("central")+fmt.Sprintf("catalog: {mysql: %q}\n", c.database.DSN))
	return c
}

// An outpost is a datacenter that reaches the centre only over its link.
type outpost struct {
	publisher
	*link
	replica string
	pusher  *exec.Cmd
	server  adServer
}

// open starts a datacenter, with some settings under that key besides its name.
func (c centre) open(name, settings string) *outpost {
	o := &outpost{publisher: c.publisher, link: newLink(c.T)}
	replica, err := c.database.Replica(c.Context(), o.to(c.database.Addr()))
	require.NoError(c, err)
	c.Cleanup(func() { require.NoError(c, replica.Close()) })
	o.home, o.replica = config.Home(ramdisk.TempDir(c)), replica.DSN
	o.configure(strings.Replace(c.bucket.YAML("central"), c.bucket.Addr, o.to(c.bucket.Addr), 1) + fmt.Sprintf(`
datacenter: {name: %s, %s}
catalog: {replica: %q}
cache: {memcached: [%q], wait: 10s}
serve: {ship_every: 200ms, feedback_every: 500ms, canary_for: 0s}
`, name, settings, replica.DSN, memcached.Start(c.T).Addr))
	o.start()
	return o
}

// count returns the rows in a table of the replica, and 0 until there is one.
func (o *outpost) count(table string) (rows int) {
	db, err := sql.Open("mysql", o.replica)
	require.NoError(o.publisher, err)
	defer db.Close()
	_ = db.QueryRowContext(o.publisher.Context(), "SELECT count(*) FROM "+table).Scan(&rows)
	return rows
}

func (o *outpost) start() {
	o.startPusher()
	o.server = o.serve()
}

func (o *outpost) startPusher() {
	pusher, said := o.command("pusher"), new(strings.Builder)
	o.pusher, pusher.Stderr = pusher, said
	require.NoError(o.publisher, pusher.Start())
	o.publisher.Cleanup(func() {
		if _ = pusher.Wait(); o.publisher.Failed() {
			o.publisher.Logf("the pusher said:\n%s", said)
		}
	})
}

// lineFor gives the line that a viewer gets, or 0.
func (o *outpost) lineFor(viewer string) int {
	for _, ad := range o.ads(o.server.url + adTag + "&viewer=" + viewer) {
		return ad.Line
	}
	return 0
}

func (c centre) untilStates(want ...string) {
	c.Helper()
	c.until(func() bool {
		var states []string
		for _, row := range slices.Collect(strings.Lines(c.must("datacenters", "list", "--format", "csv")))[1:] {
			states = append(states, strings.Join(strings.Split(row, ",")[:3], " "))
		}
		return slices.Equal(states, want)
	})
}

func TestADatacenterThatIsCutOffServesOnAndIsCountedWhenItReturns(t *testing.T) {
	const promised, spare, capped, later = 1, 2, 3, 4
	c := newCentre(t)
	c.publish(rows{}.
		book(promised, cells{"priority": "guaranteed", "goal": 1_000_000, "pacing": "asap"}, nil, nil).
		book(spare, nil, nil, nil).
		book(capped, cells{"priority": "sponsorship", "frequency_cap": "1/day"}, nil, nil))
	own := c.bucket.Settings("east")
	east := c.open("east", fmt.Sprintf("store: {s3: {endpoint: %q, bucket: %s, prefix: %s, access_key: %s, secret_key: %s}}",
		own.Endpoint, own.Bucket, own.Prefix, own.AccessKey, own.SecretKey))
	east.startPusher() // a second
	west := c.open("west", "")
	c.untilStates("east current 1", "west current 1")
	assert.NoDirExists(t, east.home.Datacenter())
	assert.ErrorContains(t, west.command("catalog", "import", exampleCatalog).Run(), "exit status 1")
	for _, o := range []*outpost{east, west} {
		c.untilServing(o.server, promised)
		assert.Equal(t, capped, o.lineFor("ann"), "each has a cache of its own")
	}
	var sent int
	play := func(from, to *outpost) {
		c.get(to.server.at(c.oneAd(from.server.url + adTag).Impression))
		sent++
	}
	counted := func() bool {
		c.backfill()
		return c.selects("SELECT coalesce(sum(impressions), 0) FROM delivery")[0] == fmt.Sprint(sent)
	}
	play(east, west)
	play(west, east)
	c.until(counted)

	west.cut()
	before := sent
	play(east, west)
	play(west, west)
	c.add(rows{}.book(promised, cells{"priority": "guaranteed", "goal": 1_000_000, "status": "paused"}, nil, nil))
	c.untilServing(east.server, spare)

	// Neither needs the centre to start.
	west.server.kill()
	killed := time.Now()
	require.NoError(t, west.pusher.Process.Kill())
	west.start()
	assert.Equal(t, promised, c.lineServed(west.server), "it paces from its last counts, and has not heard of the pause")
	assert.Equal(t, []int{promised, capped, promised}, []int{west.lineFor("ann"), west.lineFor("bob"), west.lineFor("bob")})
	newcomer := west.serve()
	assert.Equal(t, spare, c.lineServed(newcomer), "one without counts serves no line with a goal")
	newcomer.kill()
	assert.Contains(t, west.must("rollout", "status"), "stable")
	play(west, west)
	c.untilStates("east current 1", "west silent 1")
	c.backfill()
	assert.Equal(t, []string{fmt.Sprint(before)}, c.selects("SELECT sum(impressions) FROM delivery"))

	// Its pusher will be heard before its logs are, so its server says how far those reach back.
	unshipped := func(since func(time.Time) bool) func() bool {
		return func() bool {
			servers, _ := rollout.NewBoard(store.Folder(west.home.Datacenter())).Servers(t.Context())
			return slices.ContainsFunc(servers, func(s rollout.Server) bool { return s.Alive(time.Now()) && since(s.Unshipped) })
		}
	}
	c.until(unshipped(func(since time.Time) bool { return !since.IsZero() && since.Before(killed) }))
	west.mend()
	c.until(unshipped(time.Time.IsZero))
	c.untilServing(west.server, spare)
	c.until(counted)
	assert.Equal(t, []string{"0"}, c.selects("SELECT sum(duplicates) FROM ledger"))

	// One command at the centre rolls both back.
	c.add(rows{}.book(later, cells{"price": 50}, nil, nil))
	c.untilServing(west.server, later)
	c.untilStates("east current 1", "west current 1")
	assert.Contains(t, c.must("rollout", "back"), "datacenters are told")
	c.untilServing(east.server, spare)
	c.untilServing(west.server, spare)
	c.must("rollout", "resume")
	c.untilServing(east.server, later)
	c.untilServing(west.server, later)

	// Without a push, only the replica can tell a server of a new video's midroll.
	require.NoError(t, west.pusher.Process.Kill())
	c.add(rows{"videos": {{"id": 2, "network_id": 1, "key": "new", "title": "New", "duration": 900, "cue_points": "420"}}})
	c.until(func() bool { return west.count("videos") == 2 })
	c.until(func() bool {
		return strings.Contains(string(c.get(west.server.url+"/vmap?site=web&video=new")), "00:07:00")
	})
}
