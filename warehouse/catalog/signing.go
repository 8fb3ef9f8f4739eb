package catalog

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/token"
	"example.com/sprocket/internal/sqldb"
)

// SigningDelay is how long a new key only verifies: time for every server to
// get it, even across a long outage of the store.
const SigningDelay = 24 * time.Hour

// signingKeys has no file. Writing it advances the revision, so that a push follows.
const signingKeys Table = "signing_keys"

// SigningKeys returns the installation's key set, oldest first. It is empty until the first push.
func (c *Catalog) SigningKeys(ctx context.Context) (token.Keys, error) {
	return readSigningKeys(ctx, c.db)
}

// EnsureSigningKey makes the first key if there is none.
func (c *Catalog) EnsureSigningKey(ctx context.Context, now time.Time) error {
	// Reading first keeps a push from waiting for a writer.
	if keys, err := c.SigningKeys(ctx); err != nil || len(keys) > 0 {
		return err
	}
	_, err := c.addSigningKey(ctx, now, false)
	return err
}

// RotateSigningKey adds a key that signs from [SigningDelay] after now, or at
// once if it is the first. The others go on verifying.
func (c *Catalog) RotateSigningKey(ctx context.Context, now time.Time) (token.Key, error) {
	return c.addSigningKey(ctx, now, true)
}

func (c *Catalog) addSigningKey(ctx context.Context, now time.Time, besideOthers bool) (key token.Key, err error) {
	_, err = c.write(ctx, func(w *writer) ([]Tally, error) {
		keys, err := readSigningKeys(ctx, w)
		switch {
		case err != nil || len(keys) > 0 && !besideOthers:
			return nil, err
		case len(keys) == 0:
			key = token.NewKey(1, adlog.Millis(now.UnixMilli()))
		case keys[len(keys)-1].ID == math.MaxUint16:
			return nil, errors.New("the catalog has run out of key ids")
		default:
			key = token.NewKey(keys[len(keys)-1].ID+1, adlog.Millis(now.Add(SigningDelay).UnixMilli()))
		}
		return w.insertSigningKeys(ctx, key)
	})
	return key, err
}

// AdoptSigningKeys adds those of some keys whose ids are free.
func (c *Catalog) AdoptSigningKeys(ctx context.Context, keys token.Keys) error {
	_, err := c.write(ctx, func(w *writer) ([]Tally, error) {
		own, err := readSigningKeys(ctx, w)
		if err != nil {
			return nil, err
		}
		taken := func(key token.Key) bool {
			return slices.ContainsFunc(own, func(k token.Key) bool { return k.ID == key.ID })
		}
		return w.insertSigningKeys(ctx, slices.DeleteFunc(slices.Clone(keys), taken)...)
	})
	return err
}

func (w *writer) insertSigningKeys(ctx context.Context, keys ...token.Key) ([]Tally, error) {
	for _, key := range keys {
		if _, err := w.exec(ctx, `INSERT INTO signing_keys (id, secret, signs_from) VALUES (?, ?, ?)`, key.ID, key.Secret[:], int64(key.SignsFrom)); err != nil {
			return nil, err
		}
	}
	return []Tally{{Table: signingKeys, Added: int64(len(keys))}}, nil
}

func readSigningKeys(ctx context.Context, q sqldb.Querier) (keys token.Keys, err error) {
	var key token.Key
	var secret []byte
	err = sqldb.Each(ctx, q, `SELECT id, secret, signs_from FROM signing_keys ORDER BY id`, nil, []any{&key.ID, &secret, &key.SignsFrom}, func() error {
		if len(secret) != len(key.Secret) {
			return fmt.Errorf("the catalog's signing key %d is damaged", key.ID)
		}
		copy(key.Secret[:], secret)
		keys = append(keys, key)
		return nil
	})
	return keys, err
}
