package catalog

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/daypart"
	"example.com/sprocket/formats/sheet"
	"example.com/sprocket/internal/sqldb"
)

// Stamper is what log records are stamped from: the catalog at one revision,
// in memory. It knows archived rows too, agreements excepted. It is safe for
// concurrent use, and its lookups take no lock and allocate nothing.
type Stamper struct {
	Revision uint32

	zones         map[int64]*time.Location
	sites, videos *directory
	lineItems     map[int64]LineItem
	creatives     map[int64]struct{}
	agreements    map[Parties][]agreement
}

// LineItem is who sells a line item's ads, and for how much.
type LineItem struct {
	Seller int64
	Price  ad.Micros
	Model  ad.PriceModel
	// Unpriced is a placeholder's, whose price of 0 is not one that anybody gave.
	Unpriced bool
}

// Placeholder is the advertiser of a line item that was made up for a log that
// names it. It has no price until it is given one, or another advertiser.
const Placeholder = "(placeholder)"

// CheckKey returns why a cell could not be the key of a site or video.
func CheckKey(cell sheet.Cell) error {
	_, err := parseKey(cell)
	return err
}

// Stamper reads a Stamper that knows videos by id alone.
func (c *Catalog) Stamper(ctx context.Context) (*Stamper, error) {
	return c.readStamper(ctx, false, nil)
}

// StamperWithVideoKeys reads a Stamper that also answers [Stamper.VideoByKey],
// at the cost of holding every key.
func (c *Catalog) StamperWithVideoKeys(ctx context.Context) (*Stamper, error) {
	return c.readStamper(ctx, true, nil)
}

// Mentions is what a log names of the catalog's large tables. Any may repeat.
type Mentions struct {
	Videos, LineItems, Creatives []int64
	VideoKeys                    []string
}

// ErrKeyNotLive says that only [Catalog.StamperWithVideoKeys] can tell whose a key is.
var ErrKeyNotLive = errors.New("no live video has the key")

// StamperFor reads a Stamper that knows only those videos, line items and
// creatives that are mentioned. Its error may be [ErrKeyNotLive].
func (c *Catalog) StamperFor(ctx context.Context, only Mentions) (*Stamper, error) {
	return c.readStamper(ctx, true, &only)
}

// videoIDs returns the videos that are mentioned either way.
func (m *Mentions) videoIDs(ctx context.Context, tx *sql.Tx) ([]int64, error) {
	live, err := liveIDs(ctx, tx, Videos, m.VideoKeys)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(m.VideoKeys, func(key string) bool { return live[key] == 0 }) {
		return nil, ErrKeyNotLive
	}
	return slices.AppendSeq(slices.Clone(m.Videos), maps.Values(live)), nil
}

func (c *Catalog) readStamper(ctx context.Context, videoKeys bool, only *Mentions) (*Stamper, error) {
	s := new(Stamper)
	err := c.db.Read(ctx, func(tx *sql.Tx) (err error) {
		if s.Revision, err = readRevision(ctx, tx); err != nil {
			return err
		}
		s.videos, err = readDirectory(videoKeys, func(columns []string, visit visitor) error {
			if only == nil {
				return c.scan(ctx, tx, Videos, columns, visit)
			}
			ids, err := only.videoIDs(ctx, tx)
			if err != nil {
				return err
			}
			return scanAmong(ctx, tx, Videos, columns, ids, visit)
		})
		if err != nil {
			return err
		}
		s.sites, err = readDirectory(true, func(columns []string, visit visitor) error { return c.scan(ctx, tx, Sites, columns, visit) })
		if err != nil {
			return err
		}
		if s.agreements, err = readAgreements(ctx, tx); err != nil {
			return err
		}
		if err := s.readZones(ctx, tx); err != nil {
			return err
		}
		if only == nil {
			return s.readAds(ctx, tx, "TRUE", "TRUE")
		}
		return s.readAds(ctx, tx, among("id", only.LineItems), among("id", only.Creatives))
	})
	if err != nil {
		return nil, fmt.Errorf("read the catalog: %w", err)
	}
	return s, nil
}

func (s *Stamper) readZones(ctx context.Context, tx *sql.Tx) error {
	networks, err := readNetworks(ctx, tx)
	s.zones = make(map[int64]*time.Location, len(networks))
	for _, n := range networks {
		s.zones[n.ID] = n.Zone
	}
	return err
}

func (s *Stamper) readAds(ctx context.Context, tx *sql.Tx, lines, creatives string) error {
	s.lineItems, s.creatives = map[int64]LineItem{}, map[int64]struct{}{}
	var (
		id    int64
		line  LineItem
		model string
	)
	err := sqldb.Each(ctx, tx, `SELECT id, network_id, price, price_model, price = 0 AND advertiser = ? FROM line_items WHERE `+lines, []any{Placeholder},
		[]any{&id, &line.Seller, &line.Price, &model, &line.Unpriced}, func() (err error) {
			if line.Model, err = storedKeyword[ad.PriceModel](model, ad.PriceModelNames[:]); err != nil {
				return fmt.Errorf("line item %d: %w", id, err)
			}
			s.lineItems[id] = line
			return nil
		})
	if err != nil {
		return err
	}
	return sqldb.Each(ctx, tx, `SELECT id FROM creatives WHERE `+creatives, nil, []any{&id}, func() error {
		s.creatives[id] = struct{}{}
		return nil
	})
}

// Zone returns a network's time zone, and whether there is such a network.
func (s *Stamper) Zone(network int64) (*time.Location, bool) {
	zone, ok := s.zones[network]
	return zone, ok
}

// Site finds a site by id.
func (s *Stamper) Site(id int64) (Property, bool) { return s.sites.property(s.sites.idSlot(id)) }

// Video finds a video by id. [ad.NoVideo] is not one.
func (s *Stamper) Video(id int64) (Property, bool) { return s.videos.property(s.videos.idSlot(id)) }

// SiteByKey finds the live site with a key, or else the one last archived with it.
func (s *Stamper) SiteByKey(key []byte) (Property, bool) {
	return s.sites.property(s.sites.keySlot(key))
}

// VideoByKey is SiteByKey for videos. It panics unless the Stamper is from
// [Catalog.StamperWithVideoKeys].
func (s *Stamper) VideoByKey(key []byte) (Property, bool) {
	if s.videos.byKey == nil {
		panic("catalog: this Stamper has no video keys")
	}
	return s.videos.property(s.videos.keySlot(key))
}

// LineItem finds a line item.
func (s *Stamper) LineItem(id int64) (LineItem, bool) {
	line, ok := s.lineItems[id]
	return line, ok
}

// HasCreative reports whether there is such a creative.
func (s *Stamper) HasCreative(id int64) bool {
	_, ok := s.creatives[id]
	return ok
}

// Shares returns how the parties divide an ad requested at an instant, and
// whether it may play at all. A network that holds all three roles needs no
// agreement and takes everything as the seller.
func (s *Stamper) Shares(parties Parties, at time.Time) (Shares, bool) {
	if parties.Owner == parties.Distributor && parties.Distributor == parties.Seller {
		return Shares{}, true
	}
	agreements := s.agreements[parties]
	if len(agreements) == 0 {
		return Shares{}, false
	}
	return inForce(agreements, daypart.ClockOf(at.In(s.zones[parties.Owner])).Day)
}
