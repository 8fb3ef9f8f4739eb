package store

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestScratchOfTheDeadIsSweptAndOfTheLivingIsNot(t *testing.T) {
	parent := filepath.Join(t.TempDir(), "tmp")
	dead, err := NewScratch(parent)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dead.Path, "spilled"), nil, 0o600))
	require.NoError(t, dead.lock.Close()) // as the kernel would

	var makers sync.WaitGroup
	for range 4 {
		makers.Go(func() {
			for range 100 {
				if s, err := NewScratch(parent); assert.NoError(t, err) {
					assert.NoError(t, os.WriteFile(filepath.Join(s.Path, "file"), nil, 0o600))
					assert.NoError(t, s.Close())
				}
			}
		})
	}
	makers.Wait()
	left, err := os.ReadDir(parent)
	require.NoError(t, err)
	assert.Empty(t, left)
}
