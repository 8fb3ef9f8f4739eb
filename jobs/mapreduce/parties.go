package mapreduce

import (
	"bufio"
	"context"
	"iter"
	"maps"
	"slices"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/facts"
	"example.com/sprocket/internal/store"
)

// party lists, by index, the entries that one network sees.
type party struct {
	requests, ads []uint32
}

// parties gives each entry once to each network that has a role in it.
func (c *combiner) parties() map[int64]*party {
	parties := map[int64]*party{}
	show := func(network int64, i int) {
		p := parties[network]
		if p == nil {
			p = new(party)
			parties[network] = p
		}
		if c.entries[i].position == 0 {
			p.requests = append(p.requests, uint32(i))
		} else {
			p.ads = append(p.ads, uint32(i))
		}
	}
	for i := range c.entries {
		e := &c.entries[i]
		owner, distributor, seller := e.context.Owner, e.context.Distributor, e.ad.Seller
		show(owner, i)
		if distributor != owner {
			show(distributor, i)
		}
		if e.position > 0 && seller != owner && seller != distributor {
			show(seller, i)
		}
	}
	return parties
}

// seenBy yields entries as a network sees them.
func (c *combiner) seenBy(network int64, entries []uint32, hour adlog.Hour) iter.Seq[*facts.Fact] {
	const quarter = 60 * 60 * 1000 / facts.QuartersPerHour
	return func(yield func(*facts.Fact) bool) {
		var f facts.Fact
		for _, i := range entries {
			e := &c.entries[i]
			f.Owner, f.Distributor, f.Site, f.Video = e.context.Owner, e.context.Distributor, e.context.Site, e.context.Video
			f.Country, f.Slot, f.Device = e.context.Country, e.context.Slot, e.context.Device
			f.Counted, f.Quarter = e.counted, uint8((e.context.RequestTime-hour.Start())/quarter)
			if e.position > 0 {
				e.settle(network, &f)
			}
			if !yield(&f) {
				return
			}
		}
	}
}

// settle fills in what a network may know of an ad's sale, and its part of the money.
func (e *entry) settle(network int64, f *facts.Fact) {
	revenue := e.ad.Revenue(e.counted)
	f.Seller, f.LineItem, f.Creative, f.Gross, f.Revenue = e.ad.Seller, 0, 0, 0, 0
	if network == f.Seller {
		f.LineItem, f.Creative, f.Gross, f.Revenue = e.ad.LineItem, e.ad.Creative, revenue.Gross, revenue.Seller
	}
	if network == f.Owner {
		f.Revenue += revenue.Owner
	}
	if network == f.Distributor {
		f.Revenue += revenue.Distributor
	}
}

func (c *combiner) writeFacts(ctx context.Context, files store.Store, key string, hour adlog.Hour) (facts.Index, error) {
	index := facts.Index{Key: key, Hour: hour}
	file, err := files.Create(ctx, key)
	if err != nil {
		return index, err
	}
	defer file.Discard()
	buffered := bufio.NewWriterSize(file, 32<<10) // for the sections of small networks
	w := facts.NewWriter(buffered)

	parties := c.parties()
	for _, network := range slices.Sorted(maps.Keys(parties)) {
		p := parties[network]
		section, err := w.WriteSection(network, c.seenBy(network, p.requests, hour), c.seenBy(network, p.ads, hour))
		if err != nil {
			return index, err
		}
		index.Sections = append(index.Sections, section)
	}
	if err := buffered.Flush(); err != nil {
		return index, err
	}
	return index, file.Commit()
}
