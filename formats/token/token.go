// Package token carries an ad's log record through a player and back, inside a
// URL that nobody without the installation's keys can read or alter.
//
//	body: | version (1) | key id (2) | request hour (4) | nonce (12) | row, encrypted |
//	text: base64url(body) base64url(event tag) [ "." base64url(destination) ]
//
// The row is sealed once for each ad, by AES-256-GCM with all before it as
// associated data. Each request hour has subkeys of its own, so random nonces
// are safe up to 2³² ads an hour.
//
// GCM's tag is never shown. An event's tag is that tag, XORed with the event and
// with the SHA-256 of a click's destination, and enciphered under a second
// subkey. So an event costs one AES block, and its tag is of no use for another.
package token

import (
	"bytes"
	"crypto/aes"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"encoding/binary"
	"math/rand/v2"
	"slices"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
)

const (
	version = 1
	// lastVersion bounds all versions to come, so that other text seldom passes for a newer token.
	lastVersion = 15
)

// Offsets in the body.
const (
	keyAt   = 1
	hourAt  = 3
	nonceAt = 7
	rowAt   = 19
)

const (
	tagSize   = aes.BlockSize
	tagLength = (8*tagSize + 5) / 6 // in base64
)

var encoding = base64.RawURLEncoding.Strict()

// Sealer makes the tokens of one ad at a time, reusing its buffers. The zero
// value is ready to use.
type Sealer struct {
	ciphers     *hourCiphers
	sealed      []byte // the body and GCM's tag
	text        []byte // of the body
	destination []byte
	tag         [tagSize]byte
}

// Seal turns to an ad, given one of its records.
func (s *Sealer) Seal(ring *Keyring, record *adlog.Record) {
	key, hour := ring.keys.Signing(record.Context.RequestTime), record.Context.RequestTime.Hour()
	var kept bool
	if s.ciphers, kept = ring.ciphers(key, hour); !kept {
		ring.keep(key, s.ciphers)
	}
	body := binary.BigEndian.AppendUint16(append(s.sealed[:0], version), ring.keys[key].ID)
	body = binary.BigEndian.AppendUint32(body, uint32(hour))
	// The runtime's generator is ChaCha8, seeded by the system, and makes no system call.
	body = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(body, rand.Uint64()), rand.Uint32())
	body = slices.Grow(record.AppendRow(body), tagSize)
	row := s.ciphers.record.Seal(body[rowAt:rowAt], body[nonceAt:rowAt], body[rowAt:], body[:nonceAt])
	s.sealed = body[:rowAt+len(row)]
	s.text = encoding.AppendEncode(s.text[:0], s.sealed[:len(body)])
}

// Append appends the ad's token for an event.
func (s *Sealer) Append(dst []byte, event ad.Event) []byte { return s.append(dst, event, nil) }

// AppendClick appends the ad's token for a click that leads to a URL.
func (s *Sealer) AppendClick(dst []byte, destination string) []byte {
	s.destination = append(s.destination[:0], destination...)
	return encoding.AppendEncode(append(s.append(dst, ad.Click, s.destination), '.'), s.destination)
}

func (s *Sealer) append(dst []byte, event ad.Event, destination []byte) []byte {
	copy(s.tag[:], s.sealed[len(s.sealed)-tagSize:])
	bind(s.tag[:], event, destination)
	s.ciphers.tag.Encrypt(s.tag[:], s.tag[:])
	return encoding.AppendEncode(append(dst, s.text...), s.tag[:])
}

// bind mixes what a token is for into its tag, or out again.
func bind(tag []byte, event ad.Event, destination []byte) {
	if tag[0] ^= byte(event); len(destination) > 0 {
		digest := sha256.Sum256(destination)
		subtle.XORBytes(tag, tag, digest[:tagSize])
	}
}

// Opener reads tokens, reusing its buffers: what it gives is good until its
// next call. The zero value is ready to use.
type Opener struct {
	sealed, destination []byte
}

// Open reports whether text is a token for an event, and if so sets record to
// the one that was sealed, but with that event.
func (o *Opener) Open(ring *Keyring, text []byte, event ad.Event, record *adlog.Record) bool {
	return o.open(ring, text, event, nil, record)
}

// OpenClick is Open for a click that leads to a URL.
func (o *Opener) OpenClick(ring *Keyring, text []byte, record *adlog.Record) (destination []byte, ok bool) {
	text, encoded, _ := bytes.Cut(text, []byte("."))
	if o.destination, ok = appendDecoded(o.destination[:0], encoded); !ok || len(o.destination) == 0 {
		return nil, false
	}
	if !o.open(ring, text, ad.Click, o.destination, record) {
		return nil, false
	}
	return o.destination, true
}

func (o *Opener) open(ring *Keyring, text []byte, event ad.Event, destination []byte, record *adlog.Record) bool {
	if !o.decode(text) || o.sealed[0] != version {
		return false
	}
	id := binary.BigEndian.Uint16(o.sealed[keyAt:])
	key := slices.IndexFunc(ring.keys, func(k Key) bool { return k.ID == id })
	if key < 0 {
		return false
	}
	ciphers, kept := ring.ciphers(key, adlog.Hour(binary.BigEndian.Uint32(o.sealed[hourAt:])))
	tag := o.sealed[len(o.sealed)-tagSize:]
	ciphers.tag.Decrypt(tag, tag)
	bind(tag, event, destination)
	row, err := ciphers.record.Open(o.sealed[rowAt:rowAt], o.sealed[nonceAt:rowAt], o.sealed[rowAt:], o.sealed[:nonceAt])
	if err != nil {
		return false
	}
	if !kept { // only now, so that forged hours push out no real one
		ring.keep(key, ciphers)
	}
	_, ok := record.ReadRow(row)
	record.Event = event
	return ok
}

// IsNewer reports whether text starts as a token of a later version does.
func IsNewer(text []byte) bool {
	start, ok := appendDecoded(nil, text[:min(4, len(text))])
	return ok && len(start) > 0 && start[0] > version && start[0] <= lastVersion
}

func (o *Opener) decode(text []byte) (ok bool) {
	tagAt := len(text) - tagLength
	if tagAt < encoding.EncodedLen(rowAt) {
		return false
	}
	if o.sealed, ok = appendDecoded(o.sealed[:0], text[:tagAt]); ok {
		o.sealed, ok = appendDecoded(o.sealed, text[tagAt:])
	}
	return ok
}

// appendDecoded takes only one spelling of any bytes: base64 skips line breaks.
func appendDecoded(dst, text []byte) ([]byte, bool) {
	longer, err := encoding.AppendDecode(dst, text)
	return longer, err == nil && encoding.EncodedLen(len(longer)-len(dst)) == len(text)
}
