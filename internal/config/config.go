// Package config reads sprocket.yaml and knows where things lie in a home.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/goccy/go-yaml"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Config is a home's settings, with defaults filled in.
type Config struct {
	Home Home `yaml:"-"`

	Catalog Catalog  `yaml:"catalog"`
	State   Database `yaml:"state"`
	Store   Store    `yaml:"store"`
	Node    Node     `yaml:"node"`
	// Workers is how many tasks run at once.
	Workers   int       `yaml:"workers"`
	Warehouse Warehouse `yaml:"warehouse"`
	Retention Retention `yaml:"retention"`
	Serve     Serve     `yaml:"serve"`
	Cache     Cache     `yaml:"cache"`
	Forecast  Forecast  `yaml:"forecast"`
	Scheduler Scheduler `yaml:"scheduler"`
	Console   Console   `yaml:"console"`
	Temporal  Temporal  `yaml:"temporal"`
	Alerts    Alerts    `yaml:"alerts"`
	Probe     Probe     `yaml:"probe"`

	Datacenter Datacenter `yaml:"datacenter"`
}

// Scheduler holds the settings that all DAGs share.
type Scheduler struct {
	// Pools gives the size of each pool that tasks may name.
	Pools map[string]int `yaml:"pools"`
	// KeepHistory is how long attempts and their logs are kept.
	KeepHistory time.Duration `yaml:"keep_history"`
	// MetricsListen is a host and port for Prometheus, or empty for none.
	MetricsListen string `yaml:"metrics_listen"`
}

// Database names a MySQL server, or nothing for the SQLite file in the home.
type Database struct {
	MySQL string `yaml:"mysql"`
}

// Catalog is the catalog's database.
type Catalog struct {
	Database `yaml:",inline"`
	// Replica names a MySQL replica for pushes to read, and a datacenter's ad servers, if there is one.
	Replica string `yaml:"replica"`
}

// Warehouse holds the settings of the warehouse DAG.
type Warehouse struct {
	// TaskMemory is what one task may hold before its work is split or spilled.
	TaskMemory Bytes `yaml:"task_memory"`
	// ReportMemory is what the reports of one process may hold before they spill.
	ReportMemory Bytes `yaml:"report_memory"`
	// ExpireAfter is how far from its request an event still counts.
	ExpireAfter time.Duration `yaml:"expire_after"`
	// KeepSuperseded is how long replaced files stay for readers that still use them.
	KeepSuperseded time.Duration `yaml:"keep_superseded"`
}

// Bytes is a size, written like 256MB.
type Bytes int64

// UnmarshalText implements [encoding.TextUnmarshaler].
func (b *Bytes) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	if err != nil {
		return fmt.Errorf("%q is not a size such as 256MB", text)
	}
	*b = Bytes(n)
	return nil
}

// MarshalText implements [encoding.TextMarshaler].
func (b Bytes) MarshalText() ([]byte, error) { return fmt.Append(nil, int64(b)), nil }

func decodeDuration(d *time.Duration, node []byte) (err error) {
	var text string
	if err = yaml.Unmarshal(node, &text); err == nil {
		*d, err = time.ParseDuration(text)
	}
	if err != nil {
		return fmt.Errorf("%q is not a length of time with a unit, such as 90m or 48h", text)
	}
	return nil
}

// Default returns the settings of a home that has no sprocket.yaml.
func Default(home Home) Config {
	return Config{
		Home:    home,
		Workers: runtime.GOMAXPROCS(0),
		Console: Console{Listen: UsualConsole},
		Node:    Node{LogTables: true},
		Serve:   defaultServe(),
		Cache:   defaultCache(),
		Warehouse: Warehouse{
			TaskMemory:     256 * humanize.MByte,
			ReportMemory:   humanize.GByte,
			ExpireAfter:    6 * time.Hour,
			KeepSuperseded: 24 * time.Hour,
		},
		Forecast:  defaultForecast(),
		Temporal:  defaultTemporal(),
		Probe:     defaultProbe(),
		Scheduler: Scheduler{KeepHistory: 30 * 24 * time.Hour},
	}
}

// Load reads the settings of the home in dir.
func Load(dir string) (Config, error) {
	abs, err := filepath.Abs(dir)
	if err != nil {
		return Config{}, err
	}
	config := Default(Home(abs))
	if _, err := os.Stat(config.Home.Restoring()); err == nil {
		return Config{}, fmt.Errorf("%s is not a home: a restore into it has not finished; unless that is still running, run it again", dir)
	}
	text, err := os.ReadFile(config.Home.Settings())
	if errors.Is(err, fs.ErrNotExist) {
		return config, nil
	}
	if err == nil {
		err = config.decode(text)
	}
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", config.Home.Settings(), err)
	}
	return config, nil
}

// quotedValue finds where a message of the parser's would show a value: one that
// has run into its key, or that begins with a star.
var quotedValue = regexp.MustCompile(`(unknown field "\w*[:= ]|alias ").*`)

// describe gives the parser's message without the source lines, which may hold a password.
func describe(err error) string {
	return quotedValue.ReplaceAllString(yaml.FormatError(err, false, false), "$1…")
}

func asUTF8(text []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	return text, err
}

func (c *Config) decode(text []byte) error {
	text, err := asUTF8(text)
	if err != nil {
		return err
	}
	defaults := *c
	if err := yaml.UnmarshalWithOptions(text, c, yaml.Strict(), yaml.CustomUnmarshaler(decodeDuration)); err != nil {
		return errors.New(describe(err))
	}
	if reflect.ValueOf(*c).IsZero() { // a file of comments alone is a null document
		*c = defaults
	}
	switch w := c.Warehouse; {
	case c.Workers < 1:
		return errors.New("workers must be at least 1")
	case w.TaskMemory < 16*humanize.KByte:
		return errors.New("warehouse.task_memory must be at least 16kB; give a unit, as in 256MB")
	case w.ReportMemory < 100*humanize.MByte:
		return errors.New("warehouse.report_memory must be at least 100MB")
	case w.ExpireAfter <= 0:
		return errors.New("warehouse.expire_after must be positive")
	case w.KeepSuperseded < 0:
		return errors.New("warehouse.keep_superseded must not be negative")
	case c.Scheduler.KeepHistory <= 0:
		return errors.New("scheduler.keep_history must be positive")
	}
	for name, size := range c.Scheduler.Pools {
		if size < 1 || len(name) > 100 {
			return fmt.Errorf("scheduler.pools.%s must be at least 1, with a name of at most 100 bytes", name)
		}
	}
	return errors.Join(c.Store.S3.check(), c.Node.check(c.Store), c.Datacenter.check(c.Store), c.Retention.check(c.Warehouse.ExpireAfter),
		c.Serve.check(), c.Cache.check(), c.Console.check(), c.Forecast.check(), c.Alerts.check(), c.Probe.check(), c.checkTemporal())
}
