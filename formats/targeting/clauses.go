package targeting

import "slices"

// Test is an [In] or its negation.
type Test struct {
	In
	Negated bool
}

// Clause holds if all its tests do.
type Clause []Test

// Bounds on multiplying out "and" over "or", which is otherwise exponential.
const (
	maxProduct = 16   // clauses, where both sides have several
	maxTests   = 4096 // in all the clauses
)

// Cover returns clauses of which at least one holds whenever expr does. As a
// rule the converse is true too; where that would take too many clauses, some
// conditions are left out.
func Cover(expr Expr) []Clause { return cover(expr, false) }

func cover(expr Expr, negated bool) []Clause {
	var terms []Expr
	var needsAll bool
	switch e := expr.(type) {
	case In:
		return []Clause{{{e, negated}}}
	case Not:
		return cover(e.Term, !negated)
	case And:
		terms, needsAll = e, !negated
	case Or:
		terms, needsAll = e, negated
	}
	var clauses []Clause
	if needsAll {
		clauses = []Clause{nil}
	}
	for _, term := range terms {
		if needsAll {
			clauses = both(clauses, cover(term, negated))
		} else {
			clauses = either(clauses, cover(term, negated))
		}
	}
	return clauses
}

// either joins lone tests of one field, so that "a = 1 or a = 2" costs no more than "a in (1, 2)".
func either(clauses, more []Clause) []Clause {
	lone := func(c Clause) bool { return len(c) == 1 && !c[0].Negated }
	for _, c := range more {
		if n := len(clauses); n > 0 && lone(c) && lone(clauses[n-1]) && clauses[n-1][0].Field == c[0].Field {
			clauses[n-1] = Clause{{In: In{c[0].Field, slices.Concat(clauses[n-1][0].Values, c[0].Values)}}}
		} else {
			clauses = append(clauses, c)
		}
	}
	return clauses
}

func both(left, right []Clause) []Clause {
	if len(left) > 1 && len(right) > 1 && len(left)*len(right) > maxProduct ||
		len(left)*countTests(right)+len(right)*countTests(left) > maxTests {
		return left
	}
	product := make([]Clause, 0, len(left)*len(right))
	for _, l := range left {
		for _, r := range right {
			product = append(product, slices.Concat(l, r))
		}
	}
	return product
}

func countTests(clauses []Clause) (count int) {
	for _, c := range clauses {
		count += len(c)
	}
	return count
}
