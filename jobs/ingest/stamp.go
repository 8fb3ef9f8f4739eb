package ingest

import (
	"fmt"
	"time"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/sheet"
	"example.com/sprocket/formats/textlog"
	"example.com/sprocket/warehouse/catalog"
)

// stamper fills in what a row leaves to the catalog. Its errors are [sheet.Problem]s.
type stamper struct{ *catalog.Stamper }

// stamp completes a record, and reports whether it keeps its row's own revision.
// A row with its whole stamp may name sites, videos and ads that the catalog lacks.
func (s stamper) stamp(row *sheet.Row, record *adlog.Record, given textlog.ColumnSet) (ownRevision bool, err error) {
	stamp := textlog.AdStamp
	if record.Event == ad.Request {
		stamp = textlog.RequestStamp
	}
	whole := given&stamp == stamp
	if err := s.checkNetworks(row, record, given&stamp); err != nil {
		return false, err
	}
	if err := s.stampSite(row, &record.Context, given, whole); err != nil {
		return false, err
	}
	if err := s.stampVideo(row, &record.Context, given, whole); err != nil {
		return false, err
	}
	if record.Event != ad.Request && !whole {
		if err := s.stampPrice(row, &record.Ad, given); err != nil {
			return false, err
		}
		if err := s.stampShares(row, record, given); err != nil {
			return false, err
		}
	}
	if terms := &record.Ad.Terms; terms.OwnerShare+terms.DistributorShare > ad.WholeShare {
		return false, row.Problem(textlog.OwnerShare,
			fmt.Errorf("the owner's %s%% and the distributor's %s%% come to more than 100%%", terms.OwnerShare, terms.DistributorShare))
	}
	if ownRevision = whole && given.Has(textlog.CatalogRevision); !ownRevision {
		record.Context.Revision = s.Revision
	}
	return ownRevision, nil
}

func (s stamper) checkNetworks(row *sheet.Row, record *adlog.Record, given textlog.ColumnSet) error {
	for _, party := range [...]struct {
		column  int
		network int64
	}{{textlog.OwnerID, record.Context.Owner}, {textlog.DistributorID, record.Context.Distributor}, {textlog.SellerID, record.Ad.Seller}} {
		if !given.Has(party.column) {
			continue
		}
		if _, ok := s.Zone(party.network); !ok {
			return unknownID(row, party.column, "network", party.network)
		}
	}
	return nil
}

func (s stamper) stampSite(row *sheet.Row, request *adlog.Context, given textlog.ColumnSet, whole bool) error {
	var site catalog.Property
	var ok bool
	switch {
	case !given.Has(textlog.SiteID):
		if site, ok = s.SiteByKey([]byte(row.Cell(textlog.SiteKey).Text())); !ok {
			return unknownKey(row, textlog.SiteKey, "site")
		}
	case whole:
		return nil
	default:
		if site, ok = s.Site(request.Site); !ok {
			return unknownID(row, textlog.SiteID, "site", request.Site)
		}
	}
	if request.Site = site.ID; !given.Has(textlog.DistributorID) {
		request.Distributor = site.Network
	}
	return nil
}

func (s stamper) stampVideo(row *sheet.Row, request *adlog.Context, given textlog.ColumnSet, whole bool) error {
	video := catalog.Property{ID: ad.NoVideo, Network: request.Distributor}
	var ok bool
	switch {
	case !given.Has(textlog.VideoID) && given.Has(textlog.VideoKey):
		if video, ok = s.VideoByKey([]byte(row.Cell(textlog.VideoKey).Text())); !ok {
			return unknownKey(row, textlog.VideoKey, "video")
		}
	case whole:
		return nil
	case request.Video != ad.NoVideo:
		if video, ok = s.Video(request.Video); !ok {
			return unknownID(row, textlog.VideoID, "video", request.Video)
		}
	}
	if request.Video = video.ID; !given.Has(textlog.OwnerID) {
		request.Owner = video.Network
	}
	return nil
}

func (s stamper) stampPrice(row *sheet.Row, chosen *adlog.Ad, given textlog.ColumnSet) error {
	line, ok := s.LineItem(chosen.LineItem)
	if !ok {
		return unknownID(row, textlog.LineItemID, "line item", chosen.LineItem)
	}
	if !s.HasCreative(chosen.Creative) {
		return unknownID(row, textlog.CreativeID, "creative", chosen.Creative)
	}
	if !given.Has(textlog.SellerID) {
		chosen.Seller = line.Seller
	}
	if !given.Has(textlog.PriceModel) {
		chosen.Model = line.Model
	}
	if !given.Has(textlog.Price) {
		if chosen.Price = line.Price; chosen.Model != line.Model {
			return row.Problem(textlog.Price,
				fmt.Errorf("a price is needed: the row says %s, and the catalog's price for line item %d is %s", chosen.Model, chosen.LineItem, line.Model))
		}
	}
	return nil
}

func (s stamper) stampShares(row *sheet.Row, record *adlog.Record, given textlog.ColumnSet) error {
	if given.Has(textlog.OwnerShare) && given.Has(textlog.DistributorShare) {
		return nil
	}
	parties := catalog.Parties{Owner: record.Context.Owner, Distributor: record.Context.Distributor, Seller: record.Ad.Seller}
	requested := record.Context.RequestTime.Time()
	shares, ok := s.Shares(parties, requested)
	if !ok {
		zone, _ := s.Zone(parties.Owner)
		return row.Problem(textlog.LineItemID, fmt.Errorf("no agreement among owner %d, distributor %d and seller %d is in force on %s",
			parties.Owner, parties.Distributor, parties.Seller, requested.In(zone).Format(time.DateOnly)))
	}
	if !given.Has(textlog.OwnerShare) {
		record.Ad.OwnerShare = shares.Owner
	}
	if !given.Has(textlog.DistributorShare) {
		record.Ad.DistributorShare = shares.Distributor
	}
	return nil
}

func unknownID(row *sheet.Row, column int, kind string, id int64) error {
	return row.Problem(column, fmt.Errorf("the catalog has no %s %d", kind, id))
}

func unknownKey(row *sheet.Row, column int, kind string) error {
	return row.Problem(column, fmt.Errorf("the catalog has no %s with the key %s", kind, sheet.Quote(row.Cell(column).Text())))
}
