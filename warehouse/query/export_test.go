package query_test

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/warehouse/query"
)

func export(t *testing.T, sql string) (*query.Export, error) {
	session, err := query.Open(t.Context(), emptyNode(t))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, session.Close()) })
	return session.Export(t.Context(), sql, time.Date(2026, 6, 1, 4, 0, 0, 0, time.UTC), time.Date(2026, 6, 2, 4, 0, 0, 0, time.UTC))
}

func TestExportBindsValuesAndKeepsTextAsText(t *testing.T) {
	e, err := export(t, `SELECT $start AS "from", '$start' AS text, $END AS "to", '=1+1' AS name, $start + INTERVAL 1 HOUR AS next; -- done`)
	require.NoError(t, err)
	var out strings.Builder
	require.NoError(t, e.WriteCSV(t.Context(), &out))
	assert.Equal(t, "from,text,to,name,next\n2026-06-01 04:00:00+00,$start,2026-06-02 04:00:00+00,'=1+1,2026-06-01 05:00:00+00\n", out.String())
}

func TestExportRefusesAllButOneQuery(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT $when":             "$when has no value",
		"SELECT 1; SELECT 2":       "one SELECT",
		"CREATE TABLE t (a INT)":   "one SELECT",
		"SELECT nope FROM ledger ": "nope",
	} {
		_, err := export(t, sql)
		assert.ErrorContains(t, err, want, sql)
	}
}

func TestExportDigestIsOfContent(t *testing.T) {
	digest := func(rows string) string {
		e, err := export(t, "FROM (VALUES "+rows)
		require.NoError(t, err)
		return e.Digest
	}
	base := digest(`('a', 'b'), ('c', NULL)) t(x, y)`)
	assert.Equal(t, base, digest(`('c', NULL), ('a', 'b')) t(x, y)`))
	const shuffled = `(1)) one, range(10000) ORDER BY random()`
	assert.Equal(t, digest(shuffled), digest(shuffled+" DESC"))
	for _, other := range []string{
		`('a', 'b'), ('c', 'NULL')) t(x, y)`, `('a', NULL), ('c', 'b')) t(x, y)`, `('a', 'b'), ('c', NULL)) t(x, z)`,
		`('a', 'b'), ('c', NULL), ('d', ''), ('d', '')) t(x, y)`,
	} {
		assert.NotEqual(t, base, digest(other), other)
	}
}

func TestExportedSumsStayExactInParquet(t *testing.T) {
	e, err := export(t, `SELECT sum(9007199254740993) AS "a ""sum""", 1.5::DECIMAL(18, 6) AS money`)
	require.NoError(t, err)
	var out bytes.Buffer
	require.NoError(t, e.WriteParquet(t.Context(), &out))
	file, err := parquet.OpenFile(bytes.NewReader(out.Bytes()), int64(out.Len()))
	require.NoError(t, err)
	var columns []string
	for _, field := range file.Schema().Fields() {
		columns = append(columns, field.Name()+" "+field.Type().String())
	}
	assert.Equal(t, []string{`a "sum" DECIMAL(38,0)`, "money DECIMAL(18,6)"}, columns)
	assert.EqualValues(t, 1, file.NumRows())
}
