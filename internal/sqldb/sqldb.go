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
	"time"

	"github.com/go-sql-driver/mysql"
	_ "modernc.org/sqlite" // registers the driver
)

// Source says where a database is: on a MySQL server if DSN is set, else in a
// SQLite file.
type Source struct {
	DSN  string
	File string // absolute
}

// DB is an open database.
type DB struct {
	*sql.DB
	source Source
}

// MySQL reports whether the database is MySQL or MariaDB.
func (db *DB) MySQL() bool { return db.source.DSN != "" }

// Open connects to a database and brings the schema up to date.
func Open(ctx context.Context, source Source, schema Schema) (*DB, error) {
	pool, err := connect(source)
	if err != nil {
		return nil, fmt.Errorf("open %s database: %w", schema.Name, err)
	}
	db := &DB{DB: pool, source: source}
	if err := db.migrate(ctx, schema); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s database: %w", schema.Name, err), pool.Close())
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
		return sql.Open("sqlite", (&url.URL{Scheme: "file", Path: source.File, RawQuery: options}).String())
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

// createClosed makes a missing database file, which SQLite would leave open to
// other users. It must open no other: closing that would drop SQLite's locks.
func createClosed(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o640)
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
