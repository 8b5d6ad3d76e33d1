package input

import (
	"bytes"
	"encoding/json"
)

// An object builds a JSON object whose fields keep their order.
type object []byte

// add takes the key and the value as JSON.
func (o *object) add(key, value string) {
	lead := byte(',')
	if len(*o) == 0 {
		lead = '{'
	}
	*o = append(append(append(append(*o, lead), key...), ':'), value...)
}

// close returns the object, or nil if it has no field.
func (o *object) close() json.RawMessage {
	if len(*o) == 0 {
		return nil
	}
	return json.RawMessage(append(*o, '}'))
}

func quoteJSON(text string) string {
	quoted, _ := json.Marshal(text) // a string always can be
	return string(quoted)
}

// compact drops the space from valid JSON.
func compact(valid string) string {
	var out bytes.Buffer
	_ = json.Compact(&out, []byte(valid))
	return out.String()
}
