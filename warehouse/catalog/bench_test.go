package catalog

import (
	"flag"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/sprocket/fixtures/mariadb"
	"example.com/sprocket/internal/sqldb"
)

var videoCount = flag.Int("videos", 1_000_000, "how many videos the benchmarks' catalog holds")

func BenchmarkSQLite(b *testing.B) {
	dir, n := b.TempDir(), 0
	benchmark(b, func() sqldb.Source {
		n++
		return sqldb.Source{File: filepath.Join(dir, fmt.Sprint(n, ".db"))}
	})
}

func BenchmarkMySQL(b *testing.B) {
	benchmark(b, func() sqldb.Source { return sqldb.Source{DSN: mariadb.DSN(b)} })
}

func benchmark(b *testing.B, fresh func() sqldb.Source) {
	ctx := b.Context()
	dir := files{
		"networks.csv": networksHeader + "1,One\n2,Two\n",
		"videos.csv": "id,network_id,key,title,series,genre,duration,cue_points\n" + lines(*videoCount, func(i int) string {
			return fmt.Sprintf("%d,%d,ep-%[1]d,Episode %[1]d,Series %[3]d,drama,1320,420 840", i, i%2+1, i%5000)
		}),
	}.write(b)
	source := fresh()
	c := open(b, source)
	_, err := c.Import(ctx, dir)
	require.NoError(b, err)

	run := func(name string, step func() error) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				require.NoError(b, step())
			}
		})
	}
	failure := func(_ any, err error) error { return err }
	run("Import", func() error { return failure(open(b, fresh()).Import(ctx, dir)) })
	run("ImportUnchanged", func() error { return failure(c.Import(ctx, dir)) })
	run("ImportOneRow", func() error {
		return failure(c.Import(ctx, files{"videos.csv": fmt.Sprintf("%s,1,new-%d,T\n", videosHeader, c.revision())}.write(b)))
	})
	run("Open", func() error {
		c, err := Open(ctx, source)
		if err != nil {
			return err
		}
		return c.Close()
	})
	run("Names", func() error {
		for _, err := range c.Names(ctx, Videos) {
			if err != nil {
				return err
			}
		}
		return nil
	})
	run("Stamper", func() error { return failure(c.Stamper(ctx)) })
	run("StamperWithVideoKeys", func() error { return failure(c.StamperWithVideoKeys(ctx)) })
	run("Export", func() error { return c.Export(ctx, b.TempDir()) })
}
