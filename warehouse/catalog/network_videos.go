package catalog

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// networkVideos is a table in place of an index of videos by network, so that a
// write can fill it last and in order. An index would grow at one page for each
// network, and with thousands those are more than a database's cache holds.
const networkVideos = "network_videos"

// byNetwork names the table in which to find the ids of a network's rows.
func (t *table) byNetwork() string {
	if t.name == Videos {
		return networkVideos
	}
	return string(t.name)
}

// highest returns the condition and order of the rows with the highest ids, among
// those that a network may see and that meet a condition.
func (t *table) highest(network int64, where string, limit int) string {
	where = fmt.Sprintf("%s AND %s ORDER BY id DESC LIMIT %d", where, t.listedFor(network), limit)
	if t.name != Videos || network == 0 {
		return where
	}
	// MySQL takes no LIMIT directly inside IN.
	return fmt.Sprintf("id IN (SELECT id FROM (SELECT id FROM %s WHERE %s) page) ORDER BY id DESC", networkVideos, where)
}

// unlist takes stored rows that are about to change out of [networkVideos], if they are videos.
func (w *writer) unlist(ctx context.Context, t *table, rows []*row) error {
	if t.name != Videos {
		return nil
	}
	for some := range slices.Chunk(rows, batchRows) {
		entries := make([]string, len(some))
		for i, r := range some {
			entries[i] = fmt.Sprintf("network_id = %d AND archived = %t AND id = %d", r.values[t.belonging()], r.archived, r.id())
		}
		if _, err := w.exec(ctx, fmt.Sprintf("DELETE FROM %s WHERE %s", networkVideos, strings.Join(entries, " OR "))); err != nil {
			return err
		}
	}
	return nil
}

// listVideos enters the videos that the write has changed.
func (w *writer) listVideos(ctx context.Context) error {
	_, err := w.exec(ctx, fmt.Sprintf("%s INTO %s SELECT network_id, archived <> 0, id FROM videos WHERE revision = ? ORDER BY 1, 2, 3",
		w.db.InsertIfNew(), networkVideos), w.revision)
	return err
}
