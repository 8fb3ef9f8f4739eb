package token

import (
	"bytes"
	"slices"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
)

const (
	noon    adlog.Millis = 1_780_315_200_000
	landing              = "https://shop.example/?a=1"
)

var firstKey = Key{ID: 1, Secret: [32]byte{1, 2, 3}}

func served() adlog.Record {
	return adlog.Record{
		Transaction: adlog.AppendUUID(nil, uuid.UUID{7}), Event: ad.Served, Time: noon, Position: 2,
		Context: adlog.Context{RequestTime: noon, Site: 3, Video: 4, Owner: 5, Distributor: 6, Viewer: 1 << 63, Revision: 9},
		Ad:      adlog.Ad{LineItem: 10, Creative: 11, Seller: 12, Terms: ad.Terms{Price: 25_000_000, OwnerShare: 500_000}},
	}
}

func ringOf(keys ...Key) *Keyring { return must(NewKeyring(keys)) }

func sealerOf(ring *Keyring, record adlog.Record) *Sealer {
	var s Sealer
	s.Seal(ring, &record)
	return &s
}

func TestATokenIsGoodForItsOwnEventAlone(t *testing.T) {
	sealer := sealerOf(ringOf(firstKey), served())
	for event := ad.Impression; event <= ad.Error; event++ {
		text := sealer.Append(nil, event)
		for claimed := ad.Request; claimed <= ad.Error; claimed++ {
			var got adlog.Record
			require.Equal(t, claimed == event, new(Opener).Open(ringOf(firstKey), text, claimed, &got))
			if want := served(); claimed == event {
				want.Event = event
				assert.Equal(t, want, got)
			}
		}
	}
}

func TestNoAlteredTokenOpens(t *testing.T) {
	ring := ringOf(firstKey)
	sealer := sealerOf(ring, served())
	var opener Opener
	opens := func(text []byte) bool {
		_, asClick := opener.OpenClick(ring, text, new(adlog.Record))
		return asClick || opener.Open(ring, text, ad.Click, new(adlog.Record))
	}
	for _, text := range [][]byte{sealer.Append(nil, ad.Click), sealer.AppendClick(nil, landing)} {
		require.True(t, opens(text))
		for at := range text {
			require.False(t, opens(text[:at]), "cut at %d", at)
			require.False(t, opens(slices.Insert(slices.Clone(text), at, '\n')), "a line break at %d", at)
			for c := range 256 {
				altered := slices.Clone(text)
				altered[at] = byte(c)
				require.Equal(t, byte(c) == text[at], opens(altered), "%q at %d", c, at)
			}
		}
	}
}

func TestAClickLeadsOnlyWhereItWasSealedTo(t *testing.T) {
	ring := ringOf(firstKey)
	sealer := sealerOf(ring, served())
	destination, ok := new(Opener).OpenClick(ring, sealer.AppendClick(nil, landing), new(adlog.Record))
	require.True(t, ok)
	assert.Equal(t, landing, string(destination))

	bare, _, _ := bytes.Cut(sealer.AppendClick(nil, landing), []byte("."))
	for _, text := range [][]byte{bare, sealer.Append(nil, ad.Click)} {
		_, ok := new(Opener).OpenClick(ring, encoding.AppendEncode(append(text, '.'), []byte("https://other.example/")), new(adlog.Record))
		assert.False(t, ok)
	}
}

func TestATokenShowsNoPrice(t *testing.T) {
	ring, cheap, dear := ringOf(firstKey), served(), served()
	cheap.Ad.Terms, dear.Ad.Terms = ad.Terms{}, ad.Terms{Price: ad.MaxPrice, Model: ad.CPCV, OwnerShare: ad.WholeShare}
	assert.Len(t, sealerOf(ring, cheap).text, len(sealerOf(ring, dear).text))
	once, again := sealerOf(ring, cheap).sealed[rowAt:], sealerOf(ring, cheap).sealed[rowAt:]
	assert.False(t, bytes.Contains(once, make([]byte, 8)))
	assert.NotEqual(t, once, again)
}

func TestANewKeyVerifiesBeforeItSigns(t *testing.T) {
	next := NewKey(2, noon+1)
	before, after := served(), served()
	after.Context.RequestTime++
	opens := func(ring *Keyring, record adlog.Record) bool {
		text := sealerOf(ringOf(next, firstKey), record).Append(nil, ad.Start)
		return new(Opener).Open(ring, text, ad.Start, new(adlog.Record))
	}
	assert.True(t, opens(ringOf(firstKey), before))
	assert.False(t, opens(ringOf(firstKey), after))
	assert.True(t, opens(ringOf(firstKey, next), before))
	assert.True(t, opens(ringOf(firstKey, next), after))
	assert.False(t, opens(ringOf(NewKey(1, 0)), before), "another installation's key")
	assert.Equal(t, 1, Keys{{SignsFrom: 9}, {SignsFrom: 5}, {SignsFrom: 7}}.Signing(1), "a clock that is behind")
}

func FuzzOpen(f *testing.F) {
	ring := ringOf(firstKey)
	sealer := sealerOf(ring, served())
	f.Add(sealer.Append(nil, ad.Click))
	f.Add(sealer.AppendClick(nil, landing))
	f.Add([]byte("."))
	f.Fuzz(func(t *testing.T, text []byte) {
		var got adlog.Record
		destination, ok := new(Opener).OpenClick(ring, text, &got)
		if ok {
			assert.Equal(t, landing, string(destination))
		}
		if ok || new(Opener).Open(ring, text, ad.Click, &got) {
			got.Event = ad.Served
			assert.Equal(t, served(), got)
		}
	})
}
