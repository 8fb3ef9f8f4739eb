package dags

import (
	"encoding/hex"
	"encoding/json"
	"fmt"

	"github.com/zeebo/xxh3"

	"example.com/sprocket/scheduler"
)

// encode is for this package's own inputs and manifests, all of which can be encoded.
func encode(value any) json.RawMessage {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}

// fingerprint identifies some values by their content.
func fingerprint(values ...any) string {
	sum := xxh3.Hash128(encode(values)).Bytes()
	return hex.EncodeToString(sum[:])
}

func inputOf[T any](attempt scheduler.Attempt) (input T, err error) {
	err = json.Unmarshal(attempt.Part.Input, &input)
	return input, err
}

// manifestsOf decodes what some parts left behind.
func manifestsOf[T any](parts []scheduler.PartResult) ([]T, error) {
	manifests := make([]T, len(parts))
	for i, part := range parts {
		if err := json.Unmarshal(part.Manifest, &manifests[i]); err != nil {
			return nil, fmt.Errorf("read the result of %s: %w", part.Name, err)
		}
	}
	return manifests, nil
}

func partsOf(results []scheduler.Result) (parts []scheduler.PartResult) {
	for _, result := range results {
		parts = append(parts, result.Parts...)
	}
	return parts
}

// partFor returns a part that is redone whenever its input differs, as it does
// when any file that it names has been made again.
func partFor(name string, input any) scheduler.Part {
	encoded := encode(input)
	return scheduler.Part{Name: name, Input: encoded, Fingerprint: fingerprint(encoded)}
}
