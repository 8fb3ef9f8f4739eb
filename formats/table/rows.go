// Package table defines the warehouse's Parquet files, and writes and checks them.
//
// Columns are not nullable, which halves the cost of writing. What a network may
// not see is stored as 0, as empty text or as [OmittedVideo], and the views
// show it as NULL.
package table

import (
	"time"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
)

// Name names a kind of file.
type Name string

// The kinds of file. The last five hold the names of catalog rows.
const (
	AdRequests     Name = "ad_requests"
	ServedAds      Name = "served_ads"
	Ledger         Name = "ledger"
	Delivery       Name = "delivery"
	DeliveryHourly Name = "delivery_hourly"
	Inventory      Name = "inventory"
	Sales          Name = "sales"
	ProbeRequests  Name = "probe_requests"
	ProbeAds       Name = "probe_ads"

	Networks  Name = "networks"
	Sites     Name = "sites"
	Videos    Name = "videos"
	LineItems Name = "line_items"
	Creatives Name = "creatives"
)

// Row is a row of one kind of file.
type Row interface {
	AdRequestRow | ServedAdRow | LedgerRow | DeliveryRow | HourlyRow | InventoryRow | SaleRow | NameRow |
		ByHourRow | BySiteRow | ByLineRow | ByAudienceRow | ByVideoRow | ViewerRow | forecastRow
}

// OmittedVideo is the video id of every row of a network that omits videos.
const OmittedVideo int64 = -2

// Date is a calendar date, in days since 1970-01-01.
type Date int32

const secondsPerDay = 24 * 60 * 60

// UTCDate returns the date of an instant since 1970.
func (t Timestamp) UTCDate() Date { return Date(t / (secondsPerDay * 1e6)) }

// DateOf returns the date that t's own clock shows.
func DateOf(t time.Time) Date {
	year, month, day := t.Date()
	return Date(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay)
}

// Midnight returns when the date begins in UTC.
func (d Date) Midnight() time.Time { return time.Unix(int64(d)*secondsPerDay, 0).UTC() }

// DateOfHour returns the UTC date of an hour.
func DateOfHour(hour adlog.Hour) Date { return DateOf(hour.Start().Time()) }

// FirstHour returns the hour with which the date begins in UTC.
func (d Date) FirstHour() adlog.Hour { return adlog.HourOf(d.Midnight()) }

func (d Date) String() string { return d.Midnight().Format(time.DateOnly) }

// MarshalText implements [encoding.TextMarshaler].
func (d Date) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Date) UnmarshalText(text []byte) error {
	midnight, err := time.Parse(time.DateOnly, string(text))
	*d = DateOf(midnight)
	return err
}

// Timestamp is an instant, in microseconds since the Unix epoch.
type Timestamp int64

// Transaction is what log-level rows say of their request.
type Transaction struct {
	// The id is UUID where Text is empty, at half the size of its spelling. The
	// zero UUID may be written as NULL.
	UUID        uuid.UUID `parquet:"transaction_uuid,optional"`
	Text        []byte    `parquet:"transaction_text,string,snappy"`
	RequestTime Timestamp `parquet:"request_time,timestamp(microsecond)"`
	UTCDate     Date      `parquet:"utc_date,date"`
	Owner       int64     `parquet:"owner_id"`
	Distributor int64     `parquet:"distributor_id"`
	Site        int64     `parquet:"site_id"`
	Video       int64     `parquet:"video_id"`
	Audience
	Viewer uint64 `parquet:"viewer_hash"`
}

// Audience is when in a video, where and on what an ad was to be seen.
type Audience struct {
	Slot    string `parquet:"slot,dict"`
	Country string `parquet:"country,dict"`
	Device  string `parquet:"device,dict"`
}

// AdRequestRow is a counted request.
type AdRequestRow struct {
	Transaction
	Filled bool `parquet:"filled"`
}

// ServedAdRow is an ad with any counted event.
type ServedAdRow struct {
	Transaction
	Position   int32     `parquet:"position"`
	Seller     int64     `parquet:"seller_id"`
	LineItem   int64     `parquet:"line_item_id"`
	Creative   int64     `parquet:"creative_id"`
	PriceModel string    `parquet:"price_model,dict"`
	Price      ad.Micros `parquet:"price,decimal(6:18)"`

	Served        bool `parquet:"served"`
	Impression    bool `parquet:"impression"`
	Start         bool `parquet:"start"`
	FirstQuartile bool `parquet:"first_quartile"`
	Midpoint      bool `parquet:"midpoint"`
	ThirdQuartile bool `parquet:"third_quartile"`
	Complete      bool `parquet:"complete"`
	Click         bool `parquet:"click"`
	Skip          bool `parquet:"skip"`
	Error         bool `parquet:"error"`

	Gross              ad.Micros `parquet:"gross_revenue,decimal(6:18)"`
	OwnerRevenue       ad.Micros `parquet:"owner_revenue,decimal(6:18)"`
	DistributorRevenue ad.Micros `parquet:"distributor_revenue,decimal(6:18)"`
	SellerRevenue      ad.Micros `parquet:"seller_revenue,decimal(6:18)"`
}

// LedgerRow accounts for the records of a request hour.
type LedgerRow struct {
	Hour Timestamp `parquet:"hour,timestamp(microsecond)"`
	Fates
}

// NetworkDay starts every row of a shard. Files are sorted by network.
type NetworkDay struct {
	Network int64 `parquet:"network_id"`
	Date    Date  `parquet:"date,date"`
}

// DeliveryRow sums a day's ads.
type DeliveryRow struct {
	NetworkDay
	Owner       int64 `parquet:"owner_id"`
	Distributor int64 `parquet:"distributor_id"`
	Seller      int64 `parquet:"seller_id"`
	Site        int64 `parquet:"site_id"`
	Video       int64 `parquet:"video_id"`
	LineItem    int64 `parquet:"line_item_id"`
	Creative    int64 `parquet:"creative_id"`
	Audience
	AdSums
}

// HourlyRow sums a local hour's ads.
type HourlyRow struct {
	NetworkDay
	Hour     Timestamp `parquet:"hour,timestamp(microsecond)"`
	Seller   int64     `parquet:"seller_id"`
	Site     int64     `parquet:"site_id"`
	LineItem int64     `parquet:"line_item_id"`
	AdSums
}

// InventoryRow sums a day's requests.
type InventoryRow struct {
	NetworkDay
	Owner       int64 `parquet:"owner_id"`
	Distributor int64 `parquet:"distributor_id"`
	Site        int64 `parquet:"site_id"`
	Video       int64 `parquet:"video_id"`
	Audience
	RequestSums
}

// NameRow is what a catalog row is called. Columns that its table lacks are empty.
type NameRow struct {
	ID         int64  `parquet:"id"`
	Name       string `parquet:"name,snappy"`
	Key        string `parquet:"key,snappy"`
	Series     string `parquet:"series,snappy"`
	Genre      string `parquet:"genre,snappy"`
	Advertiser string `parquet:"advertiser,snappy"`
	Campaign   string `parquet:"campaign,snappy"`
}

// Schema returns the columns of a kind of file.
func (n Name) Schema() *parquet.Schema {
	row, ok := map[Name]any{
		AdRequests: AdRequestRow{}, ServedAds: ServedAdRow{}, Ledger: LedgerRow{}, ProbeRequests: AdRequestRow{}, ProbeAds: ServedAdRow{},
		Delivery: DeliveryRow{}, DeliveryHourly: HourlyRow{}, Inventory: InventoryRow{}, Sales: SaleRow{},
		ByHour: ByHourRow{}, BySite: BySiteRow{}, ByLine: ByLineRow{}, ByAudience: ByAudienceRow{}, ByVideo: ByVideoRow{}, Viewers: ViewerRow{},
		ForecastTraffic: ForecastTrafficRow{}, ForecastLines: ForecastLineRow{},
		ForecastDelivery: ForecastDeliveryRow{}, ForecastContention: ForecastContentionRow{},
	}[n]
	if !ok {
		row = NameRow{}
	}
	return parquet.SchemaOf(row)
}
