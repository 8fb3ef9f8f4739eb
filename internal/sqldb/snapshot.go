package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"net/url"
	"slices"

	"modernc.org/sqlite"
)

// Snapshot writes the database as it is at one moment, while others go on changing
// it, into a SQLite file that has its schema. From MySQL it takes the tables that the
// file has. Most of what has not changed since an earlier snapshot lies where it did in that.
func (db *DB) Snapshot(ctx context.Context, file string) error {
	if !db.MySQL() {
		return db.copyPages(ctx, file)
	}
	target, err := Connect(Source{File: file})
	if err != nil {
		return err
	}
	return errors.Join(target.copyRows(ctx, db), target.Close()) // closing empties SQLite's log into the file
}

func (db *DB) copyPages(ctx context.Context, file string) error {
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Raw(func(driver any) error {
		source := driver.(interface {
			NewBackup(uri string) (*sqlite.Backup, error)
		})
		// The file is for passing on, so it needs neither a log nor a sync.
		backup, err := source.NewBackup((&url.URL{Scheme: "file", Path: file, RawQuery: "_pragma=journal_mode(off)&_pragma=synchronous(off)"}).String())
		if err != nil {
			return err
		}
		_, err = backup.Step(-1) // all in one transaction, as any write between two steps would start it over
		return cmp.Or(err, backup.Finish())
	})
}

func (db *DB) copyRows(ctx context.Context, from *DB) error {
	tables, err := db.Tables(ctx)
	if err != nil {
		return err
	}
	tables = slices.DeleteFunc(tables, IsBookkeeping)
	return from.Read(ctx, func(source *sql.Tx) error {
		contents, err := contentsOf(ctx, source, tables)
		if err != nil {
			return err
		}
		// The largest first, so that a small table's growth does not move them.
		slices.SortStableFunc(tables, func(a, b string) int { return cmp.Compare(contents[b].Rows, contents[a].Rows) })
		return db.Write(ctx, func(target *sql.Tx) error {
			for _, table := range tables {
				if err := db.replaceTable(ctx, source, target, table, contents[table]); err != nil {
					return err
				}
			}
			return nil
		})
	})
}
