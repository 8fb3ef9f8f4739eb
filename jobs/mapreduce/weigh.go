package mapreduce

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/correction"
	"example.com/sprocket/internal/store"
)

// mend applies corrections. It comes after deduplication, which ranks records by
// what they were stamped with, so a correction never changes which one counts.
func (c *combiner) mend(changes correction.Changes) {
	if len(changes) == 0 {
		return
	}
	mender := changes.Mender()
	for i := range c.entries {
		mender.Mend(&c.entries[i].context, &c.entries[i].ad)
	}
}

// Weigh counts an hour as map and reduce would, and returns the difference that
// it makes to have one set of corrections in place of another. It stores nothing:
// an hour that does not fit in memory is shuffled through a temporary folder.
func Weigh(ctx context.Context, files store.Store, memory int64, tempDir string, logs Logs, before, after correction.Changes) (effect correction.Effect, err error) {
	old, next := before.Mender(), after.Mender()
	err = eachBucket(ctx, files, memory, tempDir, logs, func(c *combiner) {
		for i := range c.entries {
			weighEntry(&effect, &c.entries[i], old, next)
		}
	})
	return effect, err
}

// eachBucket combines an hour's logs, a bucket at a time. The buckets' fates add up to the hour's.
func eachBucket(ctx context.Context, files store.Store, memory int64, tempDir string, logs Logs, visit func(*combiner)) (err error) {
	var (
		scratch store.Folder
		mapped  []MapOutput
	)
	partitions := PlanMaps(logs, memory)
	if len(partitions) > 0 {
		var folder *store.Scratch
		if folder, err = store.NewScratch(tempDir); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, folder.Close()) }()
		scratch = store.Folder(folder.Path)
	}
	for i, in := range partitions {
		out, err := mapTo(ctx, files, scratch, memory, fmt.Sprint(i), in)
		if err != nil {
			return err
		}
		mapped = append(mapped, out)
	}

	for _, in := range PlanReduces(logs, mapped) {
		err := withCombiner(memory, in.Counts(), func(c *combiner) error {
			if _, err := c.readLogs(ctx, files, in.Logs); err != nil {
				return err
			}
			if err := c.readShuffle(ctx, scratch, in.Shuffled); err != nil {
				return err
			}
			c.fates.Add(in.Settled)
			visit(c)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func weighEntry(effect *correction.Effect, e *entry, old, next *correction.Mender) {
	was, is := *e, *e
	old.Mend(&was.context, &was.ad)
	unagreed := next.Mend(&is.context, &is.ad)
	switch {
	case was == is:
		return
	case e.position == 0:
		effect.Requests++
		return
	case unagreed:
		effect.Unagreed++
	}
	effect.Ads++
	for network, part := range was.parts() {
		effect.Party(network).Add(part, 0)
	}
	for network, part := range is.parts() {
		effect.Party(network).Add(0, part)
	}
}

// parts yields the network in each of an ad's roles, with that role's revenue.
func (e *entry) parts() iter.Seq2[int64, ad.Micros] {
	return func(yield func(int64, ad.Micros) bool) {
		r := e.ad.Revenue(e.counted)
		_ = yield(e.context.Owner, r.Owner) && yield(e.context.Distributor, r.Distributor) && yield(e.ad.Seller, r.Seller)
	}
}
