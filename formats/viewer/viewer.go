// Package viewer turns a viewer's id into the keyed hash that logs hold in its place.
package viewer

import (
	"encoding/binary"

	"github.com/dchest/siphash"
)

// Key is an installation's secret. Without it, a hash cannot be tied to an id.
type Key [32]byte

// Hash returns SipHash-2-4 of an id under the key's first 128 bits. It returns
// 0, which stands for no viewer, for the empty id and no other. Logs keep these
// hashes for good, so the function never changes.
func (k *Key) Hash(id string) uint64 { return k.HashBytes([]byte(id)) }

// HashBytes is Hash without a copy of the id.
func (k *Key) HashBytes(id []byte) uint64 {
	if len(id) == 0 {
		return 0
	}
	return max(1, siphash.Hash(binary.LittleEndian.Uint64(k[:]), binary.LittleEndian.Uint64(k[8:]), id))
}

// Swap returns what is to stand in a hash's place, which for most is the hash itself.
type Swap func(hash uint64) uint64

// Changes reports whether a hash is one that something else stands in for.
func (s Swap) Changes(hash uint64) bool { return s(hash) != hash }
