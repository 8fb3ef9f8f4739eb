package frame

import "encoding/json"

// DecodeJSON reads an object that has a "version". If that is past the known one,
// it fails with [ErrNewer], whatever else the object holds, and leaves v as it is.
func DecodeJSON(text []byte, known int, v any) error {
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
