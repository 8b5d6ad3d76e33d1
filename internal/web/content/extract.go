package content

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/pkg/classify"
)

// Bounds on what is extracted, as JSON. Matches that hold one another, or a
// value that each record repeats, can come to far more than the page.
const (
	maxRecordSize = 32 << 20
	// maxPageYield, with twice the size of its body, bounds all of a page's records.
	maxPageYield = 64 << 20
)

// extract returns an object for each record or, with no rule for records, one
// for the page if it has any of the fields. A field with no value is left out.
func extract(fields []config.Field, d *document, records recordSet) ([]json.RawMessage, *fault) {
	if len(fields) == 0 {
		return nil, nil
	}
	places := records.all
	if records.rule == nil {
		places = []record{{}}
	}
	var all []json.RawMessage
	room := maxPageYield + 2*len(d.bytes())
	for i, in := range places {
		w := recordWriter{page: d}
		filled := w.object("extract", fields, in)
		room -= len(w.data)
		switch {
		case w.flaw != nil && records.rule != nil:
			w.flaw.reason += fmt.Sprintf(", in record %d of %d", i+1, len(places))
			return nil, w.flaw
		case w.flaw != nil:
			return nil, w.flaw
		case room < 0:
			return nil, failure(classify.Invalid, CodeSize, "extract: the page's records come to %d MiB more than twice its size, the limit", maxPageYield>>20)
		case filled || records.rule != nil:
			all = append(all, w.data)
		}
	}
	return all, nil
}

// A recordWriter writes one record as JSON. Each of its methods appends a value,
// and says whether there was one. They take the field's name in the config, for messages.
type recordWriter struct {
	page *document
	data []byte
	// flaw is why the page fails. Nothing more is written once it is set.
	flaw *fault
	// unread is why the last value that was found could not be converted.
	unread string
}

func (w *recordWriter) object(name string, fields []config.Field, in record) (filled bool) {
	w.data = append(w.data, '{')
	for i := range fields {
		written := w.member(fields[i].Name, name+"."+fields[i].Name, &fields[i], in)
		filled = filled || written
	}
	w.close('}')
	return filled
}

// member appends a key, its value and a comma, or nothing.
func (w *recordWriter) member(key, name string, f *config.Field, in record) (written bool) {
	if w.flaw != nil {
		return false
	}
	start := len(w.data)
	w.data, w.unread = append(appendString(w.data, key), ':'), ""
	written = w.field(name, f, in)
	w.endItem(start, written)
	if !written && f.Required && w.flaw == nil {
		w.flaw = breach(CodeMissingField, "%s is required: %s", name, w.whyMissing(f, in))
	}
	return written
}

// whyMissing explains the field that has just given no value.
func (w *recordWriter) whyMissing(f *config.Field, in record) string {
	if w.unread != "" {
		return w.unread
	}
	return w.page.whyNot(f.Locator, in)
}

// endItem puts a comma after what was written from start on, or takes it back.
func (w *recordWriter) endItem(start int, keep bool) {
	if keep {
		w.data = append(w.data, ',')
	} else {
		w.data = w.data[:start]
	}
	if len(w.data) > maxRecordSize && w.flaw == nil {
		w.flaw = failure(classify.Invalid, CodeSize, "extract: a record is larger than %d MiB, the limit", maxRecordSize>>20)
	}
}

func (w *recordWriter) close(bracket byte) {
	w.data = append(bytes.TrimSuffix(w.data, []byte(",")), bracket)
}

func (w *recordWriter) field(name string, f *config.Field, in record) (written bool) {
	switch {
	case f.Key != nil:
		return w.pairs(name, f, in)
	case f.All:
		return w.list(name, f, in)
	case f.Locator == config.Locator{}:
		return w.object(name, f.Fields, in)
	}
	return w.value(name, f, w.page.find(f.Locator, in))
}

func (w *recordWriter) list(name string, f *config.Field, in record) (filled bool) {
	w.data = append(w.data, '[')
	for v := range w.page.findAll(f.Locator, in) {
		start := len(w.data)
		written := w.value(name, f, v)
		w.endItem(start, written)
		filled = filled || written
		if w.flaw != nil {
			break
		}
	}
	w.close(']')
	return filled
}

// pairs appends an object with a member for each match. Of several with one key, the first stands.
func (w *recordWriter) pairs(name string, f *config.Field, in record) (filled bool) {
	w.data = append(w.data, '{')
	taken := map[string]bool{}
	for v := range w.page.findAll(f.Locator, in) {
		row := w.page.inside(v, *f.Key, *f.Value)
		key := w.convert(name+".key", f.Key, w.page.find(f.Key.Locator, row)).text
		switch {
		case key == "" && f.Key.Required:
			w.flaw = breach(CodeMissingField, "%s.key is required: %s", name, w.page.whyNot(f.Key.Locator, row))
		case key != "" && !taken[key]:
			taken[key] = w.member(key, name+".value", f.Value, row)
			filled = filled || taken[key]
		}
		if w.flaw != nil {
			break
		}
	}
	w.close('}')
	return filled
}

func (w *recordWriter) value(name string, f *config.Field, v value) (written bool) {
	if v.found && len(f.Fields) > 0 {
		return w.object(name, f.Fields, w.page.inside(v, f.Fields...))
	}
	v = w.convert(name, f, v)
	if v.found {
		w.data = appendValue(w.data, v)
	}
	return v.found
}

// convert leaves out, with a warning, a value that cannot be read as its type.
func (w *recordWriter) convert(name string, f *config.Field, v value) value {
	if !v.found {
		return v
	}
	converted, err := conversion{v, w.page}.to(f)
	if err != nil {
		w.unread = fmt.Sprintf("%s cannot be read as a %s: %v", quote(v.text), f.As, err)
		w.page.warn(CodeUnreadableValue, name, 1, "%s was left out, since %s", name, w.unread)
	}
	return converted
}

// inside returns a value as the record that fields look in. Where they ask for
// it, its text is read as the JSON or the HTML that it holds.
func (d *document) inside(v value, fields ...config.Field) record {
	in := record{element: v.element, raw: v.raw}
	if slices.ContainsFunc(fields, func(f config.Field) bool { return f.InMarkup() }) && isText(v) {
		in.element, _ = conversion{v, d}.tree()
		if in.element == nil {
			in.element = emptyTree() // it is nested too deeply, and nil would mean the whole page
		}
	}
	switch {
	case v.raw != "":
	case slices.ContainsFunc(fields, func(f config.Field) bool { return f.JSON != "" && !f.InMarkup() }) && d.jsonIn(v) != "":
		in.raw = d.jsonIn(v)
	case v.element == nil:
		in.raw = string(appendString(nil, v.text))
	}
	return in
}

// isText reports whether v is an element or a string, and not other JSON.
func isText(v value) bool { return v.raw == "" || v.raw[0] == '"' }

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
	needsEscape := func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }
	if !strings.ContainsFunc(text, needsEscape) { // most names and values
		return append(append(append(data, '"'), text...), '"')
	}
	b := bytes.NewBuffer(data)
	encoder := json.NewEncoder(b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string into a buffer cannot fail
	return bytes.TrimSuffix(b.Bytes(), []byte("\n"))
}
