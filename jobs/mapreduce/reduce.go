package mapreduce

import (
	"context"
	"io"

	"golang.org/x/sync/errgroup"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/facts"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/store"
)

// ReduceOutput is a bucket's counted requests and ads.
type ReduceOutput struct {
	Files []table.File `json:"files"` // of ad_requests and served_ads
	Facts facts.Index  `json:"facts"`
	Fates table.Fates  `json:"fates"`
	// FactsFile says where to find Facts again.
	FactsFile facts.File `json:"facts_file"`
	// Tally is the key of the bucket's counts toward goals.
	Tally string `json:"tally"`
	// Digest is the sum of the rows' hashes, so their order makes no difference to it.
	Digest uint64 `json:"digest,string"`
	// Damage describes each stretch of the logs that could not be read.
	Damage []string `json:"-"`
}

// Reduce dedupes and pivots a bucket, and writes its log-level tables and its facts.
func Reduce(ctx context.Context, files store.Store, memory int64, attempt string, in ReduceInput) (out ReduceOutput, err error) {
	err = withCombiner(memory, in.Counts(), func(c *combiner) (err error) {
		if out.Damage, err = c.readLogs(ctx, files, in.Logs); err != nil {
			return err
		}
		if err := c.readShuffle(ctx, files, in.Shuffled); err != nil {
			return err
		}
		c.mend(in.Corrections)
		out.Fates = c.fates
		out.Fates.Add(in.Settled)
		return c.writeOutput(ctx, files, in.Hour, attempt, &out)
	})
	return out, err
}

func (c *combiner) writeOutput(ctx context.Context, files store.Store, hour adlog.Hour, attempt string, out *ReduceOutput) error {
	prefix := keyPrefix("hours", hour, attempt)
	r := reducer{
		out:      out,
		lines:    lineTallies{},
		requests: table.Create[table.AdRequestRow](ctx, files, prefix, table.AdRequests),
		ads:      table.Create[table.ServedAdRow](ctx, files, prefix, table.ServedAds),
	}
	defer r.requests.Discard()
	defer r.ads.Discard()
	for i := range c.entries {
		t := c.transaction(c.entries[i].transaction)
		r.add(&c.entries[i], t, c.id(t))
	}

	out.Facts = facts.Index{Key: keyPrefix("facts", hour, attempt) + ".facts", Hour: hour}
	var commits errgroup.Group
	commits.Go(func() (err error) {
		out.Files, err = table.Commit(r.requests, r.ads)
		return err
	})
	commits.Go(func() error {
		if err := store.Write(ctx, files, out.Facts.Key, func(file io.Writer) (err error) {
			if out.Facts.Sections, err = r.facts.Write(file); err == nil {
				out.FactsFile, err = out.Facts.Append(file)
			}
			return err
		}); err != nil {
			return err
		}
		out.Tally = keyPrefix("facts", hour, attempt) + ".tally"
		return store.Put(ctx, files, out.Tally, r.lines.tally(out.Facts).Encode())
	})
	return commits.Wait()
}

// reducer makes all outputs in one pass, as the entries do not fit in cache.
type reducer struct {
	out      *ReduceOutput
	requests *table.Writer[table.AdRequestRow]
	ads      *table.Writer[table.ServedAdRow]
	facts    facts.Builder
	lines    lineTallies
}

func (r *reducer) add(e *entry, t *transaction, id adlog.TransactionID) {
	r.out.Digest += e.hash(t)
	r.out.Fates.Counted += int64(e.counted.Len())
	if e.position > 0 {
		row, revenue := r.ads.Add(), e.ad.Revenue(e.counted)
		describeTransaction(&row.Transaction, id, &e.context)
		describeAd(row, e, revenue)
		addAdFacts(&r.facts, e, revenue)
		r.lines.add(e)
		return
	}
	row, counted := r.requests.Add(), e.counted
	describeTransaction(&row.Transaction, id, &e.context)
	if row.Filled = t.counted.Has(ad.Served); row.Filled {
		counted = counted.With(ad.Served)
	}
	addRequestFacts(&r.facts, &e.context, counted)
}

func describeTransaction(row *table.Transaction, id adlog.TransactionID, c *adlog.Context) {
	var isUUID bool
	if row.UUID, isUUID = id.UUID(); isUUID {
		id = nil
	}
	row.Text, row.RequestTime, row.Viewer = id, table.Timestamp(c.RequestTime*1000), c.Viewer
	row.UTCDate = row.RequestTime.UTCDate()
	row.Owner, row.Distributor, row.Site, row.Video = c.Owner, c.Distributor, c.Site, c.Video
	row.Slot, row.Country, row.Device = c.Slot.String(), c.Country.String(), c.Device.String()
}

func describeAd(row *table.ServedAdRow, e *entry, revenue ad.Revenue) {
	row.Position, row.Seller, row.LineItem, row.Creative = int32(e.position), e.ad.Seller, e.ad.LineItem, e.ad.Creative
	row.PriceModel, row.Price = e.ad.Model.String(), e.ad.Price

	events := e.counted
	row.Served, row.Impression, row.Start = events.Has(ad.Served), events.Has(ad.Impression), events.Has(ad.Start)
	row.FirstQuartile, row.Midpoint = events.Has(ad.FirstQuartile), events.Has(ad.Midpoint)
	row.ThirdQuartile, row.Complete = events.Has(ad.ThirdQuartile), events.Has(ad.Complete)
	row.Click, row.Skip, row.Error = events.Has(ad.Click), events.Has(ad.Skip), events.Has(ad.Error)

	row.Gross, row.OwnerRevenue, row.DistributorRevenue, row.SellerRevenue = revenue.Gross, revenue.Owner, revenue.Distributor, revenue.Seller
}
