package vast

import (
	"time"

	"example.com/sprocket/formats/ad"
)

// Break is a place for ads in a video.
type Break struct {
	Slot ad.Slot
	At   time.Duration // of a midroll
}

// AppendVMAP appends a schedule of breaks. Each points at tag, a URL that ends
// where the name of its slot goes.
func AppendVMAP(dst []byte, tag string, breaks []Break) []byte {
	dst = append(dst, declaration+`<vmap:VMAP xmlns:vmap="http://www.iab.net/videosuite/vmap" version="1.0">`...)
	for i, b := range breaks {
		switch dst = append(dst, `<vmap:AdBreak breakType="linear" timeOffset="`...); b.Slot {
		case ad.Preroll:
			dst = append(dst, "start"...)
		case ad.Midroll:
			dst = appendClock(dst, b.At)
		case ad.Postroll:
			dst = append(dst, "end"...)
		}
		dst = appendNumber(append(append(dst, `" breakId="`...), b.Slot.String()...), "-", int64(i+1))
		dst = appendNumber(dst, `"><vmap:AdSource allowMultipleAds="true" followRedirects="true" id="`, int64(i+1))
		// The schema knows no later template. Players go by the response's own version.
		dst = AppendURL(append(dst, `"><vmap:AdTagURI templateType="vast3"><![CDATA[`...), tag)
		dst = append(append(dst, b.Slot.String()...), "]]></vmap:AdTagURI></vmap:AdSource></vmap:AdBreak>"...)
	}
	return append(dst, "</vmap:VMAP>\n"...)
}
