package token

import (
	"crypto/rand"

	"example.com/sprocket/formats/adlog"
)

// Key is one of an installation's secrets. It verifies as soon as a server has
// it, and signs from a time by which every server should.
type Key struct {
	ID        uint16       `json:"id"` // never used again for another secret
	Secret    [32]byte     `json:"secret"`
	SignsFrom adlog.Millis `json:"signs_from"`
}

// NewKey returns a key with a random secret.
func NewKey(id uint16, signsFrom adlog.Millis) Key {
	key := Key{ID: id, SignsFrom: signsFrom}
	rand.Read(key.Secret[:])
	return key
}

// Keys is an installation's key set, in any order.
type Keys []Key

// Signing returns the place of the key that signs at a time: the last to have
// started, or the first to start if none has. The set must not be empty.
func (keys Keys) Signing(at adlog.Millis) int {
	best := 0
	for i, key := range keys {
		from := keys[best].SignsFrom
		if from > at && key.SignsFrom < from || from <= key.SignsFrom && key.SignsFrom <= at {
			best = i
		}
	}
	return best
}
