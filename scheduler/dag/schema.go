package dag

import _ "embed"

// Schema is the JSON Schema of a DAG file, for editors.
//
//go:embed schema.json
var Schema string
