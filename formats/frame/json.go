package frame

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// DecodeJSON reads an object that has a "version". If that is past the known one,
// it fails with [ErrNewer], whatever else the object holds, and leaves v as it is.
func DecodeJSON(text []byte, known int, v any) error {
	// As this release writes most of them, which spares a second pass.
	if bytes.HasPrefix(text, fmt.Appendf(nil, `{"version":%d,`, known)) {
		return json.Unmarshal(text, v)
	}
	var versioned struct {
		Version int `json:"version"`
	}
	if err := json.Unmarshal(text, &versioned); err != nil {
		return err
	}
	if versioned.Version > known {
		return ErrNewer
	}
	return json.Unmarshal(text, v)
}
