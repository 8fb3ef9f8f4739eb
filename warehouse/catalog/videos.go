package catalog

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"unicode"
	"unicode/utf8"

	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/internal/sqldb"
)

// VideoFinder is an ad server's view of the catalog: live videos, by key. It writes nothing.
type VideoFinder struct{ *sqldb.Reader }

// Video is a live video as a snapshot would have it.
type Video struct {
	snapshot.Property
	// Revision is that of its last change.
	Revision uint32
}

// NewVideoFinder connects only when it is asked something.
func NewVideoFinder(source sqldb.Source) (VideoFinder, error) {
	reader, err := sqldb.NewReader(source)
	if err != nil {
		return VideoFinder{}, fmt.Errorf("open catalog database: %w", err)
	}
	return VideoFinder{reader}, nil
}

// CouldBeKey reports whether the catalog would take some bytes as a key.
func CouldBeKey(key []byte) bool {
	return len(key) <= maxKey && utf8.Valid(key) && !bytes.ContainsFunc(key, unicode.IsControl)
}

// liveIDs returns, by key, the ids of the live sites or videos that have any of some keys.
func liveIDs(ctx context.Context, q sqldb.Querier, of Table, keys []string) (map[string]int64, error) {
	var args []any
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		if CouldBeKey([]byte(key)) {
			args = append(args, key)
		}
	}
	var (
		key string
		id  int64
	)
	ids := map[string]int64{}
	for some := range slices.Chunk(args, batchRows) {
		query := "SELECT `key`, id FROM " + of.table().keyTable() + " WHERE `key` IN (" + repeated("?", len(some)) + ")"
		err := sqldb.Each(ctx, q, query, some, []any{&key, &id}, func() error {
			ids[key] = id
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return ids, nil
}

// Find returns the videos that have any of some keys, in one query.
func (v VideoFinder) Find(ctx context.Context, keys []string) (map[string]Video, error) {
	args := make([]any, len(keys))
	for i, key := range keys {
		args[i] = key
	}
	var (
		video     Video
		key, cues string
	)
	found := map[string]Video{}
	query := "SELECT k.`key`, v.id, v.network_id, v.series, v.genre, v.cue_points, v.revision " +
		"FROM video_keys k CROSS JOIN videos v WHERE v.id = k.id AND k.`key` IN (" + repeated("?", len(keys)) + ")"
	dest := []any{&key, &video.ID, &video.Network, &video.Series, &video.Genre, &cues, &video.Revision}
	return found, sqldb.Each(ctx, v, query, args, dest, func() (err error) {
		video.Cues, err = appendCues(nil, cues)
		found[key] = video
		return err
	})
}
