package viewer_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/sprocket/formats/viewer"
)

func TestHash(t *testing.T) {
	var key viewer.Key
	for i := range key {
		key[i] = byte(i)
	}
	// The worked example of the SipHash paper: key and message count up from 0.
	assert.Equal(t, uint64(0xa129ca6149be45e5), key.Hash(string(key[:15])))
	assert.Zero(t, key.Hash(""))
	assert.NotEqual(t, key.Hash("a"), new(viewer.Key).Hash("a"))
}
