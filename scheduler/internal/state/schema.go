package state

import "example.com/sprocket/internal/sqldb"

// The UNIQUE constraints are indexes, in the one form that both dialects can
// declare repeatably. Times are in seconds since 1970, or in milliseconds where
// the name says so.
var schema = sqldb.Schema{Name: "state", Migrations: []string{`
CREATE TABLE IF NOT EXISTS step_results (
	dag {key} NOT NULL,
	task {key} NOT NULL,
	interval_start BIGINT NOT NULL,
	interval_end BIGINT NOT NULL,
	version BIGINT NOT NULL,
	changed BIGINT NOT NULL, -- the revision at which dependants last had news
	status {key} NOT NULL,
	failures {blob},
	result {blob},
	PRIMARY KEY (dag, task, interval_start, interval_end),
	UNIQUE (changed, dag, task, interval_start, interval_end)
) {clustered};
CREATE TABLE IF NOT EXISTS step_leases (
	dag {key} NOT NULL,
	task {key} NOT NULL,
	interval_start BIGINT NOT NULL,
	interval_end BIGINT NOT NULL,
	token {key} NOT NULL,
	holder {key} NOT NULL,
	expires BIGINT NOT NULL,
	PRIMARY KEY (dag, task, interval_start, interval_end)
) {clustered};
CREATE TABLE IF NOT EXISTS step_attempts (
	dag {key} NOT NULL,
	interval_start BIGINT NOT NULL,
	interval_end BIGINT NOT NULL,
	id {key} NOT NULL,
	task {key} NOT NULL,
	holder {key} NOT NULL,
	outcome {key} NOT NULL,
	started_ms BIGINT NOT NULL,
	took_ns BIGINT NOT NULL,
	part {text} NOT NULL,
	reason {text} NOT NULL,
	error {blob},
	log {blob},
	PRIMARY KEY (dag, interval_start, interval_end, id)
) {table};
CREATE TABLE IF NOT EXISTS dag_runs (
	dag {key} NOT NULL,
	interval_start BIGINT NOT NULL,
	interval_end BIGINT NOT NULL,
	asked {key} NOT NULL,
	due BIGINT NOT NULL,
	asks BIGINT NOT NULL,
	failures INTEGER NOT NULL,
	deadline BIGINT NOT NULL,
	late BOOLEAN NOT NULL,
	holder {key} NOT NULL,
	status {key} NOT NULL,
	note {blob} NOT NULL,
	reason {key} NOT NULL,
	started_ms BIGINT NOT NULL,
	ended_ms BIGINT NOT NULL,
	queued BOOLEAN NOT NULL,
	PRIMARY KEY (dag, interval_start, interval_end),
	UNIQUE (queued, dag, interval_start, interval_end, due, deadline),
	UNIQUE (status, dag, interval_start, interval_end)
) {clustered};
CREATE TABLE IF NOT EXISTS dag_cursors (
	dag {key} NOT NULL PRIMARY KEY,
	paused BOOLEAN NOT NULL,
	seen BIGINT NOT NULL,
	through BIGINT NOT NULL,
	changes BIGINT NOT NULL,
	longest BIGINT NOT NULL
) {clustered};
CREATE TABLE IF NOT EXISTS dag_alarms (
	id {key} NOT NULL PRIMARY KEY,
	dag {key} NOT NULL,
	task {key} NOT NULL,
	interval_start BIGINT NOT NULL,
	interval_end BIGINT NOT NULL,
	reason {key} NOT NULL,
	cause {blob} NOT NULL,
	holder {key} NOT NULL
) {clustered};
CREATE TABLE IF NOT EXISTS source_positions (
	source {key} NOT NULL PRIMARY KEY,
	position {text} NOT NULL
) {clustered};
CREATE TABLE IF NOT EXISTS pool_tickets (
	pool {key} NOT NULL,
	token {key} NOT NULL,
	holder {key} NOT NULL,
	entered BIGINT NOT NULL, -- a revision
	backlog BOOLEAN NOT NULL,
	priority INTEGER NOT NULL,
	passed INTEGER NOT NULL,
	granted BOOLEAN NOT NULL,
	PRIMARY KEY (pool, token)
) {clustered};
CREATE TABLE IF NOT EXISTS state_holders (
	holder {key} NOT NULL PRIMARY KEY,
	expires BIGINT NOT NULL
) {clustered};
CREATE TABLE IF NOT EXISTS state_writer (id {id}, revision BIGINT NOT NULL) {table};
REPLACE INTO state_writer (id, revision) VALUES (1, 0);
`}}
