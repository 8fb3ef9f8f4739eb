package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/cmd/internal/cli"
	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/journal"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/jobs/push"
	"example.com/sprocket/warehouse/catalog"
)

// asServer makes the test binary the program. Its value is a limit on the size of files, or 0.
const asServer = "SPROCKET_TEST_AS_SERVER"

const episode = "/vast?site=site-1&video=ep-2"

func TestMain(m *testing.M) {
	var limit uint64
	if _, err := fmt.Sscan(os.Getenv(asServer), &limit); err != nil {
		os.Exit(m.Run())
	}
	if limit > 0 && syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: limit, Max: limit}) != nil {
		os.Exit(cli.ExitFailure)
	}
	main()
}

type home struct {
	config.Home
	t         *testing.T
	fileLimit int
}

// newHome has a snapshot of the example, and no catalog.
func newHome(t *testing.T, settings string) *home {
	t.Parallel()
	h := &home{Home: config.Home(t.TempDir()), t: t}
	c, err := catalog.Open(t.Context(), sqldb.Source{File: filepath.Join(t.TempDir(), "catalog.db")})
	require.NoError(t, err)
	defer c.Close()
	_, err = c.Import(t.Context(), "../../fixtures/example/catalog")
	require.NoError(t, err)
	_, err = push.Job{Catalog: c, Files: store.Folder(h.Store()), Temp: t.TempDir()}.Full(t.Context())
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(h.Settings(), []byte(settings), 0o600))
	return h
}

func (h *home) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(h.t.Context(), os.Args[0], append([]string{"--home", string(h.Home), "--listen", "127.0.0.1:0"}, args...)...)
	cmd.Env = append(os.Environ(), fmt.Sprint(asServer, "=", h.fileLimit))
	return cmd
}

type server struct {
	t         *testing.T
	cmd       *exec.Cmd
	url, name string
	stderr    *bufio.Reader
	said      string
}

func (h *home) start(args ...string) *server {
	s := &server{t: h.t, cmd: h.command(args...)}
	pipe, err := s.cmd.StderrPipe()
	require.NoError(h.t, err)
	require.NoError(h.t, s.cmd.Start())
	h.t.Cleanup(func() { _ = s.cmd.Wait() })
	s.stderr = bufio.NewReader(pipe)
	found := regexp.MustCompile(`url=(\S+) name=(\S+)`).FindStringSubmatch(s.await("listening"))
	s.url, s.name = found[1], found[2]
	require.Eventually(h.t, func() bool { _, body := s.get("/readyz"); return !strings.Contains(body, "snapshot") }, time.Minute, 10*time.Millisecond)
	return s
}

// await reads stderr until it holds some words, and returns all of it so far.
func (s *server) await(words string) string {
	for !strings.Contains(s.said, words) {
		line, err := s.stderr.ReadString('\n')
		require.NoError(s.t, err, s.said)
		s.said += line
	}
	return s.said
}

func (s *server) end(signal syscall.Signal) {
	require.NoError(s.t, s.cmd.Process.Signal(signal))
	rest, _ := io.ReadAll(s.stderr)
	s.said += string(rest)
	require.Equal(s.t, signal == syscall.SIGTERM, s.cmd.Wait() == nil, s.said)
}

// get gives the status 0 if there is no answer.
func (s *server) get(path string, headers ...string) (status int, body string) {
	request, _ := http.NewRequestWithContext(s.t.Context(), http.MethodGet, s.url+path, nil)
	for _, line := range headers {
		name, value, _ := strings.Cut(line, ": ")
		request.Header.Add(name, value)
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return 0, ""
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

var impressionPath = regexp.MustCompile(`/event/impression/[\w-]+`)

func (s *server) beacon(query string, headers ...string) string {
	_, body := s.get(episode+query, headers...)
	require.Regexp(s.t, impressionPath, body)
	return impressionPath.FindString(body)
}

func (s *server) acknowledges(beacon string) bool {
	status, _ := s.get(beacon)
	return status == http.StatusNoContent
}

// shipped returns the contexts of an event's records, by the server that logged them.
func (h *home) shipped(event ad.Event) map[string][]adlog.Context {
	contexts, files := map[string][]adlog.Context{}, store.Folder(h.Store())
	for arrival, err := range journal.Entries(h.t.Context(), files, 0) {
		require.NoError(h.t, err)
		_, err := journal.Read(h.t.Context(), files, arrival.Segments, func(block *adlog.Block) error {
			for record := range block.Records() {
				if record.Event == event {
					contexts[arrival.Source.Name] = append(contexts[arrival.Source.Name], record.Context)
				}
			}
			return nil
		})
		require.NoError(h.t, err)
	}
	return contexts
}

func (h *home) logFiles() []string {
	paths, err := filepath.Glob(filepath.Join(h.Servers(), "*", "log", "*.spool"))
	require.NoError(h.t, err)
	return paths
}

func TestAcknowledgedBeaconsSurviveAKillAndATornTail(t *testing.T) {
	const players = 4
	h := newHome(t, "")
	s := h.start()
	beacon := s.beacon("")
	var acknowledged atomic.Int64
	var playing sync.WaitGroup
	for range players {
		playing.Go(func() {
			for s.acknowledges(beacon) {
				acknowledged.Add(1)
			}
		})
	}
	require.Eventually(t, func() bool { return acknowledged.Load() > 500 }, time.Minute, time.Millisecond)
	s.end(syscall.SIGKILL)
	playing.Wait()
	for _, path := range h.logFiles() {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		copy(content[len(bytes.TrimRight(content, "\x00"))+16:], "\x50\x00\x00\x00half an entry")
		require.NoError(t, os.WriteFile(path, content, 0o600))
	}

	s = h.start()
	s.end(syscall.SIGTERM)
	assert.Contains(t, s.said, "torn")
	unacknowledged := len(h.shipped(ad.Impression)["server-1"]) - int(acknowledged.Load())
	assert.True(t, unacknowledged >= 0 && unacknowledged <= players, unacknowledged)
	assert.Empty(t, h.logFiles())
}

func TestLogsWaitForAStoreThatIsDown(t *testing.T) {
	h := newHome(t, "serve: {ship_every: 100ms}\ncatalog: {mysql: 'u@unix(/nonexistent)/db'}")
	h.start().end(syscall.SIGTERM)
	require.NoError(t, os.Rename(h.Store(), h.Store()+".away"))

	s := h.start()
	require.True(t, s.acknowledges(s.beacon("")))
	s.end(syscall.SIGTERM)
	assert.NoDirExists(t, h.Store(), "a new store would hide the logs")

	s = h.start()
	require.True(t, s.acknowledges(s.beacon("")))
	s.await("cannot ship")
	require.NoError(t, os.Rename(h.Store()+".away", h.Store()))
	s.await("shipping logs again")
	s.end(syscall.SIGKILL)
	assert.Len(t, h.shipped(ad.Impression)["server-1"], 2)
}

func TestServersShareAHomeButNoLog(t *testing.T) {
	h := newHome(t, "")
	first, second, named := h.start(), h.start(), h.start("--name", "edge")
	assert.Equal(t, []string{"server-1", "server-2", "edge"}, []string{first.name, second.name, named.name})
	for name, code := range map[string]int{"edge": cli.ExitFailure, "../edge": cli.ExitMisuse} {
		cmd := h.command("--name", name)
		output, _ := cmd.CombinedOutput()
		assert.Equal(t, code, cmd.ProcessState.ExitCode())
		assert.Contains(t, string(output), name)
	}

	beacon := first.beacon("")
	require.True(t, second.acknowledges(beacon) && named.acknowledges(beacon))
	assert.False(t, second.acknowledges(strings.Replace(beacon, "impression", "complete", 1)))
	second.end(syscall.SIGKILL)
	first.end(syscall.SIGTERM)
	assert.Equal(t, map[string][]adlog.Context{"server-2": h.shipped(ad.Request)["server-1"]}, h.shipped(ad.Impression),
		"a stopped neighbour's log is shipped, and a running one's is not")
	assert.Empty(t, h.shipped(ad.Complete))
}

func TestAFullDiskAcknowledgesNothing(t *testing.T) {
	h := newHome(t, "")
	roomy := h.start()
	h.fileLimit = 1 << 20
	full := h.start()
	for _, path := range []string{roomy.beacon(""), "/readyz"} {
		status, _ := full.get(path)
		assert.Equal(t, http.StatusServiceUnavailable, status)
	}
	status, body := full.get(episode)
	assert.Equal(t, http.StatusOK, status)
	assert.NotContains(t, body, "<Ad")
	full.await("cannot write the log")
	full.end(syscall.SIGTERM)
}

func TestNoAddressOrIDIsStored(t *testing.T) {
	const address, id = "203.0.113.77", "a-viewer-of-note"
	h := newHome(t, "serve: {proxies: [127.0.0.1], public_url: 'https://ads.example/'}")
	s := h.start()
	require.True(t, s.acknowledges(s.beacon("&viewer="+id, "X-Forwarded-For: "+address)))
	for _, query := range []string{"&lmt=1", "&us_privacy=1YYN", "&gdpr=1", "&country=DE", "&viewer=-1", "&viewer=[IFA]"} {
		require.True(t, s.acknowledges(s.beacon("&viewer="+id+query)))
	}
	for _, header := range []string{"Sec-GPC: 1", "DNT: 1"} {
		require.True(t, s.acknowledges(s.beacon("&viewer="+id, header)))
	}
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(s.url, "http://"))
	require.NoError(t, err)
	defer conn.Close()
	fmt.Fprintf(conn, "GET /vast?viewer=%s HTTP/1.1\r\nnonsense %s\r\n\r\n", id, address)
	refusal, _ := io.ReadAll(conn)
	assert.Contains(t, string(refusal), "400 Bad Request")

	require.NoError(t, filepath.WalkDir(string(h.Home), func(path string, entry fs.DirEntry, err error) error {
		if content, _ := os.ReadFile(path); err == nil && !entry.IsDir() {
			for _, secret := range []string{id, address, string(net.ParseIP(address).To4())} {
				assert.False(t, bytes.Contains(content, []byte(secret)), "%s holds %q", path, secret)
			}
		}
		return err
	}))
	s.end(syscall.SIGTERM)
	for _, secret := range []string{id, address, conn.LocalAddr().String()} {
		assert.NotContains(t, s.said, secret)
	}
	for _, event := range []ad.Event{ad.Request, ad.Impression} {
		contexts := h.shipped(event)["server-1"]
		require.Len(t, contexts, 9)
		for i, context := range contexts {
			assert.Equal(t, i == 0, context.Viewer != 0, i)
		}
	}
}
