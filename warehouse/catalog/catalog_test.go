package catalog

import (
	"database/sql"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"example.com/sprocket/fixtures/mariadb"
	"example.com/sprocket/internal/sqldb"
)

const example = "../../fixtures/example/catalog"

// Headers with the required columns alone.
const (
	networksHeader   = "id,name\n"
	videosHeader     = "id,network_id,key,title\n"
	agreementsHeader = "id,owner_id,distributor_id,seller_id,owner_share,distributor_share,start,end\n"
	lineItemColumns  = "id,network_id,advertiser,name,priority,start,end,price_model,price"
)

// files is a folder's content, by name.
type files map[string]string

func (f files) write(t testing.TB) string {
	dir := t.TempDir()
	for name, text := range f {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

// fixture is a catalog under test.
type fixture struct {
	*Catalog
	t testing.TB
}

func open(t testing.TB, source sqldb.Source) fixture {
	c, err := Open(t.Context(), source)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, c.Close()) })
	return fixture{c, t}
}

func openSQLite(t testing.TB) fixture {
	return open(t, sqldb.Source{File: filepath.Join(t.TempDir(), "catalog.db")})
}

// onBoth runs a test on each database, with networks 1, 2 and 3 at revision 1.
func onBoth(t *testing.T, test func(*testing.T, fixture)) {
	mariadb.Each(t, func(t *testing.T, source sqldb.Source) {
		c := open(t, source)
		c.load(files{"networks.csv": "id,name,timezone\n1,One,America/New_York\n2,Two,Asia/Kolkata\n3,Three,\n"})
		test(t, c)
	})
}

func (c fixture) load(f files) Summary {
	c.t.Helper()
	summary, err := c.Import(c.t.Context(), f.write(c.t))
	require.NoError(c.t, err)
	return summary
}

// refuse returns the problems of an import, having checked that it changed nothing.
func (c fixture) refuse(f files) (problems []string) {
	c.t.Helper()
	before, revision, dir := c.exported(), c.revision(), f.write(c.t)
	_, err := c.Import(c.t.Context(), dir)
	var invalid *InvalidError
	require.ErrorAs(c.t, err, &invalid)
	require.Equal(c.t, before, c.exported())
	require.Equal(c.t, revision, c.revision())
	for _, problem := range invalid.Problems {
		problems = append(problems, strings.ReplaceAll(problem.Error(), dir+string(filepath.Separator), ""))
	}
	return problems
}

func (c fixture) remove(table Table, ids ...int64) Summary {
	c.t.Helper()
	summary, err := c.Remove(c.t.Context(), table, ids...)
	require.NoError(c.t, err)
	return summary
}

func (c fixture) exported() files {
	dir, all := c.t.TempDir(), files{}
	require.NoError(c.t, c.Export(c.t.Context(), dir))
	entries, err := os.ReadDir(dir)
	require.NoError(c.t, err)
	for _, entry := range entries {
		text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		require.NoError(c.t, err)
		all[entry.Name()] = string(text)
	}
	return all
}

// rows returns a table as it is exported, without the header.
func (c fixture) rows(table Table) string {
	_, rows, _ := strings.Cut(c.exported()[string(table)+".csv"], "\n")
	return rows
}

func (c fixture) revision() uint32 {
	revision, err := c.Revision(c.t.Context())
	require.NoError(c.t, err)
	return revision
}

func (c fixture) version(table Table) string {
	version, err := c.Version(c.t.Context(), table)
	require.NoError(c.t, err)
	return version
}

func (c fixture) rowRevisions(table Table) map[int64]int64 {
	var id, revision int64
	revisions := map[int64]int64{}
	require.NoError(c.t, sqldb.Each(c.t.Context(), c.db, "SELECT id, revision FROM "+string(table), nil, []any{&id, &revision}, func() error {
		revisions[id] = revision
		return nil
	}))
	return revisions
}

func (c fixture) names(table Table) []Name { return c.namesIn(table, everyID) }

func (c fixture) namesIn(table Table, ids IDs) (names []Name) {
	for name, err := range c.NamesIn(c.t.Context(), table, ids) {
		require.NoError(c.t, err)
		names = append(names, name)
	}
	return names
}

// lines returns line(1) to line(n), each ended.
func lines(n int, line func(i int) string) string {
	var b strings.Builder
	for i := 1; i <= n; i++ {
		b.WriteString(line(i) + "\n")
	}
	return b.String()
}

func TestSchemaHasTheDescribedColumns(t *testing.T) {
	onBoth(t, func(t *testing.T, c fixture) {
		for _, table := range tables {
			rows, err := c.db.QueryContext(t.Context(), "SELECT * FROM "+string(table.name))
			require.NoError(t, err)
			stored, err := rows.Columns()
			require.NoError(t, err)
			require.NoError(t, rows.Err())
			require.NoError(t, rows.Close())
			assert.ElementsMatch(t, append(table.columnNames(), "revision", "archived"), stored, table.name)
		}
	})
}

func TestInterruptedMigrationIsRepeated(t *testing.T) {
	mariadb.Each(t, func(t *testing.T, source sqldb.Source) {
		c := open(t, source)
		c.load(files{"networks.csv": networksHeader + "1,One\n"})
		_, err := c.db.ExecContext(t.Context(), "DELETE FROM catalog_migrations WHERE version_id = 1")
		require.NoError(t, err)
		assert.Equal(t, c.exported(), open(t, source).exported())
	})
}

func TestRevisionsAndVersionsFollowChanges(t *testing.T) {
	onBoth(t, func(t *testing.T, c fixture) {
		networks, videos := c.version(Networks), c.version(Videos)

		summary := c.load(files{"networks.csv": networksHeader + "1,One\n2,Two\n", "videos.csv": videosHeader})
		assert.Equal(t, Summary{Revision: 1, Tables: []Tally{{Table: Networks, Unchanged: 2}, {Table: Videos}}}, summary)
		assert.Equal(t, networks, c.version(Networks))

		summary = c.load(files{"networks.csv": networksHeader + "1,One\n2,two\n4,Four\n"})
		assert.Equal(t, Summary{Revision: 2, Tables: []Tally{{Table: Networks, Added: 1, Changed: 1, Unchanged: 1}}, Reported: true}, summary)
		assert.NotEqual(t, networks, c.version(Networks))
		networks = c.version(Networks)

		c.remove(Networks, 3)
		assert.EqualValues(t, 3, c.revision())
		assert.Equal(t, map[int64]int64{1: 1, 2: 2, 3: 3, 4: 2}, c.rowRevisions(Networks))
		assert.NotEqual(t, networks, c.version(Networks))
		assert.Equal(t, videos, c.version(Videos))
		assert.NotEqual(t, videos, openSQLite(t).version(Videos))
	})
}

func TestAdvancePast(t *testing.T) {
	onBoth(t, func(t *testing.T, c fixture) {
		for _, step := range []struct{ past, want uint32 }{{0, 1}, {1, 2}, {40, 41}, {7, 41}, {maxAdvance, maxAdvance + 1}} {
			require.NoError(t, c.AdvancePast(t.Context(), step.past))
			assert.Equal(t, step.want, c.revision())
		}
		assert.ErrorContains(t, c.AdvancePast(t.Context(), math.MaxUint32), "past the limit")
		assert.EqualValues(t, maxAdvance+2, c.remove(Networks, 1).Revision)
	})
}

func TestProcessesThatStartTogetherTakeTurns(t *testing.T) {
	mariadb.Each(t, func(t *testing.T, source sqldb.Source) {
		const writers = 6
		var (
			group errgroup.Group
			keys  [writers][32]byte
		)
		for i := range writers {
			dir := files{
				"networks.csv": networksHeader + "1,One\n",
				"videos.csv":   videosHeader + fmt.Sprintf(",1,shared,Shared\n,1,own-%d,Own\n", i),
			}.write(t)
			group.Go(func() error {
				c, err := Open(t.Context(), source)
				if err != nil {
					return err
				}
				defer c.Close()
				if keys[i], err = c.ViewerKey(t.Context()); err == nil {
					_, err = c.Import(t.Context(), dir)
				}
				return err
			})
		}
		require.NoError(t, group.Wait())

		c := open(t, source)
		assert.EqualValues(t, writers, c.revision())
		assert.Len(t, c.names(Videos), writers+1)
		other, err := openSQLite(t).ViewerKey(t.Context())
		require.NoError(t, err)
		for _, key := range keys {
			assert.Equal(t, keys[0], key)
			assert.NotEqual(t, other, key)
		}
	})
}

func TestReadersDoNotWaitForAWriter(t *testing.T) {
	mariadb.Each(t, func(t *testing.T, source sqldb.Source) {
		writer := open(t, source)
		writer.load(files{"networks.csv": networksHeader + "1,Before\n"})
		require.NoError(t, writer.exclusively(t.Context(), func(tx *sql.Tx) error {
			_, err := tx.ExecContext(t.Context(), "UPDATE networks SET name = 'After'")
			assert.Equal(t, []Name{{ID: 1, Name: "Before"}}, open(t, source).names(Networks))
			return err
		}))
	})
}
