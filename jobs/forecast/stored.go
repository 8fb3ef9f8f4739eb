package forecast

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"reflect"

	"github.com/klauspost/compress/s2"
	"github.com/zeebo/xxh3"

	"example.com/sprocket/formats/frame"
	"example.com/sprocket/internal/store"
)

// workVersion is that of the files that can be worked out again from the logs and
// the catalog. Raise it when a field's meaning changes: a change of layout is noticed.
const workVersion = 1

var errOtherFormat = errors.New("another release of Sprocket wrote it: 'sprocket run forecast' makes it again")

// formatOf identifies how this release stores a type. Gob would take another
// layout without a word, and leave the fields that it lacks zero.
func formatOf[T any]() string {
	return fmt.Sprintf("%d.%08x", workVersion, uint32(xxh3.HashString(layoutOf(reflect.TypeFor[T]()))))
}

// isNewer reports whether text starts with the format of a later version.
func isNewer(text string) bool {
	var version int
	_, _ = fmt.Sscanf(text, "%d.", &version)
	return version > workVersion
}

func layoutOf(t reflect.Type) string {
	layout := t.Kind().String()
	switch t.Kind() {
	case reflect.Pointer:
		return layoutOf(t.Elem())
	case reflect.Array:
		return fmt.Sprint(layout, t.Len(), layoutOf(t.Elem()))
	case reflect.Slice:
		return layout + layoutOf(t.Elem())
	case reflect.Map:
		return layout + layoutOf(t.Key()) + layoutOf(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if field.IsExported() {
				layout += " " + field.Name + " " + layoutOf(field.Type)
			}
		}
		return layout + ";"
	default:
		return layout
	}
}

// put stores what one step hands to another: its format and a value in gob, in an s2 stream, which checksums them.
func put[T any](ctx context.Context, files store.Store, key string, value T) error {
	return store.Write(ctx, files, key, func(file io.Writer) error {
		packer := s2.NewWriter(file, s2.WriterConcurrency(1))
		encoder := gob.NewEncoder(packer)
		return errors.Join(encoder.Encode(formatOf[T]()), encoder.Encode(value), packer.Close())
	})
}

// get reads what [put] stored.
func get[T any](ctx context.Context, files store.Store, key string) (value T, _ error) {
	file, err := files.Open(ctx, key)
	if err != nil {
		return value, err
	}
	defer file.Close()
	decoder := gob.NewDecoder(bufio.NewReader(s2.NewReader(io.NewSectionReader(file, 0, file.Size()))))
	var format string
	if err = decoder.Decode(&format); isNewer(format) {
		err = frame.ErrNewer
	} else if err == nil && format != formatOf[T]() {
		err = errOtherFormat
	}
	if err == nil {
		err = decoder.Decode(&value)
	}
	if err != nil {
		return value, fmt.Errorf("%s: %w", key, err)
	}
	return value, nil
}
