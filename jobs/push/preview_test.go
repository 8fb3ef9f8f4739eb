package push

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/fixtures/mariadb"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/warehouse/catalog"
)

func (h home) previewed(s *snapshot.Snapshot, err error) *snapshot.Snapshot {
	require.NoError(h.t, err)
	h.t.Cleanup(s.Release)
	return s
}

func TestARequestsPreviewExplainsItAsTheWholeCatalogDoes(t *testing.T) {
	mariadb.Each(t, func(t *testing.T, source sqldb.Source) {
		h, dice := newHome(t, source), rand.New(rand.NewPCG(3, 4))
		noon := adlog.Millis(time.Date(2027, time.June, 1, 12, 0, 0, 0, time.UTC).UnixMilli())
		for range 8 {
			for range 15 {
				_ = h.change(dice) // one that is refused changes nothing
			}
			whole := h.previewed(h.Preview(t.Context(), "new-1", "new-2", "new-3", "new-4"))
			for i := range 25 {
				site, video := fmt.Sprint("site-", 1+i/5), []string{"", "new-1", "new-2", "new-3", "unknown"}[i%5]
				request := decision.Request{Site: []byte(site), Video: []byte(video), MaxAds: 1, Time: noon}
				want, wantErr := decision.Explain(whole, &request)
				got, err := decision.Explain(h.previewed(h.PreviewRequest(t.Context(), site, video)), &request)
				require.Equal(t, wantErr, err)
				require.Equal(t, want, got, "%s at %s", video, site)
			}
		}
	})
}

func TestPreviewsLeaveStrangersOut(t *testing.T) {
	h := newHome(t, sqlite(t))
	for _, file := range [][2]string{
		{"networks", "id,name\n8,Stranger\n9,Asked\n"},
		{"sites", "id,network_id,key,name\n8,8,strange,S\n9,9,asked,S\n"},
		{"line_items", "id,network_id,advertiser,name,priority,start,end,price_model,price,goal\n" +
			"80,8,A,L,guaranteed,2020-01-01,2099-01-01,cpm,1,5\n90,9,A,L,guaranteed,2020-01-01,2099-01-01,cpm,1,5\n"},
		{"creatives", "id,line_item_id,name,duration,wrapper_url\n80,80,C,15,https://tag.example\n90,90,C,15,https://tag.example\n"},
	} {
		require.NoError(t, h.tryImport(catalog.Table(file[0]), file[1]))
	}
	for name, s := range map[string]*snapshot.Snapshot{
		"request": h.previewed(h.PreviewRequest(t.Context(), "asked", "")),
		"goals":   h.previewed(h.PreviewGoals(t.Context(), 9)),
	} {
		compiled := slices.DeleteFunc(s.Lines(), func(line snapshot.Line) bool { return line.Creatives() == 0 })
		require.Len(t, compiled, 1, name)
		assert.EqualValues(t, 90, compiled[0].ID, name)
		_, hasSite := s.Site([]byte("strange"))
		assert.Equal(t, []bool{true, false, false}, []bool{s.HasNetwork(9), s.HasNetwork(8), hasSite}, name)
	}
}

// Counts bear the seller of their time, and fall on a day of that one's clock.
func TestPreviewsCountTodaysAdsOfALineThatHasChangedHands(t *testing.T) {
	mariadb.Each(t, func(t *testing.T, source sqldb.Source) {
		h := newHome(t, source)
		const line = "id,network_id,advertiser,name,priority,start,end,price_model,price,daily_goal\n90,%d,A,L,guaranteed,2020-01-01,2099-01-01,cpm,1,5\n"
		for _, file := range [][2]string{
			{"networks", "id,name,timezone\n8,Former,Asia/Tokyo\n9,Asked,Asia/Tokyo\n"},
			{"sites", "id,network_id,key,name\n9,9,asked,S\n"},
			{"line_items", fmt.Sprintf(line, 8)},
			{"line_items", fmt.Sprintf(line, 9)},
		} {
			require.NoError(t, h.tryImport(catalog.Table(file[0]), file[1]))
		}
		midnight := time.Date(2027, time.June, 1, 15, 0, 0, 0, time.UTC)
		now := midnight.Add(12 * time.Hour)
		for name, s := range map[string]*snapshot.Snapshot{
			"whole":   h.previewed(h.Preview(t.Context())),
			"request": h.previewed(h.PreviewRequest(t.Context(), "asked", "")),
			"goals":   h.previewed(h.PreviewGoals(t.Context(), 9)),
			"line": h.previewed(h.preview(t.Context(), func(to *snapshot.Builder) error {
				return h.Catalog.CompileLine(t.Context(), to, 90, []string{"asked"}, "")
			})),
		} {
			ledger := decision.NewLedger(now)
			ledger.AddFinal(s, fleet.Cell{Line: 90, Seller: 8, Minute: fleet.MinuteOf(midnight)}, fleet.Counts{Served: 3, Impressions: 3}, 1)
			progress := slices.DeleteFunc(ledger.Progress(s, now), func(p decision.Progress) bool { return p.LineItem != 90 })
			require.Len(t, progress, 1, name)
			assert.EqualValues(t, 3, progress[0].Today, name)
		}
	})
}
