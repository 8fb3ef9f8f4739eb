package simulate

import (
	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/jobs/forecast/sample"
)

// viewer is whoever made the request at hand. It finds their history only if that is asked for.
type viewer struct {
	histories []history // by id
	week      int       // of the projection
	request   *sample.Request
	found     *history
}

type history struct {
	decision.History
	week int
}

func (v *viewer) become(r *sample.Request) decision.Viewer {
	if v.request, v.found = r, nil; r.Viewer == 0 {
		return decision.Anonymous{}
	}
	return v
}

// History implements [decision.Viewer].
func (v *viewer) History() (decision.History, bool) {
	if lacking := int(v.request.Viewer) + 1 - len(v.histories); lacking > 0 {
		v.histories = append(v.histories, make([]history, lacking)...)
	}
	if v.found = &v.histories[v.request.Viewer]; v.request.Passing && v.found.week != v.week {
		*v.found = history{v.found.History[:0], v.week}
	}
	return v.found.History, true
}

func (v *viewer) saw(r *decision.Response) {
	if v.found != nil {
		v.found.Add(r)
	}
}
