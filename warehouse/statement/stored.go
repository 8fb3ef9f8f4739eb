package statement

import (
	"bytes"
	"cmp"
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
	Month  Month     `json:"month"`
	Closed time.Time `json:"closed"`
	By     string    `json:"by"`
	Key    string    `json:"key"`
	// All says that it is for every network that had yet to close this month or a later one.
	All bool `json:"all,omitzero"`
	// Sections are those of the first networks. The rest are in Pages at the end of
	// the file, so that finding one network's takes no reading of all others'.
	Sections []section `json:"sections"`
	Pages    []page    `json:"pages,omitempty"`
}

// member is where in a closing's file a line of JSON lies.
type member struct {
	Offset int64 `json:"offset"`
	Length int64 `json:"length"`
}

// section stands for a statement.
type section struct {
	Network int64 `json:"network"`
	member
	Totals Totals `json:"totals"`
	// Partners are the networks on its lines.
	Partners []int64 `json:"partners,omitempty"`
}

// page stands for the sections of so many networks, from the first to the last.
type page struct {
	First int64 `json:"first"`
	Last  int64 `json:"last"`
	Count int   `json:"count"`
	member
}

const pageSections = 100

// writeClosing stores statements, which are in order of network, that no record names yet.
func writeClosing(ctx context.Context, files store.Store, statements []Statement, all bool) (c closing, err error) {
	first := statements[0]
	c = closing{Month: first.Month, Closed: first.Closed, By: first.By, All: all}
	c.Key = fmt.Sprintf("billing/statements/%s-%s.jsonl.gz", c.Month, rand.Text())
	var file bytes.Buffer
	packer := gzip.NewWriter(nil)
	pack := func(value any) member {
		start := file.Len()
		packer.Reset(&file)
		err = cmp.Or(err, json.NewEncoder(packer).Encode(value), packer.Close())
		return member{int64(start), int64(file.Len() - start)}
	}
	var sections []section
	for _, s := range statements {
		sections = append(sections, section{s.Network, pack(s), s.Totals(), s.partners()})
	}
	c.Sections = sections[:min(len(sections), pageSections)]
	for some := range slices.Chunk(sections[len(c.Sections):], pageSections) {
		c.Pages = append(c.Pages, page{some[0].Network, some[len(some)-1].Network, len(some), pack(some)})
	}
	if err != nil {
		return c, err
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

// count returns how many statements a closing has.
func (c closing) count() int {
	count := len(c.Sections)
	for _, p := range c.Pages {
		count += p.Count
	}
	return count
}

// sections returns those of some networks, which are in order, or of [All].
func (c closing) sections(ctx context.Context, files store.Store, networks ...int64) (found []section, _ error) {
	wanted := func(first, last int64) bool {
		i, _ := slices.BinarySearch(networks, first)
		return networks[0] == All || i < len(networks) && networks[i] <= last
	}
	keep := func(sections []section) {
		for _, s := range sections {
			if wanted(s.Network, s.Network) {
				found = append(found, s)
			}
		}
	}
	keep(c.Sections)
	var members []member
	for _, p := range c.Pages {
		if wanted(p.First, p.Last) {
			members = append(members, p.member)
		}
	}
	err := readMembers(ctx, files, c.Key, members, keep)
	return found, err
}

// read visits the statements of some of a closing's sections.
func (c closing) read(ctx context.Context, files store.Store, sections []section, visit func(Statement)) error {
	members := make([]member, len(sections))
	for i, s := range sections {
		members[i] = s.member
	}
	return readMembers(ctx, files, c.Key, members, visit)
}

// readMembers visits the values of some of a file's members, which are in order.
func readMembers[T any](ctx context.Context, files store.Store, key string, members []member, visit func(T)) error {
	if len(members) == 0 {
		return nil
	}
	start, last := members[0].Offset, members[len(members)-1]
	file, err := files.OpenRange(ctx, key, start, last.Offset+last.Length-start)
	if err != nil {
		return register.Lost(key, err)
	}
	defer file.Close()
	var unpacker gzip.Reader
	for _, m := range members {
		var value T
		if err := unpack(&unpacker, io.NewSectionReader(file, m.Offset-start, m.Length), &value); err != nil {
			return register.Lost(key, err)
		}
		visit(value)
	}
	return nil
}

func unpack(unpacker *gzip.Reader, packed io.Reader, value any) error {
	if err := unpacker.Reset(packed); err != nil {
		return err
	}
	text, err := io.ReadAll(unpacker) // to the end, where the checksum is
	if err != nil {
		return err
	}
	return json.Unmarshal(text, value)
}
