package textlog

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"strconv"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/sheet"
)

const (
	// maxIDBytes keeps any record's exported row within [sheet.MaxRowBytes].
	maxIDBytes = 64 << 10
	// maxRevision leaves a catalog that is advanced past it room to go on.
	maxRevision = 1_000_000_000
	// endOfTime is the start of the year 10000, which RFC 3339 cannot write.
	endOfTime adlog.Millis = 253_402_300_800_000
)

// Decode sets record to what a row says and returns the columns that the row
// fills, leaving keys and any gaps in the stamp to the caller. It reuses the
// record's Transaction and Query, and may be called concurrently. The error is a
// [sheet.Problem].
func (r *Reader) Decode(row *sheet.Row, record *adlog.Record) (given ColumnSet, err error) {
	*record = adlog.Record{Transaction: record.Transaction[:0], Query: record.Query[:0]}
	for rest := r.present; rest != 0; rest &= rest - 1 {
		column := bits.TrailingZeros32(uint32(rest))
		cell := row.Cell(column)
		if cell.Empty() && column != TransactionID {
			continue
		}
		given |= 1 << column
		if err := r.decodeCell(row, column, cell, record); err != nil {
			return 0, row.Problem(column, err)
		}
	}
	if given&queryColumns != 0 {
		if err := r.decodeQuery(row, record, given); err != nil {
			return 0, err
		}
	}
	return given, checkShape(row, record, given)
}

func (r *Reader) decodeCell(row *sheet.Row, column int, cell sheet.Cell, record *adlog.Record) (err error) {
	switch column {
	case Time:
		record.Time, err = instant(cell)
	case Event:
		record.Event, err = keyword[ad.Event](cell, ad.EventNames[:])
	case TransactionID:
		record.Transaction, err = r.appendTransaction(record.Transaction, row)
	case RequestTime:
		record.Context.RequestTime, err = instant(cell)
	case Position:
		record.Position, err = countUpTo[uint16](cell, math.MaxUint16)
	case SiteID:
		record.Context.Site, err = cell.ID()
	case VideoID:
		record.Context.Video, err = cell.Count()
	case LineItemID:
		record.Ad.LineItem, err = cell.Count()
	case CreativeID:
		record.Ad.Creative, err = cell.Count()
	case Slot:
		record.Context.Slot, err = keyword[ad.Slot](cell, ad.SlotNames[:])
	case Country:
		record.Context.Country, err = country(cell)
	case Device:
		record.Context.Device, err = keyword[ad.Device](cell, ad.DeviceNames[:])
	case ViewerHash:
		record.Context.Viewer, err = ParseViewerHash(cell)
	case Invalid:
		record.Invalid, err = cell.Bool()
	case OwnerID:
		record.Context.Owner, err = cell.ID()
	case DistributorID:
		record.Context.Distributor, err = cell.ID()
	case SellerID:
		record.Ad.Seller, err = cell.Count()
	case PriceModel:
		record.Ad.Model, err = keyword[ad.PriceModel](cell, ad.PriceModelNames[:])
	case Price:
		record.Ad.Price, err = cell.Price()
	case OwnerShare:
		record.Ad.OwnerShare, err = cell.Share()
	case DistributorShare:
		record.Ad.DistributorShare, err = cell.Share()
	case CatalogRevision:
		record.Context.Revision, err = countUpTo[uint32](cell, maxRevision)
	case ViewerID:
		if record.Context.Viewer == 0 {
			var id string
			id, err = r.exact(row, ViewerID)
			record.Context.Viewer = r.key.Hash(id)
		}
	}
	return err
}

// checkShape checks that a row has the cells that its event calls for.
func checkShape(row *sheet.Row, record *adlog.Record, given ColumnSet) error {
	needed := ColumnSet(1<<Time | 1<<Event | 1<<RequestTime | 1<<Slot)
	if !given.Has(SiteKey) {
		needed |= 1 << SiteID
	}
	if missing := needed &^ given; missing != 0 {
		return row.Problem(bits.TrailingZeros32(uint32(missing)), sheet.ErrEmpty)
	}
	for _, part := range [...]struct {
		column int
		set    bool
	}{{Position, record.Position != 0}, {LineItemID, record.Ad.LineItem != 0}, {CreativeID, record.Ad.Creative != 0}} {
		switch isAd := record.Event != ad.Request; {
		case isAd && !part.set:
			return row.Problem(part.column, fmt.Errorf("the event %s is an ad's, so this needs a number from 1", record.Event))
		case !isAd && part.set:
			return row.Problem(part.column, errors.New("a request has no ad, so this must be empty"))
		}
	}
	if record.Event == ad.Request {
		record.Ad = adlog.Ad{}
	}
	return nil
}

// exact returns an id of any text. Apostrophes guard formulas only in the files
// that this package writes, which have a catalog_revision column; in any other,
// '=a and =a are two ids.
func (r *Reader) exact(row *sheet.Row, column int) (string, error) {
	id, err := row.Exact(column)
	if r.present.Has(CatalogRevision) {
		id = sheet.Unguard(id)
	}
	return id, err
}

func (r *Reader) appendTransaction(dst adlog.TransactionID, row *sheet.Row) (adlog.TransactionID, error) {
	switch id, err := r.exact(row, TransactionID); {
	case err != nil:
		return dst, err
	case id == "":
		return dst, sheet.ErrEmpty
	case len(id) > maxIDBytes:
		return dst, errors.New("the id is longer than the limit of 64 KiB")
	default:
		return adlog.AppendTransactionID(dst, id), nil
	}
}

func instant(cell sheet.Cell) (adlog.Millis, error) {
	t, err := cell.Time()
	if err != nil {
		return 0, err
	}
	millis := adlog.Millis(t.UnixMilli())
	if millis < 0 || millis >= endOfTime {
		return 0, fmt.Errorf("%s is not in the years 1970 to 9999", sheet.Quote(cell.Text()))
	}
	return millis, nil
}

func keyword[T ~uint8](cell sheet.Cell, names []string) (T, error) {
	at, err := cell.Keyword(names)
	return T(at), err
}

func countUpTo[T uint16 | uint32 | int](cell sheet.Cell, most int64) (T, error) {
	n, err := cell.Count()
	if n > most {
		return 0, fmt.Errorf("%d is over the limit of %d", n, most)
	}
	return T(n), err
}

func country(cell sheet.Cell) (ad.Country, error) {
	code, ok := ad.ParseCountry(cell.Text())
	if !ok {
		return 0, fmt.Errorf("%s is not a two-letter country code, such as US, or ZZ for unknown", sheet.Quote(cell.Text()))
	}
	return code, nil
}

// ParseViewerHash reads a viewer's hash as logs and tables show it.
func ParseViewerHash(cell sheet.Cell) (uint64, error) {
	text := cell.Text()
	hash, err := strconv.ParseUint(text, 16, 64)
	if err != nil || len(text) != 16 {
		return 0, fmt.Errorf("%s is not 16 hex digits", sheet.Quote(text))
	}
	return hash, nil
}
