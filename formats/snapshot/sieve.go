package snapshot

import "slices"

// sieve is the bitmaps that a request's facts pick from one layer's index.
type sieve struct {
	layer *layer
	// ready holds those that the file has whole.
	ready []bitmap
	// patched holds the lanes that have a rare term, or several terms.
	patched []patchedLane
	scratch bitmap
}

type patchedLane struct {
	unnamed bitmap
	terms   []term
}

// reset sorts the terms by lane.
func (s *sieve) reset(l *layer, terms []term) {
	s.layer, s.ready, s.patched = l, s.ready[:0], s.patched[:0]
	if l.visible != nil {
		s.ready = append(s.ready, l.visible)
	}
	slices.SortFunc(terms, func(a, b term) int { return int(a.lane) - int(b.lane) })
	for n, lane := range l.lanes {
		for len(terms) > 0 && terms[0].lane < uint32(lane) {
			terms = terms[1:]
		}
		count := 0
		for count < len(terms) && terms[count].lane == uint32(lane) {
			count++
		}
		switch {
		case count == 0:
			s.ready = append(s.ready, l.nth(l.laneBitmaps, n))
		case count == 1 && terms[0].bitmap != 0:
			s.ready = append(s.ready, l.nth(l.laneBitmaps, int(terms[0].bitmap)))
		default:
			s.patched = append(s.patched, patchedLane{l.nth(l.laneBitmaps, n), terms[:count]})
		}
	}
}

// sift sets out to the bits that the sieve's bitmaps and two more share, from a word on.
func (s *sieve) sift(out bitmap, from int, a, b bitmap) {
	a, b = a[from:][:len(out)], b[from:][:len(out)]
	for i := range out {
		out[i] = a[i] & b[i]
	}
	ready := s.ready
	for ; len(ready) >= 4; ready = ready[4:] {
		intersectFour(out, ready[0][from:], ready[1][from:], ready[2][from:], ready[3][from:])
	}
	for _, other := range ready {
		intersect(out, other[from:])
	}
	for i := range s.patched {
		intersect(out, s.patch(&s.patched[i], from, len(out)))
	}
}

// patch works out some words of a lane's bitmap. An entry that names any of the
// terms does the opposite of what it does for unnamed values.
func (s *sieve) patch(lane *patchedLane, from, words int) bitmap {
	unnamed := lane.unnamed[from:][:words]
	s.scratch = append(s.scratch[:0], unnamed...)
	out := s.scratch[:words]
	for _, t := range lane.terms {
		if t.bitmap != 0 {
			for i, allowed := range s.layer.nth(s.layer.laneBitmaps, int(t.bitmap))[from:][:words] {
				out[i] = out[i]&allowed | (out[i]|allowed)&^unnamed[i]
			}
			continue
		}
		postings, first := within(s.layer.postings, t.postings), uint32(from*wordBits)
		skipped, _ := slices.BinarySearch(postings, first)
		for _, e := range postings[skipped:] {
			i := int(e-first) / wordBits
			if i >= words {
				break
			}
			bit := uint64(1) << (e % wordBits)
			out[i] = out[i]&^bit | bit&^unnamed[i]
		}
	}
	return out
}

func intersect(out, other bitmap) {
	for i, word := range other[:len(out)] {
		out[i] &= word
	}
}

// intersectFour spares three of every four stores.
func intersectFour(out, a, b, c, d bitmap) {
	a, b, c, d = a[:len(out)], b[:len(out)], c[:len(out)], d[:len(out)]
	for i := range out {
		out[i] &= a[i] & b[i] & c[i] & d[i]
	}
}
