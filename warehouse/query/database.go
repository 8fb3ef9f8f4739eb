package query

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/generation"
	"example.com/sprocket/warehouse/node"
)

// connect starts a DuckDB in memory, and sets it up.
func connect(ctx context.Context, setup string) (*sql.DB, error) {
	db, err := sql.Open("duckdb", "?autoinstall_known_extensions=false&autoload_known_extensions=false")
	if err != nil {
		return nil, err
	}
	if _, err := db.ExecContext(ctx, setup); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// Database is a DuckDB that can read the warehouse's files, of any generation,
// and has no views. It is safe for concurrent use.
type Database struct {
	folder store.Folder
	memory config.Bytes
	// scratch is the one folder in which it may write. A disk that is full or read-only
	// gives none, which is a fault only for a query that needs it.
	scratch    *store.Scratch
	scratchErr error

	mu    sync.RWMutex // held to take a connection
	db    *sql.DB
	since int64 // the first generation that db was asked about
}

// OpenDatabase starts a DuckDB that spills what does not fit in so much memory.
// Zero leaves the limit to DuckDB.
func OpenDatabase(ctx context.Context, n *node.Node, memory config.Bytes) (_ *Database, err error) {
	d := &Database{folder: n.Local, memory: memory}
	d.scratch, d.scratchErr = store.NewScratch(n.Settings.Home.Temp())
	if d.db, err = d.start(ctx); err != nil {
		return nil, errors.Join(err, d.removeScratch())
	}
	return d, nil
}

func (d *Database) start(ctx context.Context) (*sql.DB, error) {
	var limit, spillDir string
	if d.memory > 0 {
		limit = fmt.Sprintf("SET memory_limit = '%dB';", d.memory)
	}
	tables := d.folder.Path(generation.Folder)
	allowed := Literal(tables) + ", " + Literal(globEscaper.Replace(tables))
	if d.scratch != nil {
		spillDir = filepath.Join(d.scratch.Path, rand.Text()) // the DuckDB before may still be spilling
		allowed += ", " + Literal(d.scratch.Path)
	}
	return connect(ctx, limit+fmt.Sprintf(`
		SET GLOBAL TimeZone = 'UTC';
		SET GLOBAL parquet_metadata_cache = true;
		SET temp_directory = %s;
		SET allowed_directories = [%s];
		SET enable_external_access = false;
		SET lock_configuration = true`, Literal(spillDir), allowed))
}

// renewEvery is how many generations' superseded files a DuckDB may remember.
const renewEvery = 16

// Follow tells a long-lived database of the generation that is live. DuckDB keeps the
// footer of every file that it has read and cannot be told to forget, so now and then
// a new one takes over. The old one ends with its last result.
func (d *Database) Follow(ctx context.Context, live generation.Generation) error {
	if !d.mu.TryLock() { // nobody should wait for this
		return nil
	}
	defer d.mu.Unlock()
	if d.since = cmp.Or(d.since, live.Number); live.Number < d.since+renewEvery {
		return nil
	}
	fresh, err := d.start(ctx)
	if err != nil {
		return err
	}
	old := d.db
	d.db, d.since = fresh, live.Number
	return disconnect(old)
}

func (d *Database) conn(ctx context.Context) (*sql.Conn, error) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.db.Conn(ctx)
}

// Close stops the database, once its results are closed.
func (d *Database) Close() error { return errors.Join(disconnect(d.db), d.removeScratch()) }

func (d *Database) removeScratch() error {
	if d.scratch == nil {
		return nil
	}
	return d.scratch.Close()
}

// Scan returns SQL for the rows, as they are stored, of some of a table's files.
func (d *Database) Scan(name table.Name, files []table.File) string {
	return scan(d.folder, name, files)
}

// QueryRow runs a query of one row.
func (d *Database) QueryRow(ctx context.Context, query string) *sql.Row {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.db.QueryRowContext(ctx, query)
}

// copyOut has a function write a file where DuckDB may, and copies it to out.
func (d *Database) copyOut(out io.Writer, extension string, write func(path string) error) error {
	return d.throughFile(extension, write, func(file *os.File) error {
		_, err := io.Copy(out, file)
		return err
	})
}

func (d *Database) throughFile(extension string, write func(path string) error, read func(*os.File) error) error {
	if d.scratch == nil {
		return d.scratchErr
	}
	path := filepath.Join(d.scratch.Path, "out_"+rand.Text()+extension)
	defer os.Remove(path)
	if err := write(path); err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return read(file)
}
