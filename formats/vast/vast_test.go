package vast

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/formats/ad"
)

type plainLinks struct{}

func (plainLinks) AppendBeacon(dst []byte, event ad.Event) []byte {
	return append(append(dst, "ours:"...), event.String()...)
}

func (plainLinks) AppendRedirect(dst []byte, _ string) []byte { return append(dst, "ours:redirect"...) }

func sample() *Ad {
	return &Ad{
		LineItem: 7, Creative: 8, Position: 2, InPod: true, Title: "T", Advertiser: "A", Links: plainLinks{},
		Duration: 15500 * time.Millisecond, SkipAfter: 5 * time.Second, ClickURL: "https://shop.example/",
		Renditions: []Rendition{{URL: "cdn:a", Type: "application/x-mpegURL", Width: 640, Height: 360, Bitrate: 800}},
		Trackers:   []Tracker{{ad.Click, "their:click"}, {ad.Error, "their:error"}, {ad.Impression, "their:impression"}, {ad.Start, "their:start"}},
	}
}

// outline parses a document into its elements, attributes' values and text, in order.
func outline(t *testing.T, document []byte) string {
	var words []string
	for decoder := xml.NewDecoder(bytes.NewReader(document)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return strings.Join(words, " ")
		}
		require.NoError(t, err)
		switch token := token.(type) {
		case xml.StartElement:
			words = append(words, token.Name.Local)
			for _, attribute := range token.Attr {
				words = append(words, attribute.Value)
			}
		case xml.CharData:
			if string(token) != "\n" {
				words = append(words, string(token))
			}
		}
	}
}

func TestEachVersionHasItsOwnOrder(t *testing.T) {
	const (
		impressions = "Impression ours:impression Impression their:impression "
		tracking    = "TrackingEvents Tracking start ours:start Tracking start their:start Tracking firstQuartile ours:first_quartile " +
			"Tracking midpoint ours:midpoint Tracking thirdQuartile ours:third_quartile Tracking complete ours:complete Tracking skip ours:skip "
		media   = "MediaFiles MediaFile streaming application/x-mpegURL 640 360 800 cdn:a"
		linear  = "Creatives Creative 8 Linear "
		wrapped = linear + tracking + "VideoClicks ClickTracking ours:click ClickTracking their:click"
	)
	wrapper := sample()
	wrapper.WrapperURL, wrapper.InPod = "their:tag", false
	assert.Equal(t, "Ad 7 2 InLine AdSystem Sprocket Error ours:error Error their:error "+impressions+
		"AdServingId 00000000-0000-0000-0000-000000000000-2 AdTitle T Advertiser A "+linear+"00:00:05 "+tracking+"Duration 00:00:15.500 "+media+
		" VideoClicks ClickTracking their:click ClickThrough ours:redirect UniversalAdId unknown unknown", outline(t, V4.AppendAd(nil, sample())))
	assert.Equal(t, "Ad 7 2 InLine AdSystem Sprocket AdTitle T Advertiser A Error ours:error "+impressions+linear+"00:00:05 Duration 00:00:15.500 "+
		tracking+"VideoClicks ClickThrough ours:redirect ClickTracking their:click "+media, outline(t, V3.AppendAd(nil, sample())))
	assert.Equal(t, "Ad 7 Wrapper AdSystem Sprocket Error ours:error Error their:error "+impressions+wrapped+" VASTAdTagURI their:tag",
		outline(t, V4.AppendAd(nil, wrapper)))
	assert.Equal(t, "Ad 7 Wrapper AdSystem Sprocket VASTAdTagURI their:tag Error ours:error "+impressions+wrapped, outline(t, V3.AppendAd(nil, wrapper)))
	assert.Equal(t, "VAST 4.2 http://www.iab.com/VAST", outline(t, V4.End(V4.Begin(nil))))
	assert.Equal(t, "VAST 3.0", outline(t, V3.End(V3.Begin(nil))))
}

func TestAClickURLTooLongToCarryIsLinkedDirectly(t *testing.T) {
	a := sample()
	a.ClickURL += strings.Repeat("x", longestRedirected)
	assert.Contains(t, outline(t, V4.AppendAd(nil, a)), "ClickTracking ours:click ClickTracking their:click ClickThrough "+a.ClickURL)
}

func TestNamesStayText(t *testing.T) {
	a := sample()
	a.Title, a.Advertiser, a.Renditions[0].Type = "<b>&amp;]]>\"é😀\r\n", "\x00\x0b\xff\uffff", `video/mp4; codecs="avc1"`
	got := outline(t, V4.AppendAd(nil, a))
	assert.Contains(t, got, "AdTitle "+a.Title+" Advertiser "+strings.Repeat("\ufffd", 4))
	assert.Contains(t, got, "progressive "+a.Renditions[0].Type+" 640")
}

func TestURLsAreEncodedOnlyWhereTheyMustBe(t *testing.T) {
	for url, want := range map[string]string{
		"https://a.example/x?a=1&b=%2f#top":      "https://a.example/x?a=1&b=%2f#top",
		"http://[::1]:80/?u=http://[::1]":        "http://[::1]:80/?u=http://%5B::1%5D",
		"/?e=[ERRORCODE]&t=[timestamp]&g=${GDP}": "/?e=[ERRORCODE]&t=[timestamp]&g=${GDP}",
		"/?a[]=1&b[0]=2&c[d]=[":                  "/?a%5B%5D=1&b%5B0%5D=2&c%5Bd%5D=%5B",
		"/[A]]><x>":                              "/[A]%5D%3E%3Cx%3E",
		"/é 100%\r\n#a#b%4":                      "/%C3%A9%20100%25%0D%0A#a%23b%254",
	} {
		assert.Equal(t, want, string(AppendURL(nil, url)))
	}
}

func TestAVMAPHasATagForEachBreak(t *testing.T) {
	breaks := []Break{{Slot: ad.Preroll}, {ad.Midroll, time.Hour + 61005*time.Millisecond}, {Slot: ad.Postroll}}
	assert.Equal(t, "VMAP http://www.iab.net/videosuite/vmap 1.0"+
		" AdBreak linear start preroll-1 AdSource true true 1 AdTagURI vast3 /vast?a=%5D%5D%3E&slot=preroll"+
		" AdBreak linear 01:01:01.005 midroll-2 AdSource true true 2 AdTagURI vast3 /vast?a=%5D%5D%3E&slot=midroll"+
		" AdBreak linear end postroll-3 AdSource true true 3 AdTagURI vast3 /vast?a=%5D%5D%3E&slot=postroll",
		outline(t, AppendVMAP(nil, "/vast?a=]]>&slot=", breaks)))
}
