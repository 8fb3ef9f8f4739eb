package access

import (
	"context"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"example.com/sprocket/formats/sheet"
	"example.com/sprocket/internal/sqldb"
)

// Token describes an API token, which may do whatever its user may.
type Token struct {
	// ID is the start of its hash: enough to name it, and no use as a secret.
	ID      string    `json:"id"`
	User    string    `json:"user"`
	Label   string    `json:"label"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires,omitzero"`
}

const (
	tokenIDLength = 12
	maxLabel      = 100
)

// CreateToken returns a new token's secret, which cannot be shown again. With a
// life of 0 it lasts until it is revoked.
func (d *Directory) CreateToken(ctx context.Context, name, label string, life time.Duration) (string, error) {
	switch {
	case !utf8.ValidString(label) || utf8.RuneCountInString(label) > maxLabel || strings.ContainsFunc(label, unicode.IsControl):
		return "", refusef("a token's label is one line of up to %d characters", maxLabel)
	case life < 0:
		return "", refusef("a token's life cannot be negative")
	}
	return d.issue(ctx, token, name, label, life)
}

// TokenUser returns whose token a secret is.
func (d *Directory) TokenUser(ctx context.Context, secret string) (User, error) {
	return d.holder(ctx, token, secret)
}

// Tokens returns a user's live tokens, or everyone's if name is empty.
func (d *Directory) Tokens(ctx context.Context, name string) (tokens []Token, _ error) {
	const query = `SELECT substr(hash, 1, ?), user_name, label, created, expires FROM access_credentials
		WHERE kind = ? AND ? IN ('', user_name) AND (expires = 0 OR expires > ?) ORDER BY user_name, created, hash`
	var t Token
	var created, expires int64
	args := []any{tokenIDLength, string(token), foldName(name), d.now().Unix()}
	err := sqldb.Each(ctx, d.db, query, args, []any{&t.ID, &t.User, &t.Label, &created, &expires}, func() error {
		t.Created, t.Expires = time.Unix(created, 0).UTC(), time.Time{}
		if expires != 0 {
			t.Expires = time.Unix(expires, 0).UTC()
		}
		tokens = append(tokens, t)
		return nil
	})
	return tokens, err
}

// RevokeToken ends a token of a user's, or of anyone's if name is empty.
func (d *Directory) RevokeToken(ctx context.Context, name, id string) error {
	return d.execOne(ctx, refusef("there is no token %s", sheet.Quote(id)),
		`DELETE FROM access_credentials WHERE kind = ? AND ? IN ('', user_name) AND substr(hash, 1, ?) = ?`,
		string(token), foldName(name), tokenIDLength, id)
}
