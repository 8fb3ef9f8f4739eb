package frame_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/formats/frame"
)

var format = frame.Format{Magic: [4]byte{0xfe, 'T', 'S', 'T'}, Version: 1}

// transcript lists the payloads' first bytes and the damage between them.
func transcript(t *testing.T, file []byte, size int) (lines []string) {
	var r frame.Reader
	r.Reset(format, bytes.NewReader(file), 0, int64(size))
	for {
		payload, err := r.Next()
		if damage, ok := errors.AsType[*frame.DamageError](err); ok {
			lines = append(lines, fmt.Sprint(damage.Offset, "+", damage.Length))
			continue
		}
		if errors.Is(err, io.EOF) {
			return lines
		}
		require.NoError(t, err)
		lines = append(lines, string(payload[:1]))
	}
}

func TestAnyChangedByteCostsOnlyItsFrame(t *testing.T) {
	names := []string{"a", "b", "c"}
	var file []byte
	for _, name := range names {
		file = format.Append(file, []byte(name+" payload"))
	}
	each := len(file) / len(names)
	for at := range file {
		damaged, want := slices.Clone(file), slices.Clone(names)
		damaged[at] ^= 0x10
		want[at/each] = fmt.Sprint(at/each*each, "+", each)
		assert.Equal(t, want, transcript(t, damaged, len(file)), "byte %d", at)
	}
}

func TestReadingGoesOnAfterDamage(t *testing.T) {
	noise := make([]byte, 200_000) // more than a search reads at once
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	a, b, c := format.Append(nil, []byte("a")), format.Append(nil, append([]byte("b"), noise...)), format.Append(nil, []byte("c"))
	whole := len(a) + len(b) + len(c)
	damage := func(offset, length int) string { return fmt.Sprint(offset, "+", length) }

	for name, test := range map[string]struct {
		file []byte
		size int
		want []string
	}{
		"zeroed":           {slices.Concat(a, make([]byte, len(b)), c), whole, []string{"a", damage(len(a), len(b)), "c"}},
		"bytes lost":       {slices.Concat(a, b[:100], c), len(a) + 100 + len(c), []string{"a", damage(len(a), 100), "c"}},
		"bytes added":      {slices.Concat(a, []byte("xyz"), b, c), whole + 3, []string{"a", damage(len(a), 3), "b", "c"}},
		"cut in a frame":   {slices.Concat(a, b[:100]), whole, []string{"a", damage(len(a), len(b)+len(c))}},
		"cut between them": {a, whole, []string{"a", damage(len(a), len(b)+len(c))}},
		"emptied":          {nil, whole, []string{damage(0, whole)}},
	} {
		assert.Equal(t, test.want, transcript(t, test.file, test.size), name)
	}
}

func TestANewerVersionIsNotDamage(t *testing.T) {
	file := frame.Format{Magic: format.Magic, Version: 2}.Append(nil, []byte("a"))
	var r frame.Reader
	r.Reset(format, bytes.NewReader(file), 0, int64(len(file)))
	_, err := r.Next()
	assert.ErrorIs(t, err, frame.ErrNewer)
}
