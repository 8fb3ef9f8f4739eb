package facts

import (
	"bufio"
	"io"
	"maps"
	"slices"
	"unsafe"

	"github.com/zeebo/xxh3"
)

// maxWaiting bounds the facts that are not yet packed, however many networks there are.
const maxWaiting = 256 << 10

// Builder holds a file's facts, packed, until it is written. The zero value is
// ready to use.
type Builder struct {
	sections     map[int64]*section
	waiting      int
	codec        codec
	block, frame []byte
}

type section struct {
	Section
	requests, ads run
}

// run is the facts of one kind.
type run struct {
	waiting []Fact
	frames  [][]byte
	facts   int64
}

// AddRequest returns a network's next request, all zeros, for the caller to fill in.
func (b *Builder) AddRequest(network int64) *Fact {
	s := b.section(network)
	return b.add(s, &s.requests)
}

// AddAd is AddRequest for an ad.
func (b *Builder) AddAd(network int64) *Fact {
	s := b.section(network)
	return b.add(s, &s.ads)
}

func (b *Builder) section(network int64) *section {
	s := b.sections[network]
	if s == nil {
		if b.sections == nil {
			b.sections = map[int64]*section{}
		}
		s = &section{Section: Section{Network: network}}
		b.sections[network] = s
	}
	return s
}

func (b *Builder) add(s *section, r *run) *Fact {
	if len(r.waiting) == blockFacts {
		b.pack(s, r)
	} else if b.waiting == maxWaiting {
		b.packAll()
	}
	b.waiting++
	r.waiting = append(r.waiting, Fact{})
	return &r.waiting[len(r.waiting)-1]
}

func (b *Builder) pack(s *section, r *run) {
	if len(r.waiting) == 0 {
		return
	}
	for i := range r.waiting {
		fact := &r.waiting[i]
		summary := &s.Quarters[fact.Quarter]
		summary.Digest += xxh3.Hash(unsafe.Slice((*byte)(unsafe.Pointer(fact)), unsafe.Sizeof(*fact)))
		summary.Count(fact.Counted, fact.Gross, fact.Revenue)
	}
	b.block = b.codec.encode(b.block[:0], r.waiting)
	b.frame = format.Append(b.frame[:0], b.block)
	r.frames = append(r.frames, slices.Clone(b.frame))
	r.facts += int64(len(r.waiting))
	b.waiting -= len(r.waiting)
	r.waiting = r.waiting[:0]
}

func (b *Builder) packAll() {
	for _, s := range b.sections {
		b.pack(s, &s.requests)
		b.pack(s, &s.ads)
		s.requests.waiting, s.ads.waiting = nil, nil
	}
}

// Write writes the file and describes its sections.
func (b *Builder) Write(file io.Writer) (sections []Section, err error) {
	b.packAll()
	w := bufio.NewWriterSize(file, 256<<10)
	var offset int64
	write := func(r run) Range {
		start := offset
		for _, frame := range r.frames {
			_, _ = w.Write(frame) // Flush reports it
			offset += int64(len(frame))
		}
		return Range{Offset: start, Length: offset - start, Facts: r.facts}
	}
	for _, network := range slices.Sorted(maps.Keys(b.sections)) {
		s := b.sections[network]
		s.Requests, s.Ads = write(s.requests), write(s.ads)
		sections = append(sections, s.Section)
	}
	return sections, w.Flush()
}
