package content

import (
	"bytes"
	"encoding/json"

	"github.com/heed/heed/internal/config"
)

// extract returns an object for each record or, with no rule for records, one
// for the page if it has any of the fields. A field with no value is left out.
func extract(fields []config.Field, d *document, records recordSet) []json.RawMessage {
	if len(fields) == 0 {
		return nil
	}
	if records.rule == nil {
		if data := object(fields, d, record{}); string(data) != "{}" {
			return []json.RawMessage{data}
		}
		return nil
	}
	var all []json.RawMessage
	for _, r := range records.all {
		all = append(all, object(fields, d, r))
	}
	return all
}

func object(fields []config.Field, d *document, in record) json.RawMessage {
	data := []byte{'{'}
	for _, field := range fields {
		v := d.find(field.Locator, in)
		if !v.found {
			continue
		}
		if len(data) > 1 {
			data = append(data, ',')
		}
		data = append(appendString(data, field.Name), ':')
		data = appendValue(data, v)
	}
	return append(data, '}')
}

// appendValue appends v as JSON on one line. A JSON value keeps its type and
// every digit; anything else is a string.
func appendValue(data []byte, v value) []byte {
	if v.raw != "" {
		if b := bytes.NewBuffer(data); json.Compact(b, []byte(v.raw)) == nil {
			return b.Bytes()
		}
	}
	return appendString(data, v.text)
}

func appendString(data []byte, text string) []byte {
	b := bytes.NewBuffer(data)
	encoder := json.NewEncoder(b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string into a buffer cannot fail
	return bytes.TrimSuffix(b.Bytes(), []byte("\n"))
}
