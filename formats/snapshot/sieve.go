package snapshot

import "slices"

// sieve is the bitmaps that a request's facts pick from one layer's index.
type sieve struct {
	layer *layer
	// ready holds those that the file has whole.
	ready []bitmap
	// patched holds the lanes that have a rare term, or several terms.
	patched []patchedLane

	byLane  [laneCount][]term
	parts   []bitmap
	scratch bitmap
}

type patchedLane struct {
	unnamed bitmap
	terms   []term
}

func (s *sieve) reset(l *layer, terms []term) {
	s.layer, s.ready, s.patched = l, s.ready[:0], s.patched[:0]
	if l.visible != nil {
		s.ready = append(s.ready, l.visible)
	}
	for lane := range s.byLane {
		s.byLane[lane] = s.byLane[lane][:0]
	}
	for _, t := range terms {
		s.byLane[t.lane] = append(s.byLane[t.lane], t)
		if lane := s.byLane[t.lane]; t.bitmap != 0 { // first, where it can simply be copied
			lane[0], lane[len(lane)-1] = t, lane[0]
		}
	}
	for n, lane := range l.lanes {
		switch terms := s.byLane[lane]; {
		case len(terms) == 0:
			s.ready = append(s.ready, l.nth(l.laneBitmaps, n))
		case len(terms) == 1 && terms[0].bitmap != 0:
			s.ready = append(s.ready, l.nth(l.laneBitmaps, int(terms[0].bitmap)))
		default:
			s.patched = append(s.patched, patchedLane{l.nth(l.laneBitmaps, n), terms})
		}
	}
}

// sift sets out to the bits that the sieve's bitmaps and two more share, from a word on.
func (s *sieve) sift(out bitmap, from int, a, b bitmap) {
	s.parts = append(s.parts[:0], b[from:])
	for _, whole := range s.ready {
		s.parts = append(s.parts, whole[from:])
	}
	s.scratch = slices.Grow(s.scratch[:0], len(s.patched)*len(out))
	for i := range s.patched {
		part := s.scratch[i*len(out) : (i+1)*len(out)]
		s.patch(part, from, &s.patched[i])
		s.parts = append(s.parts, part)
	}
	parts := s.parts

	copy(out, a[from:])
	// Four at a time, which spares three stores in four. To take one twice does no harm.
	for i, last := 0, len(parts)-1; i <= last; i += 4 {
		intersect(out, parts[i], parts[min(i+1, last)], parts[min(i+2, last)], parts[min(i+3, last)])
	}
}

// patch works out some words of a lane's bitmap. An entry that names any of the
// terms does the opposite of what it does for unnamed values.
func (s *sieve) patch(out bitmap, from int, lane *patchedLane) {
	unnamed := lane.unnamed[from:][:len(out)]
	copy(out, unnamed)
	for n, t := range lane.terms {
		if t.bitmap == 0 {
			oppose(out, unnamed, within(s.layer.postings, t.postings), uint32(from*wordBits))
		} else if allowed := s.layer.nth(s.layer.laneBitmaps, int(t.bitmap))[from:]; n == 0 {
			copy(out, allowed)
		} else {
			merge(out, unnamed, allowed)
		}
	}
}

// oppose makes out differ from unnamed at some entries. Both start at the entry first.
func oppose(out, unnamed bitmap, entries []uint32, first uint32) {
	skipped, _ := slices.BinarySearch(entries, first)
	for _, e := range entries[skipped:] {
		i := int(e-first) / wordBits
		if i >= len(out) {
			return
		}
		bit := uint64(1) << (e % wordBits)
		out[i] = out[i]&^bit | bit&^unnamed[i]
	}
}

// merge makes out differ from unnamed wherever allowed does.
func merge(out, unnamed, allowed bitmap) {
	unnamed, allowed = unnamed[:len(out)], allowed[:len(out)]
	for i, word := range out {
		out[i] = word&allowed[i] | (word|allowed[i])&^unnamed[i]
	}
}

func intersect(out, a, b, c, d bitmap) {
	a, b, c, d = a[:len(out)], b[:len(out)], c[:len(out)], d[:len(out)]
	for i := range out {
		out[i] &= a[i] & b[i] & c[i] & d[i]
	}
}
