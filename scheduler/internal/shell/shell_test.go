package shell

import (
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// slowStart is held up at its first write, as a terminal or a busy machine may be.
type slowStart struct{ strings.Builder }

func (s *slowStart) Write(text []byte) (int, error) {
	if s.Len() == 0 {
		time.Sleep(linger * 3 / 2)
	}
	return s.Builder.Write(text)
}

func TestASlowReaderLosesNoOutput(t *testing.T) {
	r := Runner{Lock: func() *os.File { return nil }}
	defer r.Close()
	var out slowStart
	require.NoError(t, r.Run(t.Context(), Command{Script: "seq 2000", Stdout: &out, Stderr: io.Discard}))
	assert.Equal(t, 2000, strings.Count(out.String(), "\n"))
}
