package ingest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/textlog"
	"example.com/sprocket/warehouse/catalog"
)

// Past any of these, one reading of the whole catalog is little beside the rest of the work.
const (
	shortBytes     = 1 << 20
	shortRows      = 10_000
	mostShortFiles = 10
)

// skim returns what a short file names, without moving in it. It returns nil for
// any other, and leaves faults to the reading that follows.
func (im *Importer) skim(ctx context.Context, source io.Reader, name string) *catalog.Mentions {
	file, ok := source.(io.ReaderAt)
	if !ok || im.stamper != nil || im.shortFiles == mostShortFiles {
		return nil
	}
	if n, err := file.ReadAt(make([]byte, 1), shortBytes); n > 0 || !errors.Is(err, io.EOF) {
		return nil
	}
	data, err := io.ReadAll(io.NewSectionReader(file, 0, shortBytes))
	if err != nil {
		return nil
	}
	log, err := im.open(ctx, bytes.NewReader(data), name)
	if err != nil {
		return nil
	}
	var m catalog.Mentions
	var record adlog.Record
	seen := 0
	err = log.Chunks(defaultChunkSize, func(rows textlog.Rows) bool {
		for row, err := range rows {
			if seen++; err != nil {
				continue
			}
			given, err := log.Decode(row, &record)
			if err != nil {
				continue
			}
			if !given.Has(textlog.VideoID) && given.Has(textlog.VideoKey) {
				m.VideoKeys = append(m.VideoKeys, strings.Clone(row.Cell(textlog.VideoKey).Text()))
			}
			m.Videos = append(m.Videos, record.Context.Video)
			m.LineItems, m.Creatives = append(m.LineItems, record.Ad.LineItem), append(m.Creatives, record.Ad.Creative)
		}
		return seen <= shortRows
	})
	if err != nil || seen > shortRows || len(m.Videos) == 0 {
		return nil
	}
	return &m
}

// stamperFor reads just the rows that a skimmed file mentions, and else all.
func (im *Importer) stamperFor(ctx context.Context, mentions *catalog.Mentions, videoKeys bool) (*catalog.Stamper, error) {
	if mentions != nil {
		im.shortFiles++
		if own, err := im.Catalog.StamperFor(ctx, *mentions); !errors.Is(err, catalog.ErrKeyNotLive) {
			return own, err
		}
	}
	revision, err := im.Catalog.Revision(ctx)
	if err != nil || im.stamper != nil && im.stamper.Revision == revision && (im.videoKeys || !videoKeys) {
		return im.stamper, err
	}
	read := im.Catalog.Stamper
	if im.videoKeys = videoKeys; videoKeys {
		read = im.Catalog.StamperWithVideoKeys
	}
	im.stamper, err = read(ctx)
	return im.stamper, err
}
