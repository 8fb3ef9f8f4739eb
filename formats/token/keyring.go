package token

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"example.com/sprocket/formats/adlog"
)

// keptHours is how many hours' ciphers are kept for each key.
const keptHours = 32

// Keyring is a key set made ready for use. It is safe for concurrent use.
type Keyring struct {
	keys  Keys
	hours [][keptHours]atomic.Pointer[hourCiphers] // by key, then by hour
}

// hourCiphers protect the tokens of one request hour under one key.
type hourCiphers struct {
	hour   adlog.Hour
	record cipher.AEAD
	tag    cipher.Block
}

// NewKeyring copies a key set, which must not be empty.
func NewKeyring(keys Keys) (*Keyring, error) {
	if len(keys) == 0 {
		return nil, errors.New("the key set is empty")
	}
	return &Keyring{keys: slices.Clone(keys), hours: make([][keptHours]atomic.Pointer[hourCiphers], len(keys))}, nil
}

// Keys returns a copy of the key set.
func (k *Keyring) Keys() Keys { return slices.Clone(k.keys) }

// ciphers returns those of the key at a place, and whether they were kept.
func (k *Keyring) ciphers(key int, hour adlog.Hour) (c *hourCiphers, kept bool) {
	if c := k.hours[key][hour%keptHours].Load(); c != nil && c.hour == hour {
		return c, true
	}
	const size = 32
	secrets := must(hkdf.Expand(sha256.New, k.keys[key].Secret[:], fmt.Sprintf("sprocket token %d", hour), 2*size))
	return &hourCiphers{
		hour:   hour,
		record: must(cipher.NewGCM(must(aes.NewCipher(secrets[:size])))),
		tag:    must(aes.NewCipher(secrets[size:])),
	}, false
}

func (k *Keyring) keep(key int, c *hourCiphers) { k.hours[key][c.hour%keptHours].Store(c) }

// must is for constructors that refuse only sizes, which are constants here.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
