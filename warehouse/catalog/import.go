package catalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"example.com/sprocket/formats/sheet"
)

// Import adds or replaces the rows of catalog files, or of the folders that
// hold them. If the catalog would be wrong afterwards it changes nothing and
// returns an [InvalidError].
//
// Each file's rows are sorted on disk and stream into one transaction, where the
// database checks them against each other. All that stays in memory is each id's
// place, for the sake of problems.
func (c *Catalog) Import(ctx context.Context, paths ...string) (Summary, error) {
	return c.importPaths(ctx, paths, false)
}

// AddMissing is [Catalog.Import] for only the rows that the catalog lacks at that
// moment. A part of an archived row is added as archived.
func (c *Catalog) AddMissing(ctx context.Context, paths ...string) (Summary, error) {
	return c.importPaths(ctx, paths, true)
}

func (c *Catalog) importPaths(ctx context.Context, paths []string, onlyMissing bool) (Summary, error) {
	set, err := findFiles(paths)
	if err != nil {
		return Summary{}, RefusedError{err}
	}
	summary, err := c.write(ctx, func(w *writer) ([]Tally, error) {
		w.onlyMissing = onlyMissing
		return w.importFiles(ctx, set.files)
	})
	summary.Skipped = set.skipped
	return summary, err
}

func (w *writer) importFiles(ctx context.Context, all []*file) (tallies []Tally, _ error) {
	imports := w.newImports()
	for _, t := range tables {
		im := imports[t.name]
		files := slices.DeleteFunc(slices.Clone(all), func(f *file) bool { return f.table != t })
		if len(files) == 0 {
			continue
		}
		if err := im.run(ctx, files); err != nil {
			return nil, fmt.Errorf("import %s: %w", t.name, err)
		}
		tallies = append(tallies, im.tally)
	}
	return tallies, imports[Networks].problems.orNil()
}

// tableImport is one table's part in an import. It goes on storing rows after a
// problem, though they will be rolled back, so as to find all the others.
type tableImport struct {
	w        *writer
	table    *table
	problems *InvalidError
	others   map[Table]*tableImport
	tally    Tally

	places     places
	unreadable bool  // a file may hold ids that places lacks
	lastStored int64 // the highest id before the import
	newKeys    int64 // rows stored with a key that is not yet entered as theirs
	keysClash  bool
	standings  map[int64]bool // for the ids referred to that exist, whether live

	previewedAdditions, previewedChanges int
}

// newImports returns each table's part in one import. They share their problems.
func (w *writer) newImports() map[Table]*tableImport {
	problems := &InvalidError{counts: map[[2]string]int{}}
	imports := map[Table]*tableImport{}
	for _, t := range tables {
		imports[t.name] = &tableImport{w: w, table: t, problems: problems, others: imports, tally: Tally{Table: t.name}, standings: map[int64]bool{}}
	}
	return imports
}

func (im *tableImport) begin(ctx context.Context) error {
	return im.w.QueryRowContext(ctx, "SELECT coalesce(max(id), 0) FROM "+string(im.table.name)).Scan(&im.lastStored)
}

func (im *tableImport) run(ctx context.Context, files []*file) error {
	if err := im.begin(ctx); err != nil {
		return err
	}
	// Rows without ids go last. By then every key has its final holder and every
	// id that the files name is taken, whatever the order of the rows.
	var again []*file
	for _, f := range files {
		if f.archived {
			continue
		}
		more, err := im.read(ctx, f, withIDs)
		if err != nil {
			return err
		}
		if more {
			again = append(again, f)
		}
	}
	if err := im.enterKeys(ctx); err != nil {
		return err
	}
	lastGiven := im.w.lastGiven
	for _, f := range again {
		if _, err := im.read(ctx, f, withoutIDs); err != nil {
			return err
		}
	}
	if err := im.enterGivenKeys(ctx, lastGiven); err != nil {
		return err
	}
	for _, f := range files {
		if f.archived {
			if err := im.addArchived(ctx, f); err != nil {
				return err
			}
		}
	}
	return im.finish(ctx)
}

// finish checks the stored rows against each other.
func (im *tableImport) finish(ctx context.Context) error {
	if err := im.enterKeys(ctx); err != nil {
		return err
	}
	if im.keysClash {
		return im.reportKeyClashes(ctx)
	}
	if im.table.name == Networks {
		return im.checkFixedZones(ctx)
	}
	if im.table.name == Agreements {
		return im.checkOverlaps(ctx)
	}
	if im.w.onlyMissing {
		return im.archiveOrphans(ctx)
	}
	return nil
}

// pass says which of a file's rows are being imported.
type pass bool

const (
	withIDs    pass = false
	withoutIDs pass = true
)

// read imports a file's rows of one pass, and reports whether it has others.
func (im *tableImport) read(ctx context.Context, f *file, now pass) (others bool, err error) {
	ordered := orderedRows{sorter: sorter{limit: sorterBytes}, file: f}
	defer ordered.close()
	b := batch{tableImport: im, pass: now}
	err = f.read(func(reader *sheet.Reader) error {
		b.has = reader.Has
		r := &row{table: im.table, values: make([]any, len(im.table.columns))}
		for source, err := range reader.Rows() {
			switch {
			case source == nil: // the file cannot be read to its end, and may be a bomb
				return err
			case err != nil && now == withIDs: // once is enough
				err = im.skip(f, source, err)
			case err != nil:
				continue
			case pass(im.table.key != 0 && source.Cell(0).Empty()) != now:
				others = true
			default:
				im.parse(r, f, source)
				err = ordered.add(r)
			}
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return false, im.skip(f, nil, err)
	}
	return others, ordered.eachBatch(ctx, func(rows []*row) error { return b.store(ctx, rows) })
}

// skip reports a row that cannot be read or, given none, the rest of a file.
// It keeps rows that refer to them from being reported too.
func (im *tableImport) skip(f *file, source *sheet.Row, cause error) error {
	if source == nil {
		im.unreadable = true
	} else if id, err := source.Cell(0).ID(); err == nil {
		if _, seen := im.places.find(id); !seen {
			im.places.add(id, place{f, source.Line})
		}
	}
	return im.problems.absorb(cause)
}

// parse sets r to a file's row.
func (im *tableImport) parse(r *row, f *file, source *sheet.Row) {
	r.place, r.faulty, r.unquoted = place{f, source.Line}, 0, 0
	if im.w.actor.Wary {
		r.revision = im.table.revisionIn(source)
	}
	for i := range im.table.columns {
		cell := source.Cell(i)
		if im.parseCell(r, i, cell); im.table.columns[i].free && !cell.Quoted() {
			r.unquoted |= 1 << i
		}
	}
}

func (im *tableImport) parseCell(r *row, column int, cell sheet.Cell) {
	var err error
	switch c := &im.table.columns[column]; {
	case !cell.Empty():
		r.values[column], err = c.parse(cell, r)
	case c.optional:
		r.values[column] = c.empty
	default:
		err = sheet.ErrEmpty
	}
	if err != nil {
		im.fault(r, column, err)
	}
}

// fault reports a cell, and keeps its value from causing further problems.
func (im *tableImport) fault(r *row, column int, cause error) {
	c := &im.table.columns[column]
	im.problems.report(r.place, c.name, cause)
	r.values[column] = c.placeholder()
	r.faulty |= 1 << column
}
