// Package replay decides logged requests again with this binary, and says how and
// why the answers differ from those in the log. It stores nothing.
//
// Luck, pacing and caps make no difference, as requests are decided with
// [decision.Hindsight]. What remains is put down to the catalog if a row that it
// rests on has been written since, and to the binary only if nothing else explains it.
package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/jobs/forecast/sample"
	"example.com/sprocket/jobs/push"
	"example.com/sprocket/warehouse/arrivals"
	"example.com/sprocket/warehouse/catalog"
)

// Job replays one home's logs.
type Job struct {
	Catalog *catalog.Catalog
	Files   store.Store
	Index   *arrivals.Index
	Temp    string // a local folder for spill files
}

// Choice is the latest Limit requests from one time up to another.
type Choice struct {
	From, Before time.Time
	Limit        int
}

// ErrNoRequests says that a replay would show nothing.
var ErrNoRequests = errors.New("the store has no logged requests from that time")

// Run replays some requests on the catalog as it is now.
func (j Job) Run(ctx context.Context, choice Choice) (*Report, error) {
	logged, err := j.read(ctx, choice)
	if err != nil {
		return nil, err
	}
	if len(logged) == 0 {
		return nil, ErrNoRequests
	}
	requests, err := j.assemble(ctx, logged)
	if err != nil {
		return nil, err
	}
	videos := make([]string, len(logged))
	for i, r := range requests.Days[0].Requests {
		videos[i] = string(requests.Texts[r.Video])
	}
	s, err := push.Job{Catalog: j.Catalog, Files: j.Files, Temp: j.Temp}.Preview(ctx, videos...)
	if err != nil {
		return nil, err
	}
	defer s.Release()
	oldest := s.Revision
	for _, t := range logged {
		oldest = min(oldest, t.Revision)
	}
	changes, err := j.Catalog.Changes(ctx, oldest) // last, so that it has any edit that the snapshot has
	if err != nil {
		return nil, err
	}

	judge, report := newJudge(s, changes), newReport(logged)
	var request decision.Request
	var response decision.Response
	for i, t := range logged {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		requests.Describe(&requests.Days[0].Requests[i], &request)
		request.Time, request.Hindsight, request.Library = t.RequestTime, &t.ads, lookup{pending: len(t.ads) == 0}
		failure := decide(s, &request, &response)
		if d, differs := judge.compare(t, &response, failure); differs {
			report.add(d, &request)
		}
	}
	return report, nil
}

// assemble turns transactions into requests, as a forecast's sample does.
func (j Job) assemble(ctx context.Context, logged []*transaction) (sample.Sample, error) {
	var drawn sample.Drawn
	keys := sample.Keys{Sites: map[int64]string{}, Videos: map[int64]string{}}
	for _, t := range logged {
		keys.Sites[t.Site], keys.Videos[t.Video] = "", ""
		drawn.Requests = append(drawn.Requests, sample.Logged{Context: t.Context, Query: t.query, Weight: 1, Ads: make([]sample.Outcome, len(t.ads))})
	}
	err := errors.Join(j.Catalog.FillKeys(ctx, catalog.Sites, keys.Sites), j.Catalog.FillKeys(ctx, catalog.Videos, keys.Videos))
	return sample.Assemble([]sample.Drawn{drawn}, keys), err
}

// lookup is a server's search for a key that its snapshot lacked, which may have been under way.
type lookup struct{ pending bool }

func (l lookup) Video(*snapshot.Snapshot, []byte) (snapshot.Property, decision.Presence) {
	if l.pending {
		return snapshot.Property{}, decision.Pending
	}
	return snapshot.Property{}, decision.Absent
}

// decide leaves no trace of the request before in the response to one that fails.
func decide(s *snapshot.Snapshot, request *decision.Request, response *decision.Response) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
		if err != nil {
			*response = decision.Response{}
		}
	}()
	return decision.Decide(s, request, response)
}

func adsOf(response *decision.Response) []adlog.Ad {
	ads := slices.Grow([]adlog.Ad(nil), len(response.Ads))
	for _, chosen := range response.Ads {
		ads = append(ads, chosen.Ad)
	}
	return ads
}
