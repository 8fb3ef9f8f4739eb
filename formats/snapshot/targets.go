package snapshot

import (
	"slices"

	"example.com/sprocket/formats/targeting"
)

// targets turns the lines' targeting into programs, and into what the index is built from.
type targets struct {
	terms   []namedTerm // by id
	ids     map[string]uint32
	lanes   map[targeting.Field]uint32 // of key-values
	clauses [][]clause                 // by line
	key     []byte
}

type namedTerm struct {
	key  string
	lane uint32
}

// clause is what an entry asks of each lane that it tests.
type clause []laneTest

// laneTest wants one of its terms or, if it is not required, none of them.
type laneTest struct {
	lane     uint32
	required bool
	terms    []uint32
}

// add takes the next line's targeting and returns its program.
func (t *targets) add(expr targeting.Expr) []uint32 {
	if t.ids == nil {
		t.ids, t.lanes = map[string]uint32{}, map[targeting.Field]uint32{}
	}
	var clauses []clause
	for _, tests := range targeting.Cover(expr) {
		clauses = append(clauses, t.clause(tests))
	}
	t.clauses = append(t.clauses, clauses)
	return t.appendNode(nil, expr)
}

func (t *targets) appendNode(program []uint32, expr targeting.Expr) []uint32 {
	head := len(program)
	program = append(program, 0)
	var children []targeting.Expr
	switch e := expr.(type) {
	case targeting.In:
		program[head] = opIn
		program = append(program, t.termsOf(e)...)
	case targeting.Not:
		program[head], children = opNot, []targeting.Expr{e.Term}
	case targeting.And:
		program[head], children = opAnd, e
	case targeting.Or:
		program[head], children = opOr, e
	}
	for _, child := range children {
		program = t.appendNode(program, child)
	}
	program[head] |= uint32(len(program)-head-1) << opBits
	return program
}

// clause leaves one test for each lane. Of several that require terms it keeps
// the first, since a request may meet each of them with a different value.
func (t *targets) clause(tests targeting.Clause) (c clause) {
	var wanted, unwanted [laneCount][]uint32
	for _, test := range tests {
		if lane := t.lane(test.Field); test.Negated {
			unwanted[lane] = append(unwanted[lane], t.termsOf(test.In)...)
		} else if wanted[lane] == nil {
			wanted[lane] = t.termsOf(test.In)
		}
	}
	for lane := range uint32(laneCount) {
		slices.Sort(unwanted[lane])
		if wanted[lane] != nil {
			c = append(c, laneTest{lane, true, slices.DeleteFunc(wanted[lane], func(id uint32) bool {
				_, found := slices.BinarySearch(unwanted[lane], id)
				return found
			})})
		} else if unwanted[lane] != nil {
			c = append(c, laneTest{lane, false, slices.Compact(unwanted[lane])})
		}
	}
	return c
}

// termsOf returns the ids of a test's terms, in order and each once.
func (t *targets) termsOf(in targeting.In) []uint32 {
	ids := make([]uint32, len(in.Values))
	for i, value := range in.Values {
		t.key = appendTermKey(t.key[:0], in.Field, "", value)
		id, known := t.ids[string(t.key)]
		if !known {
			id = uint32(len(t.terms))
			t.terms = append(t.terms, namedTerm{string(t.key), t.lane(in.Field)})
			t.ids[t.terms[id].key] = id
		}
		ids[i] = id
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func (t *targets) lane(field targeting.Field) uint32 {
	if lane := slices.Index(targeting.BuiltIn[:], field); lane >= 0 {
		return uint32(lane)
	}
	if _, known := t.lanes[field]; !known {
		t.lanes[field] = uint32(len(targeting.BuiltIn) + len(t.lanes)%keyValueLanes)
	}
	return t.lanes[field]
}
