package config

import (
	"encoding/json"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
)

// Schema returns the JSON Schema of a config, for editors. It knows every key
// and the form of its value, but not the rules between keys: whatever [Parse]
// accepts in its usual spelling is valid, and not the other way round.
func Schema() []byte {
	schema := nullable(fileForm().schema)
	schema.Schema = "https://json-schema.org/draft/2020-12/schema"
	schema.Title = "heed configuration"
	schema.Defs = map[string]*jsonschema.Schema{fieldSchema: nullable(fieldForm().schema)}
	text, err := json.MarshalIndent(schema, "", "  ")
	if err != nil {
		panic(err) // the declarations are fixed, and a test reads the result
	}
	return append(text, '\n')
}

// nullable returns a copy of s that also takes null.
func nullable(s jsonschema.Schema) *jsonschema.Schema {
	if len(s.Types) > 0 {
		s.Types = append(slices.Clone(s.Types), "null")
	}
	if len(s.Enum) > 0 {
		s.Enum = append(slices.Clone(s.Enum), nil)
	}
	return &s
}

// anyText describes text, which YAML may take for a number or a boolean.
func anyText() jsonschema.Schema {
	return jsonschema.Schema{Types: []string{"string", "number", "boolean"}}
}

// textLike describes text that fits a regular expression.
func textLike(syntax string) jsonschema.Schema {
	return jsonschema.Schema{Types: []string{"string"}, Pattern: `^(?:` + syntax + `)$`}
}
