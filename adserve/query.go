package adserve

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/valyala/fasthttp"

	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/adserve/privacy"
	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/vast"
)

// query is what the parameters of /vast say. It points into them.
type query struct {
	decision.Request
	hasCountry, hasDevice bool
	version               vast.Version
	viewer                []byte
	privacy               privacy.Signals
}

// ParseQuery reads a query string as /vast does. What a server would add from
// the request's address, its headers, the clock and chance is left zero.
func ParseQuery(text string) (decision.Request, error) {
	var q query
	err := q.parseText(text)
	return q.Request, err
}

func (q *query) parseText(text string) error {
	var args fasthttp.Args
	args.Parse(text)
	return q.parse(&args)
}

// parse takes an empty parameter as none, and of a repeated one the last.
func (q *query) parse(args *fasthttp.Args) error {
	*q = query{Request: decision.Request{MaxAds: 1, KeyValues: q.KeyValues[:0]}}
	for name, value := range args.All() {
		if len(value) == 0 {
			continue
		}
		if err := q.set(name, value); err != nil {
			return fmt.Errorf("%s: %.100q %w", name, value, err)
		}
	}
	if len(q.Site) == 0 {
		return errors.New("site: the parameter is missing")
	}
	return q.splitRegion()
}

// splitRegion takes a region such as US-WA as a country too.
func (q *query) splitRegion() error {
	code, _ := ad.CutRegion(view(q.Region))
	if code == "" {
		return nil
	}
	country, _ := parseCountry(code)
	if q.Country != 0 && q.Country != country {
		return fmt.Errorf("region: %q is not in the country %s", q.Region, q.Country)
	}
	q.Country, q.hasCountry, q.Region = country, true, q.Region[len("US-"):]
	return nil
}

func parseCountry(code string) (ad.Country, bool) {
	if strings.EqualFold(code, "UK") { // else it would escape both GB's targeting and its privacy law
		code = "GB"
	}
	return ad.ParseCountry(code)
}

func (q *query) set(name, value []byte) (err error) {
	switch string(name) {
	case "site":
		q.Site = bytes.TrimSpace(value) // as the catalog and the log have it
	case "video":
		q.Video = bytes.TrimSpace(value)
	case "viewer":
		q.viewer = bytes.TrimSpace(value)
	case "region":
		q.Region = bytes.TrimSpace(value)
	case "slot":
		q.Slot, err = keyword[ad.Slot](value, ad.SlotNames[:])
	case "device":
		q.Device, err = keyword[ad.Device](value, ad.DeviceNames[:])
		q.hasDevice = true
	case "country":
		if q.Country, q.hasCountry = parseCountry(view(value)); !q.hasCountry {
			return errors.New("is not a two-letter country code, such as US")
		}
	case "max_ads":
		if q.MaxAds, err = strconv.Atoi(view(value)); err != nil || q.MaxAds < 1 || q.MaxAds > adlog.MaxAds {
			return fmt.Errorf("is not a whole number from 1 to %d", adlog.MaxAds)
		}
	case "max_duration":
		q.MaxDuration, err = seconds(value)
	case "version":
		q.version, err = vastVersion(value)
	default:
		key, isKeyValue := bytes.CutPrefix(name, []byte("kv."))
		if !isKeyValue {
			q.privacy.Parameter(name, value)
		} else if q.KeyValues = append(q.KeyValues, decision.KeyValue{Name: key, Value: value}); len(q.KeyValues) > adlog.MaxKeyValues {
			return fmt.Errorf("is past the limit of %d key-values", adlog.MaxKeyValues)
		}
	}
	return err
}

func keyword[T ~uint8](value []byte, names []string) (T, error) {
	for i, name := range names {
		if strings.EqualFold(view(value), name) {
			return T(i), nil
		}
	}
	return 0, fmt.Errorf("is not one of %s", strings.Join(names, ", "))
}

func seconds(value []byte) (time.Duration, error) {
	n, err := strconv.ParseFloat(view(value), 64)
	if err == nil && n >= time.Millisecond.Seconds() && n <= adlog.LongestBreak.Seconds() {
		return time.Duration(n * float64(time.Second)).Round(time.Microsecond), nil
	}
	return 0, fmt.Errorf("is not a number of seconds above 0 and at most %.0f", adlog.LongestBreak.Seconds())
}

func vastVersion(value []byte) (vast.Version, error) {
	switch string(value) {
	case "3", "3.0":
		return vast.V3, nil
	case "4", "4.2":
		return vast.V4, nil
	}
	return 0, errors.New("is not 3 or 4")
}

// view lends a request's bytes to a function that takes a string and keeps none of it.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
