// Package agent tells from a User-Agent header what kind of screen sent it, and
// whether it declares itself a robot.
package agent

import (
	"hash/maphash"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/medama-io/go-useragent"
	"github.com/medama-io/go-useragent/agents"

	"example.com/sprocket/formats/ad"
)

// Agent is what a header says.
type Agent struct {
	Device ad.Device
	Robot  bool
}

// Reader reads headers and remembers recent ones. It is safe for concurrent use.
type Reader struct {
	parser *useragent.Parser
	seed   maphash.Seed
	// recent holds hashes whose lowest byte has given way to the answer.
	recent [1 << 16]atomic.Uint64
}

const (
	answerBits = 0xff
	robotBit   = 0x80
)

// NewReader returns a reader that remembers nothing yet.
func NewReader() *Reader { return &Reader{parser: useragent.NewParser(), seed: maphash.MakeSeed()} }

// Read allocates nothing for a header that it has seen lately.
func (r *Reader) Read(header []byte) Agent {
	hash := maphash.Bytes(r.seed, header)
	slot := &r.recent[hash%uint64(len(r.recent))]
	known := slot.Load()
	if known&^answerBits != hash&^answerBits {
		text := string(header)
		lower := strings.ToLower(text)
		if known = hash&^answerBits | uint64(r.device(text, lower)); isRobot(lower) {
			known |= robotBit
		}
		slot.Store(known)
	}
	return Agent{Device: ad.Device(known & answerBits &^ robotBit), Robot: known&robotBit != 0}
}

// isRobot does not ask the parser, whose robots include the HTTP libraries of
// apps and stitchers, and the browsers inside social apps.
func isRobot(lower string) bool {
	lower = strings.ReplaceAll(lower, "cubot", "") // a maker of phones
	return strings.HasSuffix(lower, "bot") ||
		containsAny(lower, "bot/", "bot-", "bot_", "bot;", "bot)", "bot ", "bot.", "bot,", "crawler", "spider/", "spider-", "spider;", "spider)", "spider+") ||
		strings.HasSuffix(lower, "spider") ||
		strings.Contains(lower, "compatible;") && containsAny(lower, "+http", "spider") ||
		containsAny(lower, "slurp", "scrapy", "ia_archiver", "facebookexternalhit", "meta-external", "bingpreview",
			"mediapartners-google", "feedfetcher", "googleother", "google-inspectiontool", "headlesschrome", "phantomjs", "chrome-lighthouse")
}

// device knows the apps and streaming boxes that the parser, made for browsers, does not.
func (r *Reader) device(text, lower string) ad.Device {
	switch {
	case containsAny(lower, "roku", "appletv", "apple tv", "tvos", "android tv", "androidtv", "googletv", "google tv", "smart-tv", "smarttv",
		"hbbtv", "web0s", "bravia", "crkey", "chromecast", "; aft", "mibox", "vizio", "playstation", "xbox"):
		return ad.TV
	case strings.Contains(lower, "ipad"):
		return ad.Tablet
	case strings.Contains(lower, "iphone"):
		return ad.Phone
	case !strings.HasPrefix(lower, "mozilla/") && !strings.HasPrefix(lower, "opera/"): // a library, on any screen
		return ad.UnknownDevice
	}
	parsed := r.parser.Parse(text)
	switch device := parsed.Device(); {
	case device == agents.DeviceTV:
		return ad.TV
	case device == agents.DeviceTablet:
		return ad.Tablet
	case strings.Contains(lower, "android") && !strings.Contains(lower, "mobi"): // Android's own rule for tablets
		return ad.Tablet
	case device == agents.DeviceMobile, strings.Contains(lower, "mobi"):
		return ad.Phone
	case device == agents.DeviceDesktop:
		return ad.Desktop
	}
	return ad.UnknownDevice
}

func containsAny(text string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}
