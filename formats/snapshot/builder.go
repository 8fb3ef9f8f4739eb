package snapshot

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"sort"

	"github.com/zeebo/xxh3"

	"example.com/sprocket/formats/daypart"
	"example.com/sprocket/formats/targeting"
	"example.com/sprocket/internal/store"
)

// Builder compiles one file. Rows of each kind come in order of id. Sites,
// videos and all text wait in spill files, so that memory grows only by 12
// bytes a video.
type Builder struct {
	Header Header
	// Rate, if set, gives each line its [Booking.Rate].
	Rate func(Booking) Rate

	tables
	temp                            string
	rank                            func(Booking) uint64
	siteSpool, videoSpool, textPool spool
	targets                         targets
	planNumber                      int64
	value, record                   []byte
}

// NewBuilder starts a file, with spill files in a folder. Searches will give
// lines of higher rank first. Close it when done.
func NewBuilder(temp string, rank func(Booking) uint64) *Builder {
	return &Builder{temp: temp, rank: rank, siteSpool: spool{dir: temp}, videoSpool: spool{dir: temp}, textPool: spool{dir: temp}}
}

// Close frees the spill files.
func (b *Builder) Close() error {
	return errors.Join(b.siteSpool.close(), b.videoSpool.close(), b.textPool.close())
}

// ReplaceSite hides the base's site with an id, whether or not an overlay adds it anew.
func (b *Builder) ReplaceSite(id int64) { b.replaced.sites = append(b.replaced.sites, id) }

// ReplaceVideo is ReplaceSite for a video.
func (b *Builder) ReplaceVideo(id int64) { b.replaced.videos = append(b.replaced.videos, id) }

// ReplaceAgreement is ReplaceSite for an agreement.
func (b *Builder) ReplaceAgreement(id int64) {
	b.replaced.agreements = append(b.replaced.agreements, id)
}

// ReplaceLine is ReplaceSite for a line item, with all its creatives.
func (b *Builder) ReplaceLine(id int64) { b.replaced.lines = append(b.replaced.lines, id) }

// AddSite adds a site.
func (b *Builder) AddSite(key string, site Property) { b.addProperty(&b.siteSpool, key, site) }

// AddVideo adds a video.
func (b *Builder) AddVideo(key string, video Property) { b.addProperty(&b.videoSpool, key, video) }

func (b *Builder) addProperty(to *spool, key string, p Property) {
	b.value = p.appendValue(b.value[:0])
	b.record = appendRecord(b.record[:0], key, b.value)
	to.add(stringOf(b.record))
}

// AddAgreement adds an agreement.
func (b *Builder) AddAgreement(a Agreement) { b.agreements = append(b.agreements, a) }

// LineItem is a line item on its way into a file.
type LineItem struct {
	Booking
	Advertiser, Industry string
	Dayparts             []daypart.Span // in order and apart
	Targeting            targeting.Expr
}

// AddLine adds a line item.
func (b *Builder) AddLine(line LineItem) {
	if b.Rate != nil {
		line.Rate = b.Rate(line.Booking)
	}
	b.lines = append(b.lines, lineRow{
		Booking: line.Booking, advertiser: b.addText(line.Advertiser), industry: b.addText(line.Industry),
		dayparts: extend(&b.dayparts, line.Dayparts...), program: extend(&b.programs, b.targets.add(line.Targeting)...),
	})
}

// ListLine adds a line item with only what it takes to say that its seller has no
// rights. It is for a file that is never pushed, and may come out of order.
func (b *Builder) ListLine(id, seller int64, paused bool) {
	b.lines = append(b.lines, lineRow{Booking: Booking{ID: id, Seller: seller, Paused: paused}})
	b.targets.clauses = append(b.targets.clauses, nil)
}

// AddCreative adds a line item's creative.
func (b *Builder) AddCreative(line int64, c Creative) {
	b.creatives = append(b.creatives, creativeRow{
		id: c.ID, line: line, duration: c.Duration, skipAfter: c.SkipAfter,
		name: b.addText(c.Name), clickURL: b.addText(c.ClickURL), wrapperURL: b.addText(c.WrapperURL),
	})
}

// AddRendition adds a creative's rendition.
func (b *Builder) AddRendition(creative int64, r Rendition) {
	b.renditions = append(b.renditions, renditionRow{r.ID, creative, r.Width, r.Height, r.Bitrate, b.addText(r.URL), b.addText(r.Type)})
}

// AddTracker adds a creative's tracker.
func (b *Builder) AddTracker(creative int64, t Tracker) {
	b.trackers = append(b.trackers, trackerRow{t.ID, creative, b.addText(t.URL), t.Event})
}

func (b *Builder) addText(text string) span {
	b.textPool.add(text)
	return span{uint32(b.textPool.size - int64(len(text))), uint32(b.textPool.size)}
}

// write finishes the file. The part that it returns has no key.
func (b *Builder) write(w io.Writer) (Part, error) {
	if b.textPool.size > math.MaxUint32 {
		return Part{}, fmt.Errorf("the names and URLs of ads take %d bytes, which is past the limit of 4 GiB", b.textPool.size)
	}
	var sites, videos []byte
	var errs [3]error
	sites, errs[0] = b.siteSpool.bytes()
	videos, errs[1] = b.videoSpool.bytes()
	b.text, errs[2] = b.textPool.bytes()
	if err := errors.Join(errs[:]...); err != nil {
		return Part{}, err
	}
	b.sites, b.videos = newDictionary(sites, b.siteSpool.count), newDictionary(videos, b.videoSpool.count)
	slices.SortFunc(b.agreements, compareAgreements)
	b.linkCreatives()
	b.buildIndex()

	sum := summer{Hasher: xxh3.New()}
	err := b.tables.write(io.MultiWriter(w, &sum), b.Header)
	return Part{Position: b.Header.Position, Rates: b.Header.Rates, Size: sum.size, Sum: sum.Sum64(), Plan: b.planNumber}, err
}

// Open finishes a base as a snapshot for this process alone.
func (b *Builder) Open() (*Snapshot, error) {
	local, err := store.Spill(b.temp)
	if err != nil {
		return nil, err
	}
	defer local.Close()
	part, err := b.write(local)
	if err != nil {
		return nil, err
	}
	return openBase(local, part)
}

func openBase(local *os.File, part Part) (*Snapshot, error) {
	base, err := mapFile(local, part)
	if err != nil {
		return nil, err
	}
	defer base.release()
	return assemble(base, nil, nil)
}

// linkCreatives gives each creative its parts and each line its creatives,
// leaving out those that have nothing to play.
func (b *Builder) linkCreatives() {
	renditionsOf := groupBy(b.renditions, func(r renditionRow) int64 { return r.creative })
	trackersOf := groupBy(b.trackers, func(t trackerRow) int64 { return t.creative })
	for i := range b.creatives {
		c := &b.creatives[i]
		c.renditions, c.trackers = renditionsOf(c.id), trackersOf(c.id)
	}
	b.creatives = slices.DeleteFunc(b.creatives, creativeRow.unplayable)
	creativesOf := groupBy(b.creatives, func(c creativeRow) int64 { return c.line })
	for i := range b.lines {
		b.lines[i].creatives = creativesOf(b.lines[i].ID)
	}
}

// groupBy puts the rows of each parent together, and returns a way to find them.
func groupBy[Row any](rows []Row, parentOf func(Row) int64) func(parent int64) span {
	slices.SortStableFunc(rows, func(a, b Row) int { return cmp.Compare(parentOf(a), parentOf(b)) })
	return func(parent int64) span {
		start := sort.Search(len(rows), func(i int) bool { return parentOf(rows[i]) >= parent })
		end := start
		for end < len(rows) && parentOf(rows[end]) == parent {
			end++
		}
		return span{uint32(start), uint32(end)}
	}
}

// summer takes the size and the checksum of what is written to it.
type summer struct {
	*xxh3.Hasher
	size int64
}

func (s *summer) Write(p []byte) (int, error) {
	s.size += int64(len(p))
	return s.Hasher.Write(p)
}
