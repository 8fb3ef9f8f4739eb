// Package access knows who may use the console: users with their roles, and the
// sessions, API tokens and invitations that stand for them.
//
// No secret is stored. Passwords are kept as bcrypt hashes; the other secrets are
// long and random, so SHA-256 is enough for them.
package access

import (
	"context"
	"fmt"
	"time"

	"example.com/sprocket/internal/sqldb"
)

// Times are Unix seconds. A user with an empty password cannot log in yet, and a
// credential that expires at 0 never does.
var schema = sqldb.Schema{Name: "access", Migrations: []string{`
CREATE TABLE IF NOT EXISTS access_users (
	name {key} NOT NULL PRIMARY KEY, role {key} NOT NULL, network_id BIGINT NOT NULL, password {key} NOT NULL) {clustered};

CREATE TABLE IF NOT EXISTS access_credentials (
	hash {key} NOT NULL PRIMARY KEY, kind {key} NOT NULL, user_name {key} NOT NULL, label {text} NOT NULL,
	created BIGINT NOT NULL, expires BIGINT NOT NULL,
	UNIQUE (user_name, hash)) {clustered};

CREATE TABLE IF NOT EXISTS access_attempts (
	subject {key} NOT NULL PRIMARY KEY, attempts BIGINT NOT NULL, expires BIGINT NOT NULL,
	UNIQUE (expires, subject)) {clustered};
`}}

// Directory is the users of an installation. It is safe for concurrent use, and
// several processes may share its database.
type Directory struct {
	db  *sqldb.DB
	now func() time.Time
}

// Open opens a directory, making an empty one if there is none.
func Open(ctx context.Context, source sqldb.Source) (*Directory, error) {
	db, err := sqldb.Open(ctx, source, schema)
	if err != nil {
		return nil, err
	}
	return &Directory{db: db, now: time.Now}, nil
}

// Close closes the database.
func (d *Directory) Close() error { return d.db.Close() }

// RefusedError is a fault in what was asked, in words for whoever asked.
type RefusedError string

func (e RefusedError) Error() string { return string(e) }

func refusef(format string, args ...any) error { return RefusedError(fmt.Sprintf(format, args...)) }

// execOne runs a statement, and returns ifNone unless it matches a row.
func (d *Directory) execOne(ctx context.Context, ifNone error, statement string, args ...any) error {
	result, err := d.db.ExecContext(ctx, statement, args...)
	if err != nil {
		return err
	}
	if matched, err := result.RowsAffected(); err != nil || matched > 0 {
		return err
	}
	return ifNone
}
