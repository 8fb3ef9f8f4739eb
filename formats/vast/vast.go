// Package vast writes what video players read: VAST 4.2 and 3.0, and VMAP 1.0.
// It appends to the caller's buffer and allocates nothing else. Whatever names
// and URLs hold, the elements are those of the IAB's schemas, in their order.
package vast

import (
	"encoding/hex"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"example.com/sprocket/formats/ad"
)

// Version is a version of VAST.
type Version uint8

// The versions.
const (
	V4 Version = iota // 4.2
	V3                // 3.0
)

// Ad is one ad of a response.
type Ad struct {
	LineItem, Creative int64
	Transaction        uuid.UUID
	Position           int  // from 1
	InPod              bool // it is played with others, not in their place
	Title, Advertiser  string
	Duration           time.Duration
	SkipAfter          time.Duration // negative if it cannot be skipped
	ClickURL           string
	// WrapperURL is a third party's tag, which takes the place of the renditions.
	WrapperURL string
	Renditions []Rendition
	Trackers   []Tracker
	Links      Links
}

// Rendition is one file of an ad's video.
type Rendition struct {
	URL, Type              string
	Width, Height, Bitrate int64 // the bitrate is 0 if unknown
}

// Tracker is a third party's URL for an event.
type Tracker struct {
	Event ad.Event
	URL   string
}

// Links makes the URLs by which an ad's events come back. They are not escaped.
type Links interface {
	AppendBeacon(dst []byte, event ad.Event) []byte
	// AppendRedirect appends a URL that counts a click and leads on to another.
	AppendRedirect(dst []byte, destination string) []byte
}

// longestRedirected is the longest click URL that is carried inside another.
// Proxies commonly refuse a request line of more than 8 kB.
const longestRedirected = 4 << 10

const declaration = `<?xml version="1.0" encoding="UTF-8"?>` + "\n"

// Begin appends the start of a response. With no ad before [Version.End], it says that there is none.
func (v Version) Begin(dst []byte) []byte {
	if v == V3 {
		return append(dst, declaration+`<VAST version="3.0">`...)
	}
	return append(dst, declaration+`<VAST version="4.2" xmlns="http://www.iab.com/VAST">`...)
}

// End appends the end of a response.
func (Version) End(dst []byte) []byte { return append(dst, "</VAST>\n"...) }

// AppendAd appends an ad. VAST 3.0 has room for one error URL, so it leaves out third parties'.
func (v Version) AppendAd(dst []byte, a *Ad) []byte {
	dst = appendNumber(dst, `<Ad id="`, a.LineItem)
	if a.InPod {
		dst = appendNumber(dst, `" sequence="`, int64(a.Position))
	}
	switch {
	case a.WrapperURL != "":
		dst = v.appendWrapper(dst, a)
	case v == V3:
		dst = appendInline3(dst, a)
	default:
		dst = appendInline4(dst, a)
	}
	return append(dst, "</Ad>"...)
}

const adSystem = "<AdSystem>Sprocket</AdSystem>"

func appendInline4(dst []byte, a *Ad) []byte {
	dst = V4.appendErrorsAndImpressions(append(dst, `"><InLine>`+adSystem...), a)
	dst = appendNumber(appendUUID(append(dst, "<AdServingId>"...), a.Transaction), "-", int64(a.Position))
	dst = appendNames(append(dst, "</AdServingId>"...), a)
	dst = appendTracking(appendLinearStart(dst, a), a)
	dst = V4.appendClicks(appendMediaFiles(appendDuration(dst, a), a), a)
	return append(dst, `</Linear><UniversalAdId idRegistry="unknown">unknown</UniversalAdId></Creative></Creatives></InLine>`...)
}

func appendInline3(dst []byte, a *Ad) []byte {
	dst = V3.appendErrorsAndImpressions(appendNames(append(dst, `"><InLine>`+adSystem...), a), a)
	dst = appendDuration(appendLinearStart(dst, a), a)
	dst = appendMediaFiles(V3.appendClicks(appendTracking(dst, a), a), a)
	return append(dst, "</Linear></Creative></Creatives></InLine>"...)
}

func (v Version) appendWrapper(dst []byte, a *Ad) []byte {
	dst = append(dst, `"><Wrapper>`+adSystem...)
	if v == V3 {
		dst = tagURI.appendURL(dst, a.WrapperURL)
	}
	dst = appendLinearStart(v.appendErrorsAndImpressions(dst, a), a)
	dst = append(v.appendClicks(appendTracking(dst, a), a), "</Linear></Creative></Creatives>"...)
	if v == V4 {
		dst = tagURI.appendURL(dst, a.WrapperURL)
	}
	return append(dst, "</Wrapper>"...)
}

func appendNames(dst []byte, a *Ad) []byte {
	dst = appendText(append(dst, "<AdTitle>"...), a.Title)
	dst = appendText(append(dst, "</AdTitle><Advertiser>"...), a.Advertiser)
	return append(dst, "</Advertiser>"...)
}

func appendLinearStart(dst []byte, a *Ad) []byte {
	dst = append(appendNumber(dst, `<Creatives><Creative id="`, a.Creative), `"><Linear`...)
	if a.SkipAfter >= 0 && a.WrapperURL == "" {
		dst = append(appendClock(append(dst, ` skipoffset="`...), a.SkipAfter), '"')
	}
	return append(dst, '>')
}

func appendDuration(dst []byte, a *Ad) []byte {
	return append(appendClock(append(dst, "<Duration>"...), a.Duration), "</Duration>"...)
}

func appendMediaFiles(dst []byte, a *Ad) []byte {
	dst = append(dst, "<MediaFiles>"...)
	for _, r := range a.Renditions {
		dst = append(append(dst, `<MediaFile delivery="`...), delivery(r.Type)...)
		dst = appendText(append(dst, `" type="`...), r.Type)
		dst = appendNumber(appendNumber(dst, `" width="`, r.Width), `" height="`, r.Height)
		if r.Bitrate > 0 {
			dst = appendNumber(dst, `" bitrate="`, r.Bitrate)
		}
		dst = append(AppendURL(append(dst, `"><![CDATA[`...), r.URL), "]]></MediaFile>"...)
	}
	return append(dst, "</MediaFiles>"...)
}

func delivery(mediaType string) string {
	mediaType, _, _ = strings.Cut(mediaType, ";")
	for _, playlist := range [...]string{"application/x-mpegurl", "application/vnd.apple.mpegurl", "application/dash+xml"} {
		if len(mediaType) == len(playlist) && strings.EqualFold(mediaType, playlist) {
			return "streaming"
		}
	}
	return "progressive"
}

// appendNumber appends some markup and then a number.
func appendNumber(dst []byte, before string, n int64) []byte {
	return strconv.AppendInt(append(dst, before...), n, 10)
}

func appendUUID(dst []byte, id uuid.UUID) []byte {
	for _, group := range [...][]byte{id[:4], id[4:6], id[6:8], id[8:10]} {
		dst = append(hex.AppendEncode(dst, group), '-')
	}
	return hex.AppendEncode(dst, id[10:])
}
