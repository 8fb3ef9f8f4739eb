package generation

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/store"
)

// pagesAtOnce is how many are read or written together, as a store may be far away.
const pagesAtOnce = 8

// Page stands in a manifest for the partitions that start in one UTC month. They
// are in a manifest of their own, which the shard's next ones share until that
// month changes. The page says enough of them that few readers need open it.
type Page struct {
	Key string
	// Span covers all its partitions.
	Span
	// Networks are those with rows, and Parties those in any of its sales, both in order.
	Networks, Parties []int64
	// Holdings has one for each date and kind, without a key.
	Holdings []Holding
	// Fates are those of each hour, and Through is the last arrival that any of them read.
	Fates   []table.LedgerRow
	Through int64
}

type openPage struct {
	Page
	partitions []Partition
}

// Open returns the manifest with the partitions of some of its pages in their place.
func (m Manifest) Open(ctx context.Context, files store.Store, wanted func(Page) bool) (Manifest, error) {
	var closed []Page
	var opened []openPage
	for _, page := range m.Pages {
		if wanted(page) {
			opened = append(opened, openPage{Page: page})
		} else {
			closed = append(closed, page)
		}
	}
	if len(opened) == 0 {
		return m, nil
	}
	var reads errgroup.Group
	reads.SetLimit(pagesAtOnce)
	months := make([][]Partition, len(opened))
	for i := range opened {
		reads.Go(func() error {
			month, err := readShared(ctx, files, opened[i].Key)
			opened[i].partitions, months[i] = month.Partitions, month.Partitions
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return Manifest{}, err
	}
	months = slices.Concat(months, byMonth(m.Partitions))
	slices.SortStableFunc(months, func(a, b []Partition) int { return a[0].Start.Compare(b[0].Start) })
	m.Partitions, m.Pages, m.opened = slices.Concat(months...), closed, slices.Concat(m.opened, opened)
	return m, nil
}

// Opened returns the keys of the pages that have been opened.
func (m Manifest) Opened() (keys []string) {
	for _, page := range m.opened {
		keys = append(keys, page.Key)
	}
	return keys
}

// Revise stores a shard's next manifest, which no generation names yet: one that was
// read, and whose partitions have been changed. Any page of their months must be open.
// It returns the keys that it wrote, and those of the pages that it has replaced.
func Revise(ctx context.Context, files store.Store, shard Shard, key string, m Manifest) (written, replaced []string, _ error) {
	m.Partitions, m.Pages = slices.Clone(m.Partitions), slices.Clone(m.Pages)
	slices.SortStableFunc(m.Partitions, func(a, b Partition) int { return a.Start.Compare(b.Start) })
	var writes errgroup.Group
	writes.SetLimit(pagesAtOnce)
	// The last month, which most loads change, stays in the manifest.
	if months := byMonth(m.Partitions); len(months) > 1 && shard.grows() {
		m.Partitions = months[len(months)-1]
		for _, month := range months[:len(months)-1] {
			if i := slices.IndexFunc(m.opened, func(p openPage) bool { return reflect.DeepEqual(p.partitions, month) }); i >= 0 {
				m.Pages = append(m.Pages, m.opened[i].Page)
				continue
			}
			page := pageOf(shard, key, month)
			m.Pages, written = append(m.Pages, page), append(written, page.Key)
			writes.Go(func() error { return WriteManifest(ctx, files, page.Key, Manifest{Partitions: month}) })
		}
	}
	if err := writes.Wait(); err != nil {
		return nil, nil, err
	}
	slices.SortFunc(m.Pages, func(a, b Page) int { return a.Start.Compare(b.Start) })
	return append(written, key), slices.DeleteFunc(m.Opened(), m.hasPage), WriteManifest(ctx, files, key, m)
}

func (m Manifest) hasPage(key string) bool {
	return slices.ContainsFunc(m.Pages, func(p Page) bool { return p.Key == key })
}

// byMonth cuts partitions, which are in order, by the month in which they start.
func byMonth(partitions []Partition) (months [][]Partition) {
	for len(partitions) > 0 {
		end := partitions[0].Month().End
		n, _ := slices.BinarySearchFunc(partitions, end.Unix(), func(p Partition, end int64) int { return cmp.Compare(p.Start.Unix(), end) })
		months, partitions = append(months, partitions[:n:n]), partitions[n:]
	}
	return months
}

// pageOf describes a month of a manifest.
func pageOf(shard Shard, manifestKey string, month []Partition) Page {
	page := Page{Span: month[0].Span, Holdings: Manifest{Partitions: month}.Holdings(shard)}
	page.Key = strings.TrimSuffix(manifestKey, ManifestExtension) + page.Start.UTC().Format(".2006-01") + ManifestExtension
	for _, p := range month {
		page.Span, page.Through = page.cover(p.Span), max(page.Through, p.Through)
		page.Networks, page.Parties = append(page.Networks, p.Networks...), append(page.Parties, p.Parties...)
	}
	slices.Sort(page.Networks)
	slices.Sort(page.Parties)
	page.Networks, page.Parties = slices.Compact(page.Networks), slices.Compact(page.Parties)
	if shard == Hours {
		page.Fates = Manifest{Partitions: month}.Fates()
	}
	return page
}

// Holds reports whether a page has rows of a network.
func (p Page) Holds(network int64) bool {
	_, found := slices.BinarySearch(p.Networks, network)
	return found
}

// The methods below answer for a whole shard, whichever of its pages are open.

// Holds reports whether a shard has rows of a network. At most one of a generation's does.
func (m Manifest) Holds(network int64) bool {
	return slices.ContainsFunc(m.Pages, func(p Page) bool { return p.Holds(network) }) ||
		slices.ContainsFunc(m.Partitions, func(p Partition) bool { return slices.Contains(p.Networks, network) })
}

// Networks returns those with rows in a shard, some of them many times.
func (m Manifest) Networks() (networks []int64) {
	for _, page := range m.Pages {
		networks = append(networks, page.Networks...)
	}
	for _, p := range m.Partitions {
		networks = append(networks, p.Networks...)
	}
	return networks
}

// Holdings returns what a shard's partitions have of each date and kind, in that order and without keys.
func (m Manifest) Holdings(shard Shard) []Holding {
	sums := map[Holding]Holding{}
	add := func(holdings []Holding) {
		for _, h := range holdings {
			of := Holding{Kind: h.Kind, Date: h.Date}
			sum := sums[of]
			sums[of] = Holding{Kind: h.Kind, Date: h.Date, Bytes: sum.Bytes + h.Bytes, Rows: sum.Rows + h.Rows}
		}
	}
	for _, page := range m.Pages {
		add(page.Holdings)
	}
	for _, p := range m.Partitions {
		add(p.holdings(shard))
	}
	return slices.SortedFunc(maps.Values(sums), func(a, b Holding) int { return cmp.Or(cmp.Compare(a.Date, b.Date), cmp.Compare(a.Kind, b.Kind)) })
}

// Fates returns those of each hour of the shard of hours, in order.
func (m Manifest) Fates() (hours []table.LedgerRow) {
	var buckets []table.LedgerRow
	for _, page := range m.Pages {
		buckets = append(buckets, page.Fates...)
	}
	for _, p := range m.Partitions {
		buckets = append(buckets, table.LedgerRow{Hour: table.Timestamp(p.Start.UnixMicro()), Fates: p.Fates})
	}
	slices.SortFunc(buckets, func(a, b table.LedgerRow) int { return cmp.Compare(a.Hour, b.Hour) })
	for _, bucket := range buckets {
		if last := len(hours) - 1; last >= 0 && hours[last].Hour == bucket.Hour {
			hours[last].Add(bucket.Fates)
		} else {
			hours = append(hours, bucket)
		}
	}
	return hours
}
