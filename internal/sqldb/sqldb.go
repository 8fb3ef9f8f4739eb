// Package sqldb opens and migrates SQLite and MySQL databases, so that their
// users can write one set of queries for both.
package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"sync"
	"time"

	"github.com/go-sql-driver/mysql"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// Source says where a database is: on a MySQL server if DSN is set, else in a
// SQLite file.
type Source struct {
	DSN  string
	File string // absolute
	// AsItIs refuses an older schema with [ErrOlder], in place of migrating it.
	AsItIs bool
}

// DB is an open database.
type DB struct {
	*sql.DB
	source Source
}

// MySQL reports whether the database is MySQL or MariaDB.
func (db *DB) MySQL() bool { return db.source.DSN != "" }

// InsertIfNew begins a statement that passes over the rows whose keys are taken.
func (db *DB) InsertIfNew() string {
	if db.MySQL() {
		return "INSERT IGNORE"
	}
	return "INSERT OR IGNORE"
}

// Connect opens a database as it is, with no schema.
func Connect(source Source) (*DB, error) {
	pool, err := connect(source)
	if err != nil {
		return nil, err
	}
	return &DB{DB: pool, source: source}, nil
}

// Open connects to a database and brings the schema up to date.
func Open(ctx context.Context, source Source, schema Schema) (*DB, error) {
	db, err := Connect(source)
	if err != nil {
		return nil, fmt.Errorf("open %s database: %w", schema.Name, err)
	}
	if err := db.migrate(ctx, schema); err != nil {
		// Even a reader needs room for the index of SQLite's log, and is told only of an "I/O error".
		if fault, ok := errors.AsType[*sqlite.Error](err); ok && fault.Code() == sqlite3.SQLITE_IOERR_SHMSIZE {
			err = fmt.Errorf("the disk seems to be full: %w", err)
		}
		return nil, errors.Join(fmt.Errorf("open %s database: %w", schema.Name, err), db.Close())
	}
	return db, nil
}

func connect(source Source) (*sql.DB, error) {
	if source.DSN == "" {
		if err := createClosed(source.File); err != nil {
			return nil, err
		}
		// A write transaction takes its lock at BEGIN, where it can wait; an
		// upgrade in mid-transaction would fail at once.
		options := "_txlock=immediate&_pragma=busy_timeout(600000)&_pragma=journal_mode(wal)&_pragma=synchronous(full)"
		return openSQLite(source.File, options)
	}
	config, err := mysql.ParseDSN(source.DSN)
	if err != nil {
		return nil, err
	}
	config.ClientFoundRows = true // count matched rows, as SQLite does
	config.InterpolateParams = true
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	pool := sql.OpenDB(connector)
	pool.SetConnMaxLifetime(3 * time.Minute) // servers and proxies drop idle connections
	return pool, nil
}

func openSQLite(file, options string) (*sql.DB, error) {
	return sql.Open("sqlite", (&url.URL{Scheme: "file", Path: file, RawQuery: options}).String())
}

var creating sync.Mutex

// createClosed makes a missing file that is closed to other users, as SQLite's own
// would not be. Closing a file drops this process's locks on it, so it opens none
// that exists, and lets nobody go on to use one that it has yet to close.
func createClosed(path string) error {
	creating.Lock()
	defer creating.Unlock()
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o660)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return file.Close()
}

// Write runs fn in a transaction, which commits if fn returns nil.
func (db *DB) Write(ctx context.Context, fn func(*sql.Tx) error) error {
	return db.transact(ctx, &sql.TxOptions{}, fn)
}

// Read runs fn on one consistent view of the database, taken at its first query.
func (db *DB) Read(ctx context.Context, fn func(*sql.Tx) error) error {
	options := &sql.TxOptions{ReadOnly: true}
	if db.MySQL() {
		options.Isolation = sql.LevelRepeatableRead
	}
	return db.transact(ctx, options, fn)
}

func (db *DB) transact(ctx context.Context, options *sql.TxOptions, fn func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, options)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // does nothing after a commit
	if err := fn(tx); err != nil {
		return err
	}
	return tx.Commit()
}
