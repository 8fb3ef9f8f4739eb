package main

import (
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zeebo/xxh3"

	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/internal/store"
)

var freezeAs = flag.String("freeze", "", "keep the home that TestFormats makes, under this `name`")

// refusal is in every message about a newer version.
const refusal = "written by a newer Sprocket"

type storedFormat struct {
	name    string
	pattern string // of its files in a specimen
	version versioning
	// meet does whatever would read or replace such a file, and returns what was said.
	meet func(specimen) string
	// brief says that such files are deleted by their age or their key, unread.
	brief bool
}

const inStore, inServer = "home/store/", "home/servers/server-1/"

// storedFormats is the table of docs/formats.md.
var storedFormats = []storedFormat{
	{"catalog schema", "home/catalog.db", inMigrations("catalog"), commands("keys list"), false},
	{"access schema", "home/users.db", inMigrations("access"), commands("users list"), false},
	{"state schema", "home/state.db", inMigrations("state"), commands("runs list"), false},
	{"arrivals schema", "home/state.db", inMigrations("arrivals"), commands("runs list"), false},
	{"alerts schema", "home/state.db", inMigrations("alerts"), commands("alerts history"), false},
	{"queries schema", "home/state.db", inMigrations("queries"), commands("queries latest"), false},
	{"alert book", "home/state.db", inDatabase(`UPDATE alert_book SET book = CAST(json_set(CAST(book AS TEXT), '$.version', ?) AS BLOB)`,
		`SELECT CAST(book AS TEXT) ->> 'version' FROM alert_book`), commands("alerts history", "run monitor"), false},

	{"log segment", inStore + "logs/2*/*/*.log", inFrames, commands("backfill --from 2026-06-01 --to 2026-06-01 --force"), false},
	{"journal entry", inStore + "logs/journal/*/*.json", inJSON, commands("backfill --from 2026-06-01 --to 2026-06-01"), false},
	{"pending import", inStore + "logs/pending/*.json", inJSON, commands(), false},
	{"correction", inStore + "billing/corrections/*.json", inJSON, commands("correct list"), false},
	{"closing", inStore + "billing/closings/*.json", inJSON, commands("statement show --month 2026-05"), false},
	{"erasure", inStore + "privacy/erasures/*.json", inJSON, commands("privacy list"), false},
	{"open erasures", inStore + "private/erasing/*.json", inJSON, commands("privacy resume"), false},
	{"sweep", inStore + "housekeeping/*.json", inJSON, commands(), false},
	{"placement", inStore + "placement/*.json", inJSON, commands("shards add"), false},

	{"shuffle", inStore + "warehouse/shuffle/*/*", inFirstByte, commands("runs rerun warehouse 2026-06-01T02:30:00Z --task reduce"), true},
	{"facts", inStore + "warehouse/facts/*/*.facts", inFrames, commands("shards move 1 4", "backfill --from 2026-05-31 --to 2026-06-01"), true},
	{"Parquet", inStore + "warehouse/names/*.parquet", inParquet, auditing, false},
	{"manifest", inStore + "warehouse/manifests/*.manifest", inFrames, commands("sql FROM(delivery)"), false},
	{"generation", inStore + "warehouse/generations/*.json", inJSON, commands("sql FROM(delivery)", "shards hold 1"), false},

	{"forecast assumptions", inStore + "forecast/assumptions/*.json", inJSON, commands("forecast adjust"), false},
	{"forecast day", inStore + "forecast/days/*", inPackedGob, commands("backfill --dag forecast --from 2026-06-01 --to 2026-06-01 --force"), false},
	{"forecast record", inStore + "warehouse/forecasts/*/*.record.json", inJSON, commands("forecast traffic"), false},
	{"allocation plan", inStore + "private/plans/*.json", inJSON, commands("keys rotate", "backfill --dag forecast --from 2026-06-01 --to 2026-06-01 --force"), false},
	{"capacity history", inStore + "capacity/*.json", inJSON, commands("run capacity --force"), false},

	{"snapshot release", inStore + "private/snapshots/releases/*.json", inJSON, commands("run push --force"), false},
	{"rollout", inStore + "fleet/rollout/*.json", inJSON, commands("rollout status", "rollout resume"), false},
	{"order", inStore + "fleet/orders/*.json", inJSON, commands("rollout resume"), false},
	{"datacenter status", inStore + "fleet/datacenters/*[0-9]", inJSON, commands("datacenters list"), false},
	{"health", inStore + "fleet/health/*[0-9]", inJSON, commands("rollout servers --format csv"), false},
	{"server's account", inStore + "fleet/logs/*[0-9]", inJSON, commands("status --format csv"), false},
	{"probe history", inStore + "probes/history/*.json", inJSON, commands("probe check"), false},
	{"presence", inStore + "fleet/presence/*[0-9]", inJSON, servingAsAStranger, false},
	{"tally", inStore + "fleet/tallies/*.tally", inFrames, commands("pacing"), false},
	{"posted counts", inStore + "fleet/counts/*[0-9]", inFrames, commands("pacing"), false},
	{"settled counts", inStore + "fleet/settled/*.json", inJSON, commands("pacing"), false},

	{"spool", inServer + "log/*.spool", inSpoolHeader, serving, false},
	{"last good snapshot", inServer + "snapshot/release.json", inJSON, serving, false},
	{"checkpoint", inServer + "counts.json", inJSON, serving, false},
	{"probation", inServer + "snapshot/probation.json", inJSON, serving, false},
	{"token", "beacon.txt", inBeacon, firing, false},

	{"backup", "backup/private/backups/*.json", inJSON, commands("backup --to $ROOT/backup", "--home $ROOT/new restore --from $ROOT/backup"), false},
}

// withoutOwnVersion is the rest of a specimen.
var withoutOwnVersion = []string{
	// These have the version of the file that names them, or of their like above.
	inStore + "billing/statements/*", inStore + "private/snapshots/files/*", inServer + "snapshot/*.arrow", "backup/private/pieces/*/*",
	inStore + "warehouse/*/*.parquet", inStore + "warehouse/*/*/*.parquet", inStore + "warehouse/*/*/*/*.parquet",
	inStore + "probes/logs/*", inStore + "probes/logs/*/*", inStore + "probes/logs/*/*/*", inStore + "warehouse/facts/*/*.tally", inStore + "warehouse/forecasts/*/*",
	// The version is in the key, so no other release ever sees them.
	inStore + "fleet/relay1/*/*",
	// These are empty, hold only a name, or are the user's or the test's.
	inServer + "snapshot/last-run",
	inStore + "*-receipts/*", inStore + "*/*-receipts/*", "home/*.lock", inServer + "*lock", inServer + "log/*lock", inServer + "log/*.run",
	"home/sprocket.yaml", "home/dags/*", "record.json",
	// A killed server may leave these.
	inStore + "fleet/*/*.partial", inServer + ".*", inServer + "snapshot/.*", "home/*.db-wal", "home/*.db-shm",
}

// commands runs lines that may fail.
func commands(lines ...string) func(specimen) string {
	return func(s specimen) (said string) {
		for _, line := range lines {
			args := strings.Fields(line)
			for i := range args {
				args[i] = strings.ReplaceAll(args[i], "$ROOT", s.root)
			}
			out, _ := s.command(args...).CombinedOutput()
			said += string(out)
		}
		return said
	}
}

// serving runs an ad server until it has said why it refuses something.
func serving(s specimen) string {
	log, err := os.Create(filepath.Join(s.root, "log"))
	require.NoError(s, err)
	defer log.Close()
	cmd := s.command("serve", "--listen", "127.0.0.1:0")
	cmd.Stderr = log
	require.NoError(s, cmd.Start())
	assert.Eventually(s, func() bool { return strings.Contains(s.read("log"), refusal) }, patience/3, glance)
	adServer{T: s.T, cmd: cmd}.stop()
	return s.read("log")
}

// servingAsAStranger keeps the server from knowing, and so withdrawing, the posts of its last run.
func servingAsAStranger(s specimen) string {
	require.NoError(s, os.Remove(filepath.Join(s.root, inServer, "counts.json")))
	return serving(s)
}

func firing(s specimen) string {
	server := s.serve()
	defer server.stop()
	got := s.send(http.MethodGet, server.url+s.read("beacon.txt"))
	assert.Equal(s, http.StatusBadRequest, got.status)
	return string(got.body)
}

// auditing is what a load does with a file, before any query can see it.
func auditing(s specimen) string {
	key := slices.Min(s.filesOf(inStore + "warehouse/names/*.parquet"))[len(s.root)+1:]
	_, err := table.Audit(s.Context(), store.Folder(s.root), table.File{Key: key, Checksum: xxh3.HashString(s.read(key))})
	return fmt.Sprint(err)
}

// versionOf returns the highest version of a format in a specimen, or 0.
func (s specimen) versionOf(format storedFormat, add int) (version int) {
	for _, path := range s.filesOf(format.pattern) {
		if schema, ok := strings.CutSuffix(format.name, " schema"); !ok || slices.Contains(s.schemas(), schema) {
			version = max(version, format.version(s.T, path, add))
		}
	}
	return version
}

func (s specimen) schemas() (names []string) {
	for _, path := range s.filesOf("home/*.db") {
		db, err := sqldb.Connect(sqldb.Source{File: path})
		require.NoError(s, err)
		tables, err := db.Tables(s.Context())
		require.NoError(s, err)
		require.NoError(s, db.Close())
		for _, table := range tables {
			if name, ok := strings.CutSuffix(table, "_migrations"); ok {
				names = append(names, name)
			}
		}
	}
	return names
}

func TestFormats(t *testing.T) {
	if testing.Short() {
		t.Skip("makes a whole home")
	}
	t.Setenv("SPROCKET_HOSTNAME", "example")
	made := makeSpecimen(t)
	if *freezeAs != "" {
		made.freeze(filepath.Join(frozenFolder, *freezeAs+".zip"))
	}
	today := os.DirFS(made.root)

	t.Run("all are listed", func(t *testing.T) {
		manual, err := os.ReadFile("../../docs/formats.md")
		require.NoError(t, err)
		s, patterns, names := thaw(t, today), slices.Clone(withoutOwnVersion), map[string]bool{}
		for _, format := range storedFormats {
			patterns, names[format.name] = append(patterns, format.pattern), true
			row := fmt.Sprintf(`(?im)^\| \[?%s(\]\S*)? \| %d \|`, format.name, s.versionOf(format, 0))
			assert.True(t, regexp.MustCompile(row).Match(manual), "docs/formats.md lacks the row %s; version 0 means that the specimen has no such file", row)
		}
		for _, file := range s.files() {
			assert.True(t, slices.ContainsFunc(patterns, func(pattern string) bool { matched, _ := path.Match(pattern, file); return matched }), "add %s to storedFormats", file)
		}
		for _, schema := range s.schemas() {
			assert.True(t, names[schema+" schema"], "add the %s schema to storedFormats", schema)
		}
	})

	t.Run("all are frozen", func(t *testing.T) {
		var frozen []specimen
		for _, home := range frozenHomes(t) {
			frozen = append(frozen, thaw(t, home))
		}
		s := thaw(t, today)
		for _, format := range storedFormats {
			version := s.versionOf(format, 0)
			assert.True(t, slices.ContainsFunc(frozen, func(f specimen) bool { return f.versionOf(format, 0) == version }),
				"no frozen home has version %d of the %s: see docs/development.md", version, format.name)
		}
	})

	for _, format := range storedFormats {
		t.Run("newer "+format.name, func(t *testing.T) {
			t.Parallel()
			s := thaw(t, today)
			newer, paths := s.versionOf(format, 1)+1, s.filesOf(format.pattern)
			said := format.meet(s)
			if !format.brief {
				said += s.collectLater()
			}
			assert.Contains(t, said, refusal)
			for _, path := range paths {
				assert.Equal(t, newer, format.version(t, path, 0), path)
			}
		})
	}

	// These belong to one machine and are made again, so no frozen home has them.
	t.Run("newer local files", func(t *testing.T) {
		bucket := httptest.NewServer(http.NotFoundHandler())
		defer bucket.Close()
		s, database := thaw(t, today), "'unix("+filepath.Join(t.TempDir(), "socket")+")/none'"
		s.write("cluster/sprocket.yaml", fmt.Sprintf("store: {s3: {endpoint: '%s', bucket: none, access_key: a, secret_key: b}}\ncatalog: {mysql: %s}\nstate: {mysql: %[2]s}", bucket.URL, database))
		s.write("home/warehouse.duckdb", "views")
		for _, c := range []struct{ path, content, command string }{
			{"home/tmp/views.stamp", "version 1000", "users list"},
			{"cluster/node/switched.json", `{"version": 1000}`, "--home $ROOT/cluster node"},
			{fmt.Sprintf("home/copied-%016x.json", xxh3.HashString(bucket.URL+" none ")), `{"version": 1000}`, "copy --to $ROOT/cluster"},
		} {
			s.write(c.path, c.content)
			assert.Contains(t, commands(c.command)(s), refusal, c.path)
			assert.Equal(t, c.content, s.read(c.path))
			require.NoError(t, os.Remove(filepath.Join(s.root, c.path)))
		}
	})
}

// collectLater collects garbage as if days had passed.
func (s specimen) collectLater() string {
	for _, file := range s.files() {
		require.NoError(s, os.Chtimes(filepath.Join(s.root, file), time.Time{}, time.Now().AddDate(0, 0, -3)))
	}
	return commands("run housekeeping --force")(s)
}
