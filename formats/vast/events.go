package vast

import "example.com/sprocket/formats/ad"

// urlElement is the markup around a URL.
type urlElement struct{ start, end string }

func element(name, attributes string) urlElement {
	return urlElement{"<" + name + attributes + "><![CDATA[", "]]></" + name + ">"}
}

func (e urlElement) appendURL(dst []byte, url string) []byte {
	return append(AppendURL(append(dst, e.start...), url), e.end...)
}

var (
	tagURI       = element("VASTAdTagURI", "")
	clickThrough = element("ClickThrough", "")

	eventElements = [...]urlElement{
		ad.Impression:    element("Impression", ""),
		ad.Start:         element("Tracking", ` event="start"`),
		ad.FirstQuartile: element("Tracking", ` event="firstQuartile"`),
		ad.Midpoint:      element("Tracking", ` event="midpoint"`),
		ad.ThirdQuartile: element("Tracking", ` event="thirdQuartile"`),
		ad.Complete:      element("Tracking", ` event="complete"`),
		ad.Click:         element("ClickTracking", ""),
		ad.Skip:          element("Tracking", ` event="skip"`),
		ad.Error:         element("Error", ""),
	}
)

func appendBeacon(dst []byte, a *Ad, event ad.Event) []byte {
	e := &eventElements[event]
	return append(a.Links.AppendBeacon(append(dst, e.start...), event), e.end...)
}

func appendTrackers(dst []byte, a *Ad, event ad.Event) []byte {
	for _, tracker := range a.Trackers {
		if tracker.Event == event {
			dst = eventElements[event].appendURL(dst, tracker.URL)
		}
	}
	return dst
}

func (v Version) appendErrorsAndImpressions(dst []byte, a *Ad) []byte {
	if dst = appendBeacon(dst, a, ad.Error); v == V4 {
		dst = appendTrackers(dst, a, ad.Error)
	}
	return appendTrackers(appendBeacon(dst, a, ad.Impression), a, ad.Impression)
}

func appendTracking(dst []byte, a *Ad) []byte {
	dst = append(dst, "<TrackingEvents>"...)
	for _, event := range [...]ad.Event{ad.Start, ad.FirstQuartile, ad.Midpoint, ad.ThirdQuartile, ad.Complete, ad.Skip} {
		dst = appendTrackers(appendBeacon(dst, a, event), a, event)
	}
	return append(dst, "</TrackingEvents>"...)
}

// appendClicks has a click reported once: by the redirect if there is one, else
// by a beacon. Where a wrapper's click leads is the third party's affair.
func (v Version) appendClicks(dst []byte, a *Ad) []byte {
	leads := a.ClickURL != "" && a.WrapperURL == ""
	redirected := leads && len(a.ClickURL) <= longestRedirected
	if dst = append(dst, "<VideoClicks>"...); leads && v == V3 {
		dst = appendClickThrough(dst, a, redirected)
	}
	if !redirected {
		dst = appendBeacon(dst, a, ad.Click)
	}
	if dst = appendTrackers(dst, a, ad.Click); leads && v == V4 {
		dst = appendClickThrough(dst, a, redirected)
	}
	return append(dst, "</VideoClicks>"...)
}

func appendClickThrough(dst []byte, a *Ad, redirected bool) []byte {
	if !redirected {
		return clickThrough.appendURL(dst, a.ClickURL)
	}
	return append(a.Links.AppendRedirect(append(dst, clickThrough.start...), a.ClickURL), clickThrough.end...)
}
