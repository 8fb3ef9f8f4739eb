package privacy

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/sprocket/formats/ad"
)

// consent returns a TCF string of version 2 with some bits set: those of consent
// to purposes start at 152, and those of legitimate interest at 176.
func consent(bits ...int) string {
	core := [33]byte{2 << 2}
	for _, at := range bits {
		core[at/8] |= 0x80 >> (at % 8)
	}
	return base64.RawURLEncoding.EncodeToString(core[:])
}

func allowed(countryCode, query string) bool {
	var signals Signals
	for parameter := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(parameter, "=")
		signals.Parameter([]byte(name), []byte(value))
	}
	country, _ := ad.ParseCountry(countryCode)
	return signals.Allow(country)
}

func TestSignals(t *testing.T) {
	given := consent(152, 153)
	for _, query := range []string{
		"", "lmt=0&coppa=false&dnt=", "us_privacy=1YNY", "us_privacy=1---", "gdpr=0", "gdpr=0&gdpr_consent=[GDPRCONSENT]",
		"gdpr=1&gdpr_consent=" + given, "gdpr=1&gdpr_consent=" + consent(152, 177) + ".YAAAAAAAAAAA",
		"gpp=DBAA&gpp_sid=-1", "gpp=DBABTA~1YNN&gpp_sid=6", "gpp_sid=2&gpp=DBABMA~" + given,
	} {
		assert.True(t, allowed("US", query), query)
	}
	for _, query := range []string{
		"lmt=1", "LMT=true", "limit_ad_tracking=1", "limit-ad-tracking=1", "is_lat=1", "lmt=[LIMITADTRACKING]", "lmt=-1", "lmt=1&lmt=0",
		"coppa=1", "dnt=1", "us_privacy=1YYN", "us_privacy=1yyn", "us_privacy=${US_PRIVACY}", "us_privacy=2YNN",
		"gdpr=1", "gdpr=1&gdpr=0", "gdpr=${GDPR}", "gdpr=1&gdpr_consent=1", "gdpr_consent=" + consent(),
		"gdpr=1&gdpr_consent=" + consent(152), "gdpr=1&gdpr_consent=" + consent(153, 176), "gdpr=1&gdpr_consent=B" + given[1:],
		"gdpr=1&gdpr_consent=" + given[:30], "gdpr=1&gdpr_consent=C" + strings.Repeat("!", 50),
		"gdpr_consent=" + consent() + "&gdpr_consent=" + given, "lmt=1&gdpr=1&gdpr_consent=" + given,
		"gpp=DBABTA~1YYN&gpp_sid=6", "gpp=DBABTA~1YNN", "gpp=DBABLA~BVQqAAAAAgA&gpp_sid=7", "gpp_sid=2", "gpp_sid=2&gpp=DBABMA~" + consent(),
	} {
		assert.False(t, allowed("US", query), query)
	}
}

func TestGDPRAppliesInEuropeUnlessWaived(t *testing.T) {
	assert.False(t, allowed("SE", ""))
	assert.False(t, allowed("EU", ""))
	assert.False(t, allowed("GB", "us_privacy=1---"))
	assert.True(t, allowed("SE", "gdpr=0"))
	assert.True(t, allowed("SE", "gdpr_consent="+consent(152, 153)))
	assert.True(t, allowed("ZZ", ""))
}

func TestPlaceholdersAreNoIDs(t *testing.T) {
	const zeros, id = "00000000-0000-0000-0000-000000000000", "9049941B-41aa-db55-3cab-be9d03f7b11c"
	for _, value := range []string{"", "-1", "0", zeros, "{" + zeros + "}", "[IFA]", "%5BIFA%5D", "{{IFA}}", "${IFA}", "%%IFA%%", "__IFA__", "<IFA>", "undefined", "NULL"} {
		assert.False(t, IsID([]byte(value)), value)
	}
	for _, value := range []string{"1", "-10", "001", id, "{" + id + "}", "nullable", "__x7Q"} {
		assert.True(t, IsID([]byte(value)), value)
	}
}
