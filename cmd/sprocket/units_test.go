package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSystemdUnitsNameRealCommandsAndFlags(t *testing.T) {
	t.Parallel()
	units, err := filepath.Glob("../../docs/systemd/*.service")
	require.NoError(t, err)
	require.NotEmpty(t, units)
	for _, unit := range units {
		text, err := os.ReadFile(unit)
		require.NoError(t, err)
		command := regexp.MustCompile(`sprocket-(\w+)`).FindStringSubmatch(filepath.Base(unit))[1]
		args := strings.Fields(regexp.MustCompile(`(?m)^ExecStart=(.*)`).FindStringSubmatch(string(text))[1])
		if filepath.Base(args[0]) == "sprocket-serve" && command == "serve" { // which is that command alone
			args = append(args, command)
		}
		cmd, err := resolve(args[1:], true)
		require.NoError(t, err, unit)
		assert.Equal(t, command, cmd.Name(), unit)
	}
}
