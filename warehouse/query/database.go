package query

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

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
	db     *sql.DB
	folder store.Folder
	// scratch is the one folder in which it may write. A disk that is full or read-only
	// gives none, which is a fault only for a query that needs it.
	scratch    *store.Scratch
	scratchErr error
}

// OpenDatabase starts a DuckDB that spills what does not fit in so much memory.
// Zero leaves the limit to DuckDB.
func OpenDatabase(ctx context.Context, n *node.Node, memory config.Bytes) (_ *Database, err error) {
	d := &Database{folder: n.Local}
	var spillDir string
	if d.scratch, d.scratchErr = store.NewScratch(n.Settings.Home.Temp()); d.scratchErr == nil {
		spillDir = d.scratch.Path
	}
	var limit string
	if memory > 0 {
		limit = fmt.Sprintf("SET memory_limit = '%dB';", memory)
	}
	allowed := d.folder.Path(generation.Folder)
	d.db, err = connect(ctx, limit+fmt.Sprintf(`
		SET GLOBAL TimeZone = 'UTC';
		SET GLOBAL parquet_metadata_cache = true;
		SET temp_directory = %s;
		SET allowed_directories = [%s, %s];
		SET enable_external_access = false;
		SET lock_configuration = true`, Literal(spillDir), Literal(allowed), Literal(globEscaper.Replace(allowed))))
	if err != nil {
		return nil, errors.Join(err, d.removeScratch())
	}
	return d, nil
}

// Close stops the database, once its results are closed.
func (d *Database) Close() error { return errors.Join(d.db.Close(), d.removeScratch()) }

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
