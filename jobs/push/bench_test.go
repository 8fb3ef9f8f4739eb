package push

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/sprocket/fixtures/mariadb"
	"example.com/sprocket/fixtures/world"
	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/catalog"
)

// BenchmarkPush compares the databases on 500,000 videos and 10,000 lines.
func BenchmarkPush(b *testing.B) {
	w, err := world.New(world.Serving(0.1))
	require.NoError(b, err)
	library, bookings := b.TempDir(), b.TempDir()
	require.NoError(b, w.WriteCatalog(library))
	require.NoError(b, w.WriteBookings(bookings, 10_000))

	run := func(b *testing.B, source sqldb.Source) {
		h := home{Job{Catalog: openCatalog(b, source), Temp: b.TempDir()}, b}
		for _, dir := range []string{library, bookings} {
			_, err := h.Catalog.Import(b.Context(), dir)
			require.NoError(b, err)
		}
		b.Run("full", func(b *testing.B) {
			for b.Loop() {
				h.Files = store.Folder(h.t.TempDir())
				h.full()
			}
		})
		b.Run("change and quick", func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				require.NoError(b, h.tryImport(catalog.Videos, fmt.Sprintf("id,network_id,key,title\n1,1,new-%d,V\n", i)))
				require.NoError(b, h.tryImport(catalog.Creatives, fmt.Sprintf("id,line_item_id,name,duration\n10000010,1000001,C%d,15\n", i)))
				require.Len(b, h.quick().Release.Parts(), 2)
			}
		})
	}
	b.Run("sqlite", func(b *testing.B) { run(b, sqlite(b)) })
	b.Run("mysql", func(b *testing.B) { run(b, sqldb.Source{DSN: mariadb.DSN(b)}) })
}
