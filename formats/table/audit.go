package table

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/parquet-go/parquet-go"
	"github.com/zeebo/xxh3"

	"example.com/sprocket/formats/frame"
	"example.com/sprocket/internal/store"
)

// NoNetwork stands for the network of log-level rows, which belong to no one.
const NoNetwork int64 = 0

// Audit reads a file back. It makes sure that the file is the one described,
// and returns the sum of each measure that the file has, by network.
func Audit(ctx context.Context, files store.Store, described File) (map[int64]Sums, error) {
	file, err := files.Open(ctx, described.Key)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	sums, err := audit(file, described)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", described.Key, err)
	}
	return sums, nil
}

// CopyTo writes the file to w and returns its size. It fails, after writing, if
// what the store holds is not the file described.
func (f File) CopyTo(ctx context.Context, w io.Writer, files store.Store) (int64, error) {
	content, err := files.Open(ctx, f.Key)
	if err != nil {
		return 0, err
	}
	defer content.Close()
	if err := f.verify(w, content); err != nil {
		return 0, fmt.Errorf("%s: %w", f.Key, err)
	}
	return content.Size(), nil
}

func (f File) verify(w io.Writer, content store.File) error {
	checksum := xxh3.New()
	if err := store.Copy(io.MultiWriter(w, checksum), content); err != nil {
		return err
	}
	if checksum.Sum64() != f.Checksum {
		return errors.New("the file has changed since it was written")
	}
	return nil
}

func audit(file store.File, described File) (map[int64]Sums, error) {
	if err := described.verify(io.Discard, file); err != nil {
		return nil, err
	}
	content, err := open(file)
	if err != nil {
		return nil, err
	}
	if content.NumRows() != described.Rows {
		return nil, fmt.Errorf("the file has %d rows, not %d", content.NumRows(), described.Rows)
	}

	runs, err := networkRuns(content)
	if err != nil {
		return nil, err
	}
	for measure, name := range MeasureNames {
		if column := content.Root().Column(name); column != nil && column.Type().Kind() == parquet.Int64 {
			if err := sumRuns(column, measure, runs); err != nil {
				return nil, err
			}
		}
	}
	sums := map[int64]Sums{}
	for i, run := range runs {
		if i > 0 && run.network < runs[i-1].network {
			return nil, errors.New("the file is not sorted by network")
		}
		sums[run.network] = run.sums
	}
	return sums, nil
}

// open refuses a file of a newer version.
func open(file store.File) (*parquet.File, error) {
	content, err := parquet.OpenFile(file, file.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, err
	}
	stated, _ := content.Lookup(versionKey)
	if number, _ := strconv.Atoi(stated); number > version {
		return nil, frame.ErrNewer
	}
	return content, nil
}

// run is consecutive rows of one network.
type run struct {
	network int64
	rows    int
	sums    Sums
}

func networkRuns(content *parquet.File) (runs []run, err error) {
	column := content.Root().Column("network_id")
	if column == nil {
		return []run{{network: NoNetwork, rows: int(content.NumRows())}}, nil
	}
	err = eachPage(column.Pages(), func(networks []int64) {
		for _, network := range networks {
			if len(runs) == 0 || runs[len(runs)-1].network != network {
				runs = append(runs, run{network: network})
			}
			runs[len(runs)-1].rows++
		}
	})
	return runs, err
}

func sumRuns(column *parquet.Column, measure int, runs []run) error {
	done := 0 // rows of the first run
	return eachPage(column.Pages(), func(values []int64) {
		for len(values) > 0 && len(runs) > 0 {
			n := min(len(values), runs[0].rows-done)
			var sum int64
			for _, value := range values[:n] {
				sum += value
			}
			*runs[0].sums.Measures()[measure] += sum
			if values, done = values[n:], done+n; done == runs[0].rows {
				runs, done = runs[1:], 0
			}
		}
	})
}

func eachPage(pages parquet.Pages, visit func([]int64)) error {
	defer pages.Close()
	for {
		page, err := pages.ReadPage()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		values := page.Data()
		visit(values.Int64())
		parquet.Release(page)
	}
}
