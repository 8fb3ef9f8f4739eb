package capacity

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/sprocket/formats/datacenter"
	"example.com/sprocket/formats/rollout"
	"example.com/sprocket/internal/store"
)

// Server is an ad server, as it last posted.
type Server struct {
	// Datacenter is empty for one that follows the central store. Name is NAME@HOST.
	Datacenter, Name string
	Alive            bool
	Load             rollout.Load
}

func (s Server) key() string { return strings.TrimPrefix(s.Datacenter+"/"+s.Name, "/") }

// machine is the same for servers that share their cores.
func (s Server) machine() string {
	_, host, _ := strings.Cut(s.Name, "@")
	return s.Datacenter + "/" + host
}

// Servers returns those of the centre and of every datacenter.
func Servers(ctx context.Context, files store.Store, now time.Time) (all []Server, _ error) {
	central, centralErr := rollout.NewBoard(files).Servers(ctx)
	for _, s := range central {
		all = append(all, Server{"", s.ID.Server(), s.Alive(now), s.Load})
	}
	statuses, err := datacenter.NewBoard(files).Statuses(ctx)
	for _, status := range statuses {
		for _, s := range status.Servers {
			all = append(all, Server{status.Name, s.ID.Server(), !status.Silent(now) && s.Alive(status.Seen), s.Load})
		}
	}
	return all, errors.Join(centralErr, err)
}

func (h *History) noteServers(servers []Server) {
	fleet := map[time.Time]int64{}
	for _, s := range servers {
		minutes, at := make([]Minute, min(len(s.Load.Requests), len(s.Load.CPUMillis))), s.Load.Start.UTC()
		if len(minutes) == 0 {
			continue
		}
		for i := range minutes {
			minutes[i] = Minute{s.Load.Requests[i], s.Load.CPUMillis[i], i > 0 && i < len(minutes)-1}
			fleet[at] += minutes[i].Requests
			at = at.Add(time.Minute)
		}
		day := h.day(dateOf(at.Add(-time.Minute)))
		if day.Servers == nil {
			day.Servers = map[string]Measure{}
		}
		day.Servers[s.key()] = day.Servers[s.key()].with(measureOf(minutes))
	}
	for at, requests := range fleet {
		day := h.day(dateOf(at))
		day.Posted = max(day.Posted, requests)
	}
}

// tier is the servers that are alive, with what each was measured at.
type tier struct {
	servers  []Server
	measures map[string]Measure // of the dead too, for a machine that has been replaced
	usual    Measure            // stands in for a server that has yet to be busy
}

func (h *History) tier(p Present) tier {
	t := tier{measures: map[string]Measure{}}
	t.servers = slices.DeleteFunc(slices.Clone(p.Servers), func(s Server) bool { return !s.Alive || s.Load.Cores == 0 })
	for date := dateOf(p.Now) - measuredDays + 1; date <= dateOf(p.Now); date++ {
		for key, m := range h.day(date).Servers {
			t.measures[key] = t.measures[key].with(m)
		}
	}
	maps.DeleteFunc(t.measures, func(_ string, m Measure) bool { return m.Busy.Requests == 0 })
	if len(t.measures) > 0 {
		t.usual = median(slices.Collect(maps.Values(t.measures)), Measure.perCore)
	}
	return t
}

// capacity returns how many ad requests a second the servers can answer, but for those that are lost.
func (t tier) capacity(lost func(Server) bool) (total float64) {
	left := slices.DeleteFunc(slices.Clone(t.servers), lost)
	claimed := map[string]int{}
	for _, s := range left {
		claimed[s.machine()] += s.Load.Cores
	}
	for _, s := range left {
		cores := float64(s.Load.Cores) * min(1, float64(s.Load.HostCores)/float64(claimed[s.machine()]))
		total += cores * cmp.Or(t.measures[s.key()], t.usual).perCore()
	}
	return total
}

// withoutLargest returns the site whose loss would leave least, and what it would leave. A
// site is a datacenter or, where there are none, a server. It has no name if it is the only one.
func (t tier) withoutLargest() (site string, left float64) {
	siteOf := func(s Server) string { return "server " + s.Name }
	if slices.ContainsFunc(t.servers, func(s Server) bool { return s.Datacenter != "" }) {
		siteOf = func(s Server) string {
			if s.Datacenter == "" {
				return "the centre"
			}
			return "datacenter " + s.Datacenter
		}
	}
	leaves := map[string]float64{}
	for _, s := range t.servers {
		if name := siteOf(s); leaves[name] == 0 {
			leaves[name] = t.capacity(func(other Server) bool { return siteOf(other) == name })
		}
	}
	if len(leaves) < 2 {
		return "", 0
	}
	site = slices.MinFunc(slices.Sorted(maps.Keys(leaves)), func(a, b string) int { return cmp.Compare(leaves[a], leaves[b]) })
	return site, leaves[site]
}
