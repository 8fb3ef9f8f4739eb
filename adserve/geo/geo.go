// Package geo finds where an address is, in a MaxMind country or city file.
package geo

import (
	"errors"
	"fmt"
	"net/netip"
	"sync/atomic"

	"github.com/oschwald/maxminddb-golang/v2"

	"example.com/sprocket/formats/ad"
)

// Place is a country and perhaps a region of it. The zero value is unknown.
type Place struct {
	Country ad.Country
	// Region is the part of an ISO 3166-2 code after the hyphen.
	Region []byte
}

// Database is a mapped file. It is safe for concurrent use.
type Database struct {
	reader *maxminddb.Reader
	// recent spares decoding: many addresses share each of the file's records.
	recent [1 << 16]atomic.Pointer[record]
}

type record struct {
	offset uintptr
	place  Place
}

// Open maps a file.
func Open(path string) (*Database, error) {
	reader, err := maxminddb.Open(path)
	if err != nil {
		return nil, fmt.Errorf("open the geo database %s: %w", path, err)
	}
	return &Database{reader: reader}, nil
}

// Close unmaps the file.
func (d *Database) Close() error { return d.reader.Close() }

// Find returns an address's place, which the caller must not change. It gives no
// errors, since they would name the address.
func (d *Database) Find(address netip.Addr) Place {
	if !address.IsValid() {
		return Place{}
	}
	result := d.reader.Lookup(address)
	if !result.Found() {
		return Place{}
	}
	slot := &d.recent[result.Offset()%uintptr(len(d.recent))]
	known := slot.Load()
	if known == nil || known.offset != result.Offset() {
		known = &record{offset: result.Offset(), place: decode(result)}
		slot.Store(known)
	}
	return known.place
}

func decode(result maxminddb.Result) Place {
	var country, region string
	if errors.Join(result.DecodePath(&country, "country", "iso_code"), result.DecodePath(&region, "subdivisions", 0, "iso_code")) != nil {
		return Place{}
	}
	code, _ := ad.ParseCountry(country)
	return Place{Country: code, Region: []byte(region)}
}
