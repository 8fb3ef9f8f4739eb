package statement

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/klauspost/compress/gzip"

	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/register"
)

// closing is the record of some networks' statements for a month. They share one
// file, a gzip member each, so that thousands close in one step and one is read alone.
type closing struct {
	Month    Month     `json:"month"`
	Closed   time.Time `json:"closed"`
	By       string    `json:"by"`
	Key      string    `json:"key"`
	Sections []section `json:"sections"`
}

type section struct {
	Network int64  `json:"network"`
	Offset  int64  `json:"offset"`
	Length  int64  `json:"length"`
	Totals  Totals `json:"totals"`
	// Partners are the networks on its lines.
	Partners []int64 `json:"partners,omitempty"`
}

// writeClosing stores statements that no record names yet.
func writeClosing(ctx context.Context, files store.Store, statements []Statement) (closing, error) {
	first := statements[0]
	c := closing{Month: first.Month, Closed: first.Closed, By: first.By}
	c.Key = fmt.Sprintf("billing/statements/%s-%s.jsonl.gz", c.Month, rand.Text())
	var file bytes.Buffer
	packer := gzip.NewWriter(nil)
	for _, s := range statements {
		start := file.Len()
		packer.Reset(&file)
		if err := json.NewEncoder(packer).Encode(s); err != nil {
			return c, err
		}
		if err := packer.Close(); err != nil {
			return c, err
		}
		c.Sections = append(c.Sections, section{s.Network, int64(start), int64(file.Len() - start), s.Totals(), s.partners()})
	}
	return c, store.Put(ctx, files, c.Key, file.Bytes())
}

func (s Statement) partners() (partners []int64) {
	for _, l := range s.Lines {
		if l.Partner != 0 {
			partners = append(partners, l.Partner)
		}
	}
	slices.Sort(partners)
	return slices.Compact(partners)
}

// read visits the statements of the sections that are wanted.
func (c closing) read(ctx context.Context, files store.Store, wanted func(section) bool, visit func(Statement)) error {
	sections := slices.DeleteFunc(slices.Clone(c.Sections), func(s section) bool { return !wanted(s) })
	if len(sections) == 0 {
		return nil
	}
	start, last := sections[0].Offset, sections[len(sections)-1]
	file, err := files.OpenRange(ctx, c.Key, start, last.Offset+last.Length-start)
	if err != nil {
		return register.Lost(c.Key, err)
	}
	defer file.Close()
	var unpacker gzip.Reader
	for _, section := range sections {
		s, err := unpack(&unpacker, io.NewSectionReader(file, section.Offset-start, section.Length))
		if err != nil {
			return register.Lost(c.Key, err)
		}
		visit(s)
	}
	return nil
}

func unpack(unpacker *gzip.Reader, member io.Reader) (s Statement, _ error) {
	if err := unpacker.Reset(member); err != nil {
		return s, err
	}
	text, err := io.ReadAll(unpacker) // to the end, where the checksum is
	if err == nil {
		err = json.Unmarshal(text, &s)
	}
	return s, err
}
