package snapshot

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/zeebo/xxh3"
)

// dictionary is a hash table in which a lookup touches two places: a slot, and
// a record that has the key and its value together.
//
//	slot    0 if empty, else 24 bits of the key's hash and 40 of the record's offset plus one
//	record  the lengths of value and key in 32 bits each, the value, the key, and padding to 8 bytes
type dictionary struct {
	slots   []uint64
	records []byte
}

const (
	offsetBits       = 40
	recordHeaderSize = 8
	recordAlignment  = 8
)

func (d *dictionary) find(key []byte) (value []byte, found bool) {
	if len(d.slots) == 0 {
		return nil, false
	}
	hash := xxh3.Hash(key)
	for i := d.home(hash); d.slots[i] != 0; i = d.next(i) {
		// What is left is an offset only if the bits of the hash agree.
		if place := d.slots[i] ^ hash<<offsetBits; place < 1<<offsetBits {
			if held, value := d.record(int(place - 1)); bytes.Equal(held, key) {
				return value, true
			}
		}
	}
	return nil, false
}

func (d *dictionary) home(hash uint64) int {
	i, _ := bits.Mul64(hash, uint64(len(d.slots)))
	return int(i)
}

func (d *dictionary) next(i int) int {
	if i+1 == len(d.slots) {
		return 0
	}
	return i + 1
}

func (d *dictionary) record(offset int) (key, value []byte) {
	record := d.records[offset:]
	valueSize, keySize := binary.LittleEndian.Uint32(record), binary.LittleEndian.Uint32(record[4:])
	record = record[recordHeaderSize:]
	return record[valueSize:][:keySize], record[:valueSize]
}

func recordSize(keySize, valueSize int) int {
	return (recordHeaderSize + valueSize + keySize + recordAlignment - 1) &^ (recordAlignment - 1)
}

func appendRecord(to []byte, key string, value []byte) []byte {
	end := len(to) + recordSize(len(key), len(value))
	to = binary.LittleEndian.AppendUint32(to, uint32(len(value)))
	to = binary.LittleEndian.AppendUint32(to, uint32(len(key)))
	to = append(append(to, value...), key...)
	return append(to, make([]byte, end-len(to))...)
}

// newDictionary indexes count records with distinct keys.
func newDictionary(records []byte, count int) dictionary {
	d := dictionary{slots: make([]uint64, count+(count+1)/2), records: records}
	for offset := 0; offset < len(records); {
		key, value := d.record(offset)
		hash := xxh3.Hash(key)
		i := d.home(hash)
		for d.slots[i] != 0 {
			i = d.next(i)
		}
		d.slots[i] = hash<<offsetBits | uint64(offset+1)
		offset += recordSize(len(key), len(value))
	}
	return d
}
