package sqldb_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"example.com/sprocket/fixtures/mariadb"
	"example.com/sprocket/internal/sqldb"
)

var (
	older = sqldb.Schema{Name: "things", Migrations: []string{
		"CREATE TABLE things (id {id}, code {key} UNIQUE) {table};\nINSERT INTO things VALUES (1, '007');\n",
	}}
	newer = sqldb.Schema{Name: "things", Migrations: append(older.Migrations, "INSERT INTO things VALUES (2, 'a'), (3, 'A'), (4, 'a ');\n")}
)

func TestMigrationsRunOnceAndOnlyForwards(t *testing.T) {
	mariadb.Each(t, func(t *testing.T, source sqldb.Source) {
		for _, schema := range []sqldb.Schema{older, newer} {
			var together errgroup.Group
			for range 4 {
				together.Go(func() error {
					db, err := sqldb.Open(t.Context(), source, schema)
					if err != nil {
						return err
					}
					return db.Close()
				})
			}
			require.NoError(t, together.Wait())
		}

		db, err := sqldb.Open(t.Context(), source, newer)
		require.NoError(t, err)
		defer db.Close()
		for code, want := range map[string]int{"007": 1, "7": 0, "a": 1} {
			var found int
			require.NoError(t, db.QueryRowContext(t.Context(), "SELECT count(*) FROM things WHERE code = ?", code).Scan(&found))
			assert.Equal(t, want, found, code)
		}

		_, err = sqldb.Open(t.Context(), source, older)
		assert.ErrorContains(t, err, "a newer Sprocket")
	})
}
