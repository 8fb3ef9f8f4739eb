package targeting

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// What a cover means is tested with the index that is built on it, in package snapshot.
func TestCoverStaysSmall(t *testing.T) {
	for source, want := range map[string]int{
		"":                                     1,
		"site = a or site = b or genre = c":    2,
		"not (site = a and genre = b)":         2,
		"slot = preroll and not kv.a in (1,2)": 1,
		strings.Repeat("(site = a or genre = b) and ", 100) + "video = c":                                                maxProduct,
		"(" + strings.Repeat("site = a or genre = b or ", 1000) + "video = c)" + strings.Repeat(" and region = d", 1000): 2001,
	} {
		expr, err := Parse(source)
		require.NoError(t, err)
		clauses := Cover(expr)
		assert.Len(t, clauses, want)
		assert.LessOrEqual(t, countTests(clauses), maxTests)
	}
}

func TestFold(t *testing.T) {
	assert.Equal(t, "télé 24", Fold("TÉLÉ 24"))
	assert.Equal(t, Fold("οδος"), Fold("ΟΔΟΣ"))
	assert.Equal(t, "a\uFFFD", string(AppendFold(nil, []byte("A\xff"))))
}
