package table

// The summaries are a shard's coarser tables. They exist for the speed of
// reports, and have no views but that of the long tail.
const (
	ByHour     Name = "by_hour"
	BySite     Name = "by_site"
	ByLine     Name = "by_line"
	ByAudience Name = "by_audience"
	ByVideo    Name = "by_video"
	Viewers    Name = "viewers"
	// LongTail is that view, of [ByVideo].
	LongTail Name = "long_tail"
)

// Summary is the measures of a summary's row.
type Summary struct {
	Sums
	// Sold says that the network sold one of the ads, so a gross of zero is not NULL.
	Sold bool `parquet:"sold"`
}

// Add takes in another summary.
func (s *Summary) Add(other *Summary) {
	s.Sums.Add(other.Sums)
	s.Sold = s.Sold || other.Sold
}

// ByHourRow sums a local hour.
type ByHourRow struct {
	NetworkDay
	Hour Timestamp `parquet:"hour,timestamp(microsecond)"`
	Summary
}

// BySiteRow sums a day of a site and its parties. Requests have no seller.
type BySiteRow struct {
	NetworkDay
	Owner       int64 `parquet:"owner_id"`
	Distributor int64 `parquet:"distributor_id"`
	Seller      int64 `parquet:"seller_id"`
	Site        int64 `parquet:"site_id"`
	Summary
}

// ByLineRow sums a day of a creative's ads.
type ByLineRow struct {
	NetworkDay
	Seller   int64 `parquet:"seller_id"`
	LineItem int64 `parquet:"line_item_id"`
	Creative int64 `parquet:"creative_id"`
	AdSums
}

// ByAudienceRow sums a day of a slot, country and device.
type ByAudienceRow struct {
	NetworkDay
	Audience
	Summary
}

// ByVideoRow sums a day of a video, however little it was watched.
type ByVideoRow struct {
	NetworkDay
	Video int64 `parquet:"video_id"`
	// LongTail says that delivery and inventory fold the video into the long tail.
	LongTail bool `parquet:"long_tail"`
	Summary
}

// ViewerRow is an impression whose viewer is known.
type ViewerRow struct {
	NetworkDay
	Site     int64  `parquet:"site_id"`
	LineItem int64  `parquet:"line_item_id"`
	Viewer   uint64 `parquet:"viewer_hash,plain"`
}
