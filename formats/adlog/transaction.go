package adlog

import (
	"encoding/hex"

	"github.com/google/uuid"
)

// TransactionID is a transaction's id in its stored form. An id is any UTF-8
// text, compared byte for byte. A lower-case UUID is packed into a marker and
// 16 bytes; the marker occurs in no UTF-8 text.
type TransactionID []byte

const (
	uuidMarker     = 0xff
	uuidTextLength = 36
)

// AppendTransactionID appends the stored form of an id's UTF-8 text.
func AppendTransactionID(dst TransactionID, text string) TransactionID {
	if id, ok := parseUUID(text); ok {
		return AppendUUID(dst, id)
	}
	return append(dst, text...)
}

// AppendUUID appends the stored form of a UUID.
func AppendUUID(dst TransactionID, id uuid.UUID) TransactionID {
	return append(append(dst, uuidMarker), id[:]...)
}

// parseUUID takes only the spelling that String gives back.
func parseUUID(text string) (id uuid.UUID, ok bool) {
	if len(text) != uuidTextLength || text[8] != '-' || text[13] != '-' || text[18] != '-' || text[23] != '-' {
		return id, false
	}
	var seen byte
	for i, at := range [len(id)]int{0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34} {
		high, low := lowerHexValues[text[at]], lowerHexValues[text[at+1]]
		id[i], seen = high<<4|low, seen|high|low
	}
	return id, seen <= 0xf
}

var lowerHexValues = func() (values [256]byte) {
	for c := range values {
		values[c] = 0xff
	}
	for digit := range byte(16) {
		values[hex.EncodeToString([]byte{digit})[1]] = digit
	}
	return values
}()

// UUID returns the id if it is a UUID.
func (t TransactionID) UUID() (id uuid.UUID, ok bool) {
	if len(t) != 1+len(id) || t[0] != uuidMarker {
		return id, false
	}
	return uuid.UUID(t[1:]), true
}

func (t TransactionID) String() string {
	if id, ok := t.UUID(); ok {
		return id.String()
	}
	return string(t)
}
