package statement

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/store"
)

// counting counts the bytes that are asked of the files of statements.
type counting struct {
	store.Store
	bytes map[string]int64
}

func (c counting) OpenRange(ctx context.Context, key string, offset, length int64) (store.File, error) {
	c.bytes[key] += length
	return c.Store.OpenRange(ctx, key, offset, length)
}

const (
	may, june, july Month = 2026*12 + 4, 2026*12 + 5, 2026*12 + 6
	// Networks have even ids, up to this one.
	lastNetwork = 2 * (10*pageSections + 1)
)

func statementOf(network int64, month Month) Statement {
	sale := Line{Account: Account{Month: month, Kind: Sale, LineItem: 1}, Quantity: 1, Amount: ad.Micros(network * int64(month))}
	return Statement{Network: network, Month: month, Lines: []Line{sale}}
}

// closedBooks has May and June closed for all, but network 4 went from May straight to July before that.
func closedBooks(t *testing.T) (*Books, counting) {
	files := counting{store.Folder(t.TempDir()), map[string]int64{}}
	b := Open(config.Config{}, files, nil)
	for i, month := range []Month{may, july, june} {
		var statements []Statement
		for network := int64(2); network <= lastNetwork; network += 2 {
			if month == may || (network == 4) == (month == july) {
				statements = append(statements, statementOf(network, month))
			}
		}
		c, err := writeClosing(t.Context(), files, statements, month != july)
		require.NoError(t, err)
		require.NoError(t, b.closings.Append(t.Context(), i, c))
	}
	return b, files
}

func TestOneNetworksStatementIsFoundInOnePage(t *testing.T) {
	b, files := closedBooks(t)
	closings, err := b.closings.Read(t.Context())
	require.NoError(t, err)
	first := closings[0]
	require.Len(t, first.Sections, pageSections)
	for network := int64(1); network <= lastNetwork+1; network++ {
		clear(files.bytes)
		list, err := b.List(t.Context(), network, may)
		require.NoError(t, err)
		assert.Less(t, files.bytes[first.Key], 2*first.Pages[0].Length)
		shown, err := b.Show(t.Context(), network, may)
		require.NoError(t, err)
		if network%2 == 1 {
			assert.Empty(t, list)
			assert.Empty(t, shown)
			continue
		}
		want := statementOf(network, may)
		assert.Equal(t, []Summary{{Network: network, Month: may, Totals: want.Totals()}}, list)
		assert.Equal(t, []Statement{want}, shown)
	}
}

func TestTheLatestStatementsAreFoundWithoutTheEarlier(t *testing.T) {
	b, files := closedBooks(t)
	latest, earlier, err := b.Latest(t.Context())
	require.NoError(t, err)
	assert.Len(t, files.bytes, 1, "June's")

	all, err := b.List(t.Context(), All, 0)
	require.NoError(t, err)
	assert.Len(t, all, lastNetwork)
	assert.Equal(t, slices.DeleteFunc(all, func(s Summary) bool { return s.Month == may }), latest)
	assert.Equal(t, lastNetwork/2, earlier)
}

func TestADraftReadsItsOwnSectionsAndThoseOfNetworksAhead(t *testing.T) {
	b, _ := closedBooks(t)
	for month, want := range map[Month][]int{july + 1: {1, 0, 1}, july: {2, 1, 1}} {
		d := &draft{Books: b, month: month, scope: lastNetwork, ahead: map[int64]bool{}}
		require.NoError(t, d.readClosings(t.Context()))
		assert.Equal(t, want, []int{len(d.sections[0]), len(d.sections[1]), len(d.sections[2])})
		assert.Equal(t, month == july, d.ahead[4])
	}
}
