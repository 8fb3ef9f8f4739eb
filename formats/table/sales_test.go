package table_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/store"
)

func TestAPartyIsFoundInAnyRoleAndRow(t *testing.T) {
	files := store.Folder(t.TempDir())
	w := table.Create[table.SaleRow](t.Context(), files, "day", table.Sales)
	for range 100_000 { // several pages
		*w.Add() = table.SaleRow{NetworkDay: table.NetworkDay{Network: 1}, Owner: 1, Distributor: 1, LineItem: 5}
	}
	*w.Add() = table.SaleRow{NetworkDay: table.NetworkDay{Network: 2}, Owner: 3, Distributor: 4, LineItem: 5}
	file, err := w.Commit()
	require.NoError(t, err)
	parties, err := table.Parties(t.Context(), files, file)
	require.NoError(t, err)
	assert.Equal(t, []int64{1, 2, 3, 4}, parties)

	require.NoError(t, files.Delete(t.Context(), file.Key))
	_, err = table.Parties(t.Context(), files, file)
	assert.Error(t, err, "a lost file may have held a debt")
}
