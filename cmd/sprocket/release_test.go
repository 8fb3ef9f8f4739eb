package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/fixtures/reference"
	"example.com/sprocket/internal/config"
)

func TestAReleaseRunsElsewhereAsAnOrdinaryUser(t *testing.T) {
	if testing.Short() {
		t.Skip("builds both programs")
	}
	t.Parallel()
	dir := t.TempDir()
	output, err := exec.CommandContext(t.Context(), "../../.ci/release", dir, "v1.2.3").CombinedOutput()
	require.NoError(t, err, "%s", output)

	var user syscall.SysProcAttr
	if os.Geteuid() == 0 {
		const nobody = 65534
		user.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		require.NoError(t, os.Chmod(filepath.Dir(dir), 0o755))
		require.NoError(t, os.Chown(dir, nobody, nobody))
	}
	sh := func(script string) string {
		cmd := exec.CommandContext(t.Context(), "bash", "-ec", script)
		cmd.Dir, cmd.SysProcAttr, cmd.Env = dir, &user, []string{"PATH=/usr/bin:/bin", "HOME=/nonexistent"}
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s\n%s", script, output)
		return string(output)
	}

	suffix := fmt.Sprintf("_v1.2.3_%s_%s", runtime.GOOS, runtime.GOARCH)
	for _, program := range []string{"sprocket", "sprocket-serve"} {
		name := program + suffix
		archive, err := os.ReadFile(filepath.Join(dir, name+".tar.gz"))
		require.NoError(t, err)
		assert.Contains(t, sh("cat checksums"+suffix+".txt"), fmt.Sprintf("%x  ./%s.tar.gz", sha256.Sum256(archive), name))
		sh("tar -xzf " + name + ".tar.gz")
		in := "cd " + name + "; "
		assert.Regexp(t, "^"+program+` v1\.2\.3 \(go`, sh(in+"./"+program+" version"))
		assert.Equal(t, sh(in+"./"+program+" version"), sh(in+"./"+program+" --version"))
		assert.Contains(t, sh(in+"source completions/"+program+".bash; complete -p"), " "+program+"\n")
		assert.Contains(t, sh(in+"cat completions/_"+program), "#compdef "+program)
		assert.Contains(t, sh(in+"cat completions/"+program+".fish"), "complete -c "+program)
		assert.Regexp(t, `==== github.com/spf13/cobra ====\s+Apache License`, sh(in+"cat NOTICES.txt"))
	}

	in := "cd sprocket" + suffix + "; "
	assert.Contains(t, sh(in+"./sprocket demo"), "Harborlight Studios")
	sh(in + `export SPROCKET_HOME=../mine
		./sprocket catalog import fixtures/example/catalog
		./sprocket logs import fixtures/example/logs/june.csv
		./sprocket backfill --from 2026-05-31`)
	views := config.Home(filepath.Join(dir, "mine")).Views()
	require.NoError(t, reference.Compare(t.Context(), exampleCatalog, []string{exampleLog}, views))
}
