package sheet_test

import (
	"bytes"
	"encoding/csv"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/formats/sheet"
)

func TestFormulasStayText(t *testing.T) {
	for text, want := range map[string]string{
		"=1+1":     "'=1+1",
		"+cmd":     "'+cmd",
		"-1+1":     "'-1+1",
		"@SUM(A1)": "'@SUM(A1)",
		" =1":      "' =1",
		"\t=1":     "\"'\t=1\"",
		"a;=1":     `"a;=1"`,
		"'=1":      "''=1",
		"'Tis":     "'Tis",
		"-1.5":     "-1.5",
		`5" cup`:   `"5"" cup"`,
	} {
		assert.Equal(t, want, string(sheet.AppendText(nil, text)))
	}
}

func TestWrittenTextComesBack(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	pieces := []string{"a", "1", ".", "=", "-", "+", "@", "'", "'", `"`, ",", ";", " ", "\t", "\n", "\r", "\r\n", "\u00a0", "\ufeff", "\x00", "é"}
	var file bytes.Buffer
	w := sheet.NewWriter(&file)
	require.NoError(t, w.Write("line_item_id", "name"))
	texts := make([]string, 5000)
	for i := range texts {
		texts[i] = randomText(rng, pieces, 5)
		require.NoError(t, w.Write("1", texts[i]))
	}
	require.NoError(t, w.Flush())

	standard, err := csv.NewReader(bytes.NewReader(file.Bytes())).ReadAll()
	require.NoError(t, err)
	require.Len(t, standard, 1+len(texts))
	for _, row := range standard {
		require.NotRegexp(t, `^\s*([=+@]|-[\d.]*[^\d.])`, row[1])
	}

	r, err := sheet.NewReader(&file, "f.csv", columns)
	require.NoError(t, err)
	var got []string
	for row, err := range r.Rows() {
		require.NoError(t, err)
		exact, err := row.Exact(nameColumn)
		require.NoError(t, err)
		text := sheet.Unguard(exact)
		if got = append(got, text); text == strings.TrimSpace(text) {
			require.Equal(t, text, row.Cell(nameColumn).Text())
		}
	}
	assert.Equal(t, texts, got)
}
