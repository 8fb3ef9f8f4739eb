package config

import (
	"fmt"
	"slices"

	"github.com/goccy/go-yaml"
)

// shared are the sections by which a home has its data, or its work, in common with others.
var shared = []string{"catalog", "state", "store", "node", "temporal", "datacenter", "cache"}

// Standalone returns the text of a sprocket.yaml without the sections that tie a home
// to servers, and their names. If it has none, the text is as it was.
func Standalone(text []byte) (_ []byte, dropped []string, _ error) {
	plain, err := asUTF8(text)
	if err != nil {
		return nil, nil, err
	}
	// Into a map, so that anchors and merges are resolved before their sections go.
	var sections map[string]any
	if err := yaml.Unmarshal(plain, &sections); err != nil {
		return nil, nil, fmt.Errorf("sprocket.yaml: %s", describe(err))
	}
	dropped = slices.DeleteFunc(slices.Clone(shared), func(name string) bool { return sections[name] == nil })
	if len(dropped) == 0 {
		return text, nil, nil
	}
	for _, name := range dropped {
		delete(sections, name)
	}
	text, err = yaml.Marshal(sections)
	return text, dropped, err
}
