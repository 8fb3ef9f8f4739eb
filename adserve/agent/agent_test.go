package agent

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/sprocket/formats/ad"
)

const webKit = " AppleWebKit/537.36 (KHTML, like Gecko) "

func TestPeopleAreNoRobots(t *testing.T) {
	reader := NewReader()
	for want, headers := range map[ad.Device][]string{
		ad.Desktop: {
			"Mozilla/5.0 (X11; Linux x86_64)" + webKit + "Chrome/131.0.0.0 Safari/537.36",
			"Mozilla/5.0 (Windows NT 10.0; Win64; x64)" + webKit + "Chrome/131.0.0.0 Safari/537.36 Edg/131.0.0.0",
			"Mozilla/5.0 (Windows NT 10.0; Win64; x64; rv:133.0) Gecko/20100101 Firefox/133.0",
			"Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/17.4 Safari/605.1.15",
			"Mozilla/5.0 (X11; CrOS x86_64 14541.0.0)" + webKit + "Chrome/131.0.0.0 Safari/537.36",
		},
		ad.Phone: {
			"Mozilla/5.0 (iPhone; CPU iPhone OS 17_4 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Mobile/15E148 Instagram 320.0",
			"Mozilla/5.0 (Linux; Android 14; Pixel 8)" + webKit + "Chrome/131.0.0.0 Mobile Safari/537.36",
			"Mozilla/5.0 (Linux; Android 11; CUBOT X30)" + webKit + "Chrome/131.0.0.0 Mobile Safari/537.36",
			"Mozilla/5.0 (Android 14; Mobile; rv:133.0) Gecko/133.0 Firefox/133.0",
		},
		ad.Tablet: {
			"AppleCoreMedia/1.0.0.21E236 (iPad; U; CPU OS 17_4 like Mac OS X; en_us)",
			"Mozilla/5.0 (Linux; Android 13; SM-X700)" + webKit + "Chrome/131.0.0.0 Safari/537.36",
		},
		ad.TV: {
			"Roku/DVP-12.5 (12.5.0.4178)", "Dalvik/2.1.0 (Linux; U; Android 9; AFTMM Build/PS7233)",
			"AppleCoreMedia/1.0.0.21L227 (Apple TV; U; CPU OS 17_4 like Mac OS X; en_us)",
			"Mozilla/5.0 (SMART-TV; Linux; Tizen 6.0)" + webKit + "76.0.3809.146/6.0 TV Safari/537.36",
		},
		ad.UnknownDevice: {
			"", "okhttp/4.12.0", "Dalvik/2.1.0 (Linux; U; Android 14; Pixel 8 Build/UQ1A)", "Player/3 CFNetwork/1494.0.7 Darwin/23.4.0",
			"curl/8.5.0", "Go-http-client/1.1", "Java/17.0.2", "Apache-HttpClient/4.5.14 (Java/17)", "node", "python-requests/2.32", "Lavf/60.3.100",
			"Lighthouse/3 CFNetwork/1494.0.7 Darwin/23.4.0",
		},
	} {
		for _, header := range headers {
			assert.Equal(t, Agent{Device: want}, reader.Read([]byte(header)), header)
			assert.Equal(t, Agent{Device: want}, reader.Read([]byte(header)), "remembered: %s", header)
		}
	}
}

func TestCrawlersAre(t *testing.T) {
	reader := NewReader()
	for _, header := range []string{
		"Googlebot", "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)", "AdsBot-Google", "Mediapartners-Google",
		"Mozilla/5.0 (compatible; Baiduspider/2.0)", "Mozilla/5.0 (compatible; Yahoo! Slurp)", "facebookexternalhit/1.1", "Bytespider",
		"Chrome-Lighthouse", "Sogou web spider/4.0", "Mozilla/5.0 (compatible; YandexImages/3.0; +http://yandex.com/bots)",
		"Mozilla/5.0 (X11; Linux x86_64)" + webKit + "HeadlessChrome/131.0.0.0 Safari/537.36",
	} {
		assert.True(t, reader.Read([]byte(header)).Robot, header)
	}
}
