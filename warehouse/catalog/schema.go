package catalog

import (
	"strings"

	"example.com/sprocket/internal/sqldb"
)

// schema returns the migrations. Every table has, beside the columns of its file:
//
//	revision  that of the last write to change the row, or to take a part from it
//	archived  0 if the row is live, else the revision that archived it
//
// Money is in micros, shares in millionths, goals in ten-thousandths, durations
// in milliseconds and dates in YYYY-MM-DD. References are checked by the one
// writer at a time, not by foreign keys, so that each fault can name its line.
// Plain indexes are spelt UNIQUE (x, id), which both databases take inside a
// repeatable CREATE TABLE.
//
// Ids given to rows that came without one start past nine billion: clear of the
// ids that a user is likely to import next, yet short enough for a spreadsheet.
//
// The keys of live rows have tables of their own in place of indexes, so that an
// import can add them last and in order. Keys then change hands freely, and
// millions of random ones do not thrash the database's cache.
func schema() sqldb.Schema {
	// Both databases quote names with the mark that would end a Go raw string.
	return sqldb.Schema{Name: "catalog", Migrations: []string{strings.ReplaceAll(firstMigration, `"`, "`"), servingMigration, auditMigration, zonesMigration, rangesMigration}}
}

const firstMigration = `
CREATE TABLE IF NOT EXISTS catalog_state (
	id {id}, revision BIGINT NOT NULL, last_given_id BIGINT NOT NULL, viewer_key {blob}, identity {key}) {table};
INSERT INTO catalog_state (id, revision, last_given_id)
	SELECT 1, 0, 9000000000 FROM (SELECT count(*) n FROM catalog_state) present WHERE n = 0;

CREATE TABLE IF NOT EXISTS catalog_versions (name {key} NOT NULL PRIMARY KEY, version {key} NOT NULL) {table};

CREATE TABLE IF NOT EXISTS networks (
	id {id}, revision BIGINT NOT NULL, archived BIGINT NOT NULL,
	name {text} NOT NULL, timezone {text} NOT NULL, long_tail_threshold BIGINT NOT NULL, omit {text} NOT NULL,
	UNIQUE (revision, id)) {table};

CREATE TABLE IF NOT EXISTS sites (
	id {id}, revision BIGINT NOT NULL, archived BIGINT NOT NULL,
	network_id BIGINT NOT NULL, "key" {key} NOT NULL, name {text} NOT NULL,
	UNIQUE (revision, id), UNIQUE (network_id, archived, id)) {table};

CREATE TABLE IF NOT EXISTS videos (
	id {id}, revision BIGINT NOT NULL, archived BIGINT NOT NULL,
	network_id BIGINT NOT NULL, "key" {key} NOT NULL, title {text} NOT NULL, series {text} NOT NULL, genre {text} NOT NULL,
	duration BIGINT, cue_points {text} NOT NULL,
	UNIQUE (revision, id)) {table};
CREATE TABLE IF NOT EXISTS network_videos (
	network_id BIGINT NOT NULL, archived BOOLEAN NOT NULL, id BIGINT NOT NULL, PRIMARY KEY (network_id, archived, id)) {clustered};

CREATE TABLE IF NOT EXISTS site_keys ("key" {key} NOT NULL PRIMARY KEY, id BIGINT NOT NULL) {clustered};
CREATE TABLE IF NOT EXISTS video_keys ("key" {key} NOT NULL PRIMARY KEY, id BIGINT NOT NULL) {clustered};

CREATE TABLE IF NOT EXISTS agreements (
	id {id}, revision BIGINT NOT NULL, archived BIGINT NOT NULL,
	owner_id BIGINT NOT NULL, distributor_id BIGINT NOT NULL, seller_id BIGINT NOT NULL,
	owner_share BIGINT NOT NULL, distributor_share BIGINT NOT NULL,
	"start" {text} NOT NULL, "end" {text} NOT NULL, inventory_share BIGINT NOT NULL,
	UNIQUE (revision, id)) {table};

CREATE TABLE IF NOT EXISTS line_items (
	id {id}, revision BIGINT NOT NULL, archived BIGINT NOT NULL,
	network_id BIGINT NOT NULL, advertiser {text} NOT NULL, campaign {text} NOT NULL, name {text} NOT NULL,
	priority {text} NOT NULL, "start" {text} NOT NULL, "end" {text} NOT NULL, price_model {text} NOT NULL, price BIGINT NOT NULL,
	status {text} NOT NULL, goal BIGINT, daily_goal BIGINT, pacing {text} NOT NULL,
	frequency_cap {text} NOT NULL, dayparts {text} NOT NULL, industry {text} NOT NULL, targeting {text} NOT NULL,
	UNIQUE (revision, id), UNIQUE (network_id, archived, id)) {table};

CREATE TABLE IF NOT EXISTS creatives (
	id {id}, revision BIGINT NOT NULL, archived BIGINT NOT NULL,
	line_item_id BIGINT NOT NULL, name {text} NOT NULL, duration BIGINT NOT NULL,
	click_url {text} NOT NULL, skip_after BIGINT, wrapper_url {text} NOT NULL,
	UNIQUE (revision, id), UNIQUE (line_item_id, id)) {table};

CREATE TABLE IF NOT EXISTS renditions (
	id {id}, revision BIGINT NOT NULL, archived BIGINT NOT NULL,
	creative_id BIGINT NOT NULL, url {text} NOT NULL, type {text} NOT NULL,
	width BIGINT NOT NULL, height BIGINT NOT NULL, bitrate BIGINT,
	UNIQUE (revision, id), UNIQUE (creative_id, id)) {table};

CREATE TABLE IF NOT EXISTS trackers (
	id {id}, revision BIGINT NOT NULL, archived BIGINT NOT NULL,
	creative_id BIGINT NOT NULL, event {text} NOT NULL, url {text} NOT NULL,
	UNIQUE (revision, id), UNIQUE (creative_id, id)) {table};
`

// servingMigration adds what pushes need. The history has a random mark for each write.
const servingMigration = `
CREATE TABLE IF NOT EXISTS catalog_history (revision {id}, mark {key} NOT NULL, written BIGINT NOT NULL) {table};

CREATE TABLE IF NOT EXISTS signing_keys (id {id}, secret {blob} NOT NULL, signs_from BIGINT NOT NULL) {table};

CREATE TABLE IF NOT EXISTS catalog_pushed (id {id}) {table};
`
