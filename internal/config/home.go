package config

import "path/filepath"

// Home is the absolute path of the folder that holds an installation.
type Home string

// Settings is the optional configuration file.
func (h Home) Settings() string { return h.join("sprocket.yaml") }

// Catalog is the catalog's SQLite file.
func (h Home) Catalog() string { return h.join("catalog.db") }

// State is the SQLite file of run state. All can be worked out again but which of
// users' tasks have run.
func (h Home) State() string { return h.join("state.db") }

// Users is the SQLite file of the console's users. It is apart from the catalog so
// that no login waits for an import.
func (h Home) Users() string { return h.join("users.db") }

// Store is the folder of logs and warehouse files.
func (h Home) Store() string { return h.join("store") }

// Node is the folder of the files that queries read, if the store is in S3.
func (h Home) Node() string { return h.join("node") }

// Datacenter is the folder of a datacenter's own snapshots.
func (h Home) Datacenter() string { return h.join("datacenter") }

// Views is the file through which any DuckDB client sees the warehouse.
func (h Home) Views() string { return h.join("warehouse.duckdb") }

// DAGs is the folder of users' DAG files.
func (h Home) DAGs() string { return h.join("dags") }

// Locks is the folder whose files local processes lock while they live.
func (h Home) Locks() string { return h.join("locks") }

// Servers is the folder in which each local ad server has one of its own.
func (h Home) Servers() string { return h.join("servers") }

// Temp is the folder for spill files. The system's may be held in memory.
func (h Home) Temp() string { return h.join("tmp") }

// Restoring is the folder in which a restore puts a home together. While it is there, the home is none.
func (h Home) Restoring() string { return h.join("restoring") }

// Resolve returns where a path in the settings leads: a relative one starts from the home.
func (h Home) Resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return h.join(path)
}

func (h Home) join(name string) string { return filepath.Join(string(h), name) }
