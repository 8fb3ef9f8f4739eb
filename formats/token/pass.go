package token

import (
	"github.com/google/uuid"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
)

// Pass lets its bearer ask a server for the probe's ad. It fixes the transaction
// and its time, so whoever overhears one can only make duplicates of that.
type Pass struct {
	Transaction uuid.UUID
	Time        adlog.Millis
}

// Seal returns the pass as a token for the event [ad.Request], for which no response holds one.
func (p Pass) Seal(ring *Keyring) string {
	var s Sealer
	s.Seal(ring, &adlog.Record{
		Transaction: adlog.AppendUUID(nil, p.Transaction), Context: adlog.Context{RequestTime: p.Time, Site: ad.Probe}, Time: p.Time,
	})
	return string(s.Append(nil, ad.Request))
}

// OpenPass reports whether text is a pass, and returns it.
func (o *Opener) OpenPass(ring *Keyring, text []byte) (p Pass, ok bool) {
	var record adlog.Record
	if !o.Open(ring, text, ad.Request, &record) || !record.IsProbe() {
		return Pass{}, false
	}
	p.Time = record.Context.RequestTime
	p.Transaction, ok = record.Transaction.UUID()
	return p, ok
}
