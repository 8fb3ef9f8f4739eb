package mapreduce

import (
	"context"
	"unsafe"

	"github.com/zeebo/xxh3"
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
	// Digest is the sum of the rows' hashes, so their order makes no difference to it.
	Digest uint64 `json:"digest,string"`
	// Damage describes each stretch of the logs that could not be read.
	Damage []string `json:"-"`
}

// Reduce dedupes and pivots a bucket, and writes its log-level tables and its facts.
func Reduce(ctx context.Context, files store.Store, attempt string, in ReduceInput) (out ReduceOutput, err error) {
	w := borrowWorkspace(in.Counts())
	defer workspaces.Put(w)
	if out.Damage, err = w.readLogs(ctx, files, in.Logs); err != nil {
		return out, err
	}
	if err := w.readShuffle(ctx, files, in.Shuffled); err != nil {
		return out, err
	}
	out.Fates = w.finish()
	out.Fates.Add(in.Settled)

	// Side by side, so that one has the processor while the other waits for the disk.
	var writes errgroup.Group
	writes.Go(func() (err error) {
		out.Files, out.Digest, err = w.writeTables(ctx, files, keyPrefix("hours", in.Hour, attempt))
		return err
	})
	writes.Go(func() (err error) {
		out.Facts, err = w.writeFacts(ctx, files, keyPrefix("facts", in.Hour, attempt)+".facts", in.Hour)
		return err
	})
	err = writes.Wait()
	return out, err
}

// finish settles what had to wait until all records had met: how many counted,
// and which requests were filled. It marks those with [ad.Served].
func (c *combiner) finish() table.Fates {
	fates := c.fates
	for i := range c.transactions {
		var request *entry
		var events ad.EventSet
		for e := range c.entriesOf(&c.transactions[i]) {
			fates.Counted += int64(e.counted.Len())
			if events |= e.counted; e.position == 0 {
				request = e
			}
		}
		if request != nil && events.Has(ad.Served) {
			request.counted = request.counted.With(ad.Served)
		}
	}
	return fates
}

func (c *combiner) writeTables(ctx context.Context, files store.Store, prefix string) (written []table.File, digest uint64, err error) {
	requests := table.Create[table.AdRequestRow](ctx, files, prefix, table.AdRequests)
	defer requests.Discard()
	ads := table.Create[table.ServedAdRow](ctx, files, prefix, table.ServedAds)
	defer ads.Discard()

	for i := range c.transactions {
		t := &c.transactions[i]
		for e := range c.entriesOf(t) {
			digest += e.hash(t)
			if e.position == 0 {
				row := requests.Add()
				describeTransaction(&row.Transaction, c.id(t), &e.context)
				row.Filled = e.counted.Has(ad.Served)
			} else {
				row := ads.Add()
				describeTransaction(&row.Transaction, c.id(t), &e.context)
				describeAd(row, e)
			}
		}
	}
	written, err = table.Commit(requests, ads)
	return written, digest, err
}

// hash covers all that the entry's row shows.
func (e *entry) hash(t *transaction) uint64 {
	c, a := &e.context, &e.ad
	words := [...]uint64{
		t.hash, uint64(c.RequestTime), uint64(c.Site), uint64(c.Video), uint64(c.Owner), uint64(c.Distributor), c.Viewer,
		uint64(a.LineItem), uint64(a.Creative), uint64(a.Seller), uint64(a.Price)<<8 | uint64(a.Model),
		uint64(a.OwnerShare)<<32 | uint64(a.DistributorShare),
		uint64(e.position)<<48 | uint64(e.counted)<<32 | uint64(c.Country)<<16 | uint64(c.Slot)<<8 | uint64(c.Device),
	}
	return xxh3.Hash(unsafe.Slice((*byte)(unsafe.Pointer(&words)), unsafe.Sizeof(words)))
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

func describeAd(row *table.ServedAdRow, e *entry) {
	row.Position, row.Seller, row.LineItem, row.Creative = int32(e.position), e.ad.Seller, e.ad.LineItem, e.ad.Creative
	row.PriceModel, row.Price = e.ad.Model.String(), e.ad.Price

	events := e.counted
	row.Served, row.Impression, row.Start = events.Has(ad.Served), events.Has(ad.Impression), events.Has(ad.Start)
	row.FirstQuartile, row.Midpoint = events.Has(ad.FirstQuartile), events.Has(ad.Midpoint)
	row.ThirdQuartile, row.Complete = events.Has(ad.ThirdQuartile), events.Has(ad.Complete)
	row.Click, row.Skip, row.Error = events.Has(ad.Click), events.Has(ad.Skip), events.Has(ad.Error)

	revenue := e.ad.Revenue(events)
	row.Gross, row.OwnerRevenue, row.DistributorRevenue, row.SellerRevenue = revenue.Gross, revenue.Owner, revenue.Distributor, revenue.Seller
}
