package snapshot

import "time"

// Property is a site or a video.
type Property struct {
	ID, Network   int64
	Series, Genre string
	Cues          []time.Duration // where midrolls play, in order
}

// propertyHead starts a property's value in a dictionary. Its cue points, series and genre follow.
type propertyHead struct {
	id, network      int64
	cues, seriesSize uint32
}

func (p Property) appendValue(to []byte) []byte {
	head := [...]propertyHead{{p.ID, p.Network, uint32(len(p.Cues)), uint32(len(p.Series))}}
	to = append(append(to, bytesOf(head[:])...), bytesOf(p.Cues)...)
	return append(append(to, p.Series...), p.Genre...)
}

func (d *dictionary) property(key []byte, hidden idSet) (Property, bool) {
	value, found := d.find(key)
	if !found {
		return Property{}, false
	}
	head, rest := &rowsOf[propertyHead](value)[0], value[sizeOf[propertyHead]():]
	if hidden.has(head.id) {
		return Property{}, false
	}
	cues := rowsOf[time.Duration](rest)[:head.cues]
	names := stringOf(rest[len(bytesOf(cues)):])
	return Property{head.id, head.network, names[:head.seriesSize], names[head.seriesSize:], cues}, true
}

// Site finds the live site with a key.
func (s *Snapshot) Site(key []byte) (site Property, found bool) {
	for i := 0; i < len(s.layers) && !found; i++ {
		site, found = s.layers[i].sites.property(key, s.layers[i].hidden.sites)
	}
	return site, found
}

// Video finds the live video with a key.
func (s *Snapshot) Video(key []byte) (video Property, found bool) {
	for i := 0; i < len(s.layers) && !found; i++ {
		video, found = s.layers[i].videos.property(key, s.layers[i].hidden.videos)
	}
	return video, found
}
