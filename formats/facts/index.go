package facts

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	"example.com/sprocket/internal/store"
)

// File is a stored file of facts. It ends with its own index, so that it is of use
// without the run state once the logs that it was made from have expired.
type File struct {
	Key     string `json:"key"`
	IndexAt int64  `json:"index_at"`
	Bytes   int64  `json:"bytes"`
}

// Append writes the index after the sections that it describes.
func (x Index) Append(file io.Writer) (File, error) {
	text, err := json.Marshal(x)
	if err != nil {
		return File{}, err
	}
	f, frames := File{Key: x.Key}, format.Wrap(text)
	if len(x.Sections) > 0 {
		last := x.Sections[len(x.Sections)-1].Ads
		f.IndexAt = last.Offset + last.Length
	}
	f.Bytes = f.IndexAt + int64(len(frames))
	_, err = file.Write(frames)
	return f, err
}

// ReadIndex reads a file's index.
func (f File) ReadIndex(ctx context.Context, files store.Store) (x Index, _ error) {
	end, err := files.OpenRange(ctx, f.Key, f.IndexAt, f.Bytes-f.IndexAt)
	if err != nil {
		return x, err
	}
	defer end.Close()
	text, err := format.Unwrap(end, end.Size())
	if err == nil {
		err = json.Unmarshal(text, &x)
	}
	if err != nil {
		return x, fmt.Errorf("%s: %w", f.Key, err)
	}
	return x, nil
}
