package ad_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/sprocket/formats/ad"
)

func TestRevenue(t *testing.T) {
	impression, click := ad.EventSet(0).With(ad.Impression), ad.EventSet(0).With(ad.Click)
	for name, c := range map[string]struct {
		terms   ad.Terms
		counted ad.EventSet
		want    ad.Revenue
	}{
		"half a micro rounds up": {ad.Terms{Price: 1500}, impression, ad.Revenue{Gross: 2, Seller: 2}},
		"less rounds down":       {ad.Terms{Price: 1499}, impression, ad.Revenue{Gross: 1, Seller: 1}},
		"another event":          {ad.Terms{Price: 1500, Model: ad.CPCV}, impression | click, ad.Revenue{}},
		"the seller gets the rest": {
			ad.Terms{Price: 101, Model: ad.CPC, OwnerShare: 500_000, DistributorShare: 500_000}, click,
			ad.Revenue{Gross: 101, Owner: 50, Distributor: 50, Seller: 1},
		},
		"past 64 bits": {
			ad.Terms{Price: ad.MaxPrice - 1, Model: ad.CPC, OwnerShare: 999_999}, click,
			ad.Revenue{Gross: ad.MaxPrice - 1, Owner: 999_998_999_999_999, Seller: 1_000_000_000},
		},
	} {
		assert.Equal(t, c.want, c.terms.Revenue(c.counted), name)
	}
}

func TestAmountsAreSpelledExactly(t *testing.T) {
	for amount, want := range map[ad.Micros]string{0: "0", 1: "0.000001", -1_500_000: "-1.5", 100_000_000: "100"} {
		assert.Equal(t, want, amount.String())
	}
	assert.Equal(t, "33.33", ad.Share(333_300).String())
}

func TestCountries(t *testing.T) {
	assert.Equal(t, "ZZ", ad.Country(0).String())
	for country := range ad.Country(ad.Countries) {
		parsed, ok := ad.ParseCountry(country.String())
		assert.True(t, ok)
		assert.Equal(t, country, parsed)
	}
	lower, _ := ad.ParseCountry("na")
	assert.Equal(t, "NA", lower.String())
	for _, code := range []string{"", "U", "USA", "U1", "U[", "@A", "é"} {
		_, ok := ad.ParseCountry(code)
		assert.False(t, ok, code)
	}
}
