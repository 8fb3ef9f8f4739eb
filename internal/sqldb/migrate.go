package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
)

// Schema is a named series of migrations. Several may share one database.
type Schema struct {
	Name string
	// Migrations holds the SQL of versions 1, 2, 3… A released one never
	// changes. Each statement ends with a semicolon at the end of a line.
	//
	// MySQL commits each DDL statement by itself, so write them to be
	// repeatable (IF NOT EXISTS).
	//
	// These names stand for what the two dialects spell differently:
	//
	//	{id}     a 64-bit primary key
	//	{key}    up to 255 bytes of text, indexable, compared byte for byte
	//	{text}   text of any length
	//	{blob}   bytes of any length
	//	{table}  the options after a table's closing parenthesis
	//	{clustered}  the same, for small rows that are kept in order of their primary key
	Migrations []string
}

// ErrOlder refuses a database that would have to be migrated.
var ErrOlder = errors.New("it is empty, or its schema is older than this program's")

const mysqlTable = "ENGINE=InnoDB CHARSET=utf8mb4 COLLATE=utf8mb4_bin"

var (
	sqliteTypes = strings.NewReplacer("{id}", "INTEGER PRIMARY KEY", "{key}", "TEXT",
		"{text}", "TEXT", "{blob}", "BLOB", "{table}", "", "{clustered}", "WITHOUT ROWID")
	mysqlTypes = strings.NewReplacer("{id}", "BIGINT PRIMARY KEY", "{key}", "VARBINARY(255)",
		"{text}", "LONGTEXT", "{blob}", "LONGBLOB", "{table}", mysqlTable, "{clustered}", mysqlTable)
)

func (db *DB) migrate(ctx context.Context, schema Schema) error {
	dialect, types := goose.DialectSQLite3, sqliteTypes
	if db.MySQL() {
		dialect, types = goose.DialectMySQL, mysqlTypes
	}
	var migrations []*goose.Migration
	for i, script := range schema.Migrations {
		up := &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
			return execScript(ctx, tx, types.Replace(script))
		}}
		migrations = append(migrations, goose.NewGoMigration(int64(i+1), up, nil))
	}
	provider, err := goose.NewProvider(dialect, db.DB, nil, goose.WithGoMigrations(migrations...),
		goose.WithTableName(schema.Name+"_migrations"), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}

	unlock, err := db.lockSchema(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	stored, known, err := provider.GetVersions(ctx)
	switch {
	case err != nil:
		return err
	case stored > known:
		return fmt.Errorf("its schema is version %d and this program knows %d: written by a newer Sprocket: upgrade to read it", stored, known)
	case stored < known && db.source.AsItIs:
		return ErrOlder
	case stored < known:
		_, err = provider.Up(ctx)
	}
	return err
}

func execScript(ctx context.Context, tx *sql.Tx, script string) error {
	for statement := range strings.SplitSeq(script, ";\n") {
		if strings.TrimSpace(statement) == "" {
			continue
		}
		if _, err := tx.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// lockSchema keeps processes that start together from migrating together.
// Either lock dies with its holder.
func (db *DB) lockSchema(ctx context.Context) (unlock func(), err error) {
	if !db.MySQL() {
		lock := flock.New(db.source.File + ".lock")
		return func() { _ = lock.Close() }, lock.Lock()
	}
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	var granted bool
	err = conn.QueryRowContext(ctx, `SELECT GET_LOCK('sprocket.migrate', 600)`).Scan(&granted)
	if err == nil && !granted {
		err = errors.New("another process has been migrating it for ten minutes")
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return func() {
		_, _ = conn.ExecContext(context.WithoutCancel(ctx), `DO RELEASE_LOCK('sprocket.migrate')`)
		_ = conn.Close()
	}, nil
}
