package query

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/generation"
	"example.com/sprocket/warehouse/node"
)

func TestADatabaseIsRenewedUnderItsResults(t *testing.T) {
	ctx, settings := t.Context(), config.Default(config.Home(t.TempDir()))
	d, err := OpenDatabase(ctx, node.New(settings, store.Folder(settings.Home.Store())), 0)
	require.NoError(t, err)
	result, err := d.Hold(ctx, "SELECT 7")
	require.NoError(t, err)
	first := d.db
	for number := range int64(renewEvery + 1) {
		assert.Same(t, first, d.db)
		require.NoError(t, d.Follow(ctx, generation.Generation{Number: number + 1}))
	}
	assert.NotSame(t, first, d.db)

	var old, fresh int
	require.NoError(t, result.conn.QueryRowContext(ctx, "FROM held").Scan(&old))
	require.NoError(t, d.QueryRow(ctx, "SELECT 8").Scan(&fresh))
	assert.Equal(t, []int{7, 8}, []int{old, fresh})
	require.NoError(t, result.Close())
	require.NoError(t, d.Close())
}

func TestFilesAreListedWhateverTheirKeysShare(t *testing.T) {
	db, err := connect(t.Context(), "SELECT 1")
	require.NoError(t, err)
	defer db.Close()
	for _, keys := range []string{"a/b.parquet", "a/1.x.parquet a/12.y.parquet", "aa aaa a", "ab ba", "a/1/c a/1/c a/2/c"} {
		var files []table.File
		for key := range strings.FieldsSeq(keys) {
			files = append(files, table.File{Key: key})
		}
		var paths string
		require.NoError(t, db.QueryRowContext(t.Context(), "SELECT array_to_string("+pathsOf("/store", files)+", ' ')").Scan(&paths))
		assert.Equal(t, "/store/"+strings.ReplaceAll(keys, " ", " /store/"), paths)
	}
}
