package generation

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"example.com/sprocket/formats/frame"
	"example.com/sprocket/internal/store"
)

// ManifestExtension ends the key of a manifest.
const ManifestExtension = ".manifest"

// ManifestKey returns the key of one of a shard's manifests, given a name that no other has.
func ManifestKey(shard Shard, name string) string {
	return fmt.Sprintf("%s/manifests/%s-%s%s", Folder, shard, name, ManifestExtension)
}

// A manifest is gob, cut into frames. With a year of days in many zones it names
// 100,000 files, which as JSON took longer to read than an hour's logs to load.
var manifestFormat = frame.Format{Magic: [4]byte{0xfe, 'M', 'A', 'N'}, Version: version}

// decoded holds, by the hash of their bytes, functions that return manifests which
// were lately read. One load or query asks for each several times.
var decoded sync.Map

const keepDecoded = 10 * time.Second

// ReadManifest reads a manifest and all its pages.
func ReadManifest(ctx context.Context, files store.Store, key string) (Manifest, error) {
	return ReadPages(ctx, files, key, func(Page) bool { return true })
}

// ReadDuring reads a manifest and those of its pages that overlap a span.
func ReadDuring(ctx context.Context, files store.Store, key string, span Span) (Manifest, error) {
	return ReadPages(ctx, files, key, func(p Page) bool { return p.Overlaps(span) })
}

// ReadPages reads a manifest and some of its pages.
func ReadPages(ctx context.Context, files store.Store, key string, wanted func(Page) bool) (Manifest, error) {
	m, err := ReadHead(ctx, files, key)
	if err != nil {
		return m, err
	}
	return m.Open(ctx, files, wanted)
}

// ReadHead reads a manifest and none of its pages. The empty key is that of an empty
// shard. All slices but that of its partitions are shared, and must not be changed.
func ReadHead(ctx context.Context, files store.Store, key string) (Manifest, error) {
	m, err := readShared(ctx, files, key)
	m.Partitions = slices.Clone(m.Partitions)
	return m, err
}

func readShared(ctx context.Context, files store.Store, key string) (Manifest, error) {
	if key == "" {
		return Manifest{}, nil
	}
	data, err := get(ctx, files, key)
	if err != nil {
		return Manifest{}, err
	}
	hash := xxh3.Hash128(data)
	decode, known := decoded.LoadOrStore(hash, sync.OnceValues(func() (Manifest, error) { return decodeManifest(data) }))
	if !known {
		time.AfterFunc(keepDecoded, func() { decoded.Delete(hash) })
	}
	m, err := decode.(func() (Manifest, error))()
	if err != nil {
		return Manifest{}, unreadable(key, err)
	}
	return m, nil
}

func decodeManifest(data []byte) (m Manifest, _ error) {
	encoded, err := manifestFormat.Unwrap(bytes.NewReader(data), int64(len(data)))
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(encoded)).Decode(&m)
	}
	return m, err
}

// WriteManifest stores a manifest as it is. One that may have pages is for [Revise].
func WriteManifest(ctx context.Context, files store.Store, key string, m Manifest) error {
	m.Written = time.Now().UTC()
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(m); err != nil {
		return err
	}
	return store.Put(ctx, files, key, manifestFormat.Wrap(encoded.Bytes()))
}
