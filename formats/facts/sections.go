package facts

import (
	"encoding/base64"
	"encoding/binary"
	"errors"

	"example.com/sprocket/formats/table"
)

// Sections is all of a file's, in order of network. An hour may have one for each of
// many thousand networks, so their JSON is a string: varints in base 64. Each quarter
// starts with a bit for each of its numbers that is not zero, and has only those.
type Sections []Section

func (s *Section) places() [7]*int64 {
	return [...]*int64{&s.Network, &s.Requests.Offset, &s.Requests.Length, &s.Requests.Facts, &s.Ads.Offset, &s.Ads.Length, &s.Ads.Facts}
}

// MarshalText implements [encoding.TextMarshaler].
func (all Sections) MarshalText() ([]byte, error) {
	var packed, numbers []byte
	for _, section := range all {
		for _, number := range section.places() {
			packed = binary.AppendVarint(packed, *number)
		}
		for _, quarter := range section.Quarters {
			var present int64
			numbers = numbers[:0]
			for i, number := range quarter.numbers(new(int64(quarter.Digest))) {
				if *number != 0 {
					present, numbers = present|1<<i, binary.AppendVarint(numbers, *number)
				}
			}
			packed = append(binary.AppendVarint(packed, present), numbers...)
		}
	}
	return base64.StdEncoding.AppendEncode(nil, packed), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (all *Sections) UnmarshalText(text []byte) error {
	packed, err := base64.StdEncoding.AppendDecode(nil, text)
	next := func() int64 {
		number, size := binary.Varint(packed)
		if size <= 0 {
			err = errors.New("the index of some facts is cut short")
			return 0
		}
		packed = packed[size:]
		return number
	}
	for *all = nil; err == nil && len(packed) > 0; {
		var section Section
		for _, number := range section.places() {
			*number = next()
		}
		for q := range section.Quarters {
			var digest int64
			quarter, present := &section.Quarters[q], next()
			for i, number := range quarter.numbers(&digest) {
				if present&(1<<i) != 0 {
					*number = next()
				}
			}
			quarter.Digest = uint64(digest)
		}
		*all = append(*all, section)
	}
	return err
}

// numbers points at a stand-in for the digest, and then at each measure.
func (s *Summary) numbers(digest *int64) (numbers [1 + len(table.MeasureNames)]*int64) {
	measures := s.Measures()
	numbers[0] = digest
	copy(numbers[1:], measures[:])
	return numbers
}
