package content

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
)

// noteShape records by which rules the page's records were made, and their ids if those are their keys.
func (s recordSet) noteShape(r *config.Rules) {
	if len(r.Extract) == 0 {
		return
	}
	shape := &journal.Shape{Key: r.RecordKey, Rows: s.rule != nil}
	shape.ByID = len(r.RecordKey) == 0 && shape.Rows && s.rule.ID != nil
	for i := range r.Extract {
		f := &r.Extract[i]
		var rule ruleText
		rule.add(f)
		shape.Fields = append(shape.Fields, journal.FieldShape{
			Name: f.Name, Sample: sampleOf(f), Place: crc32.ChecksumIEEE(rule.place), Form: crc32.ChecksumIEEE(rule.form),
		})
	}
	s.page.coverage.Shape = shape
	if shape.ByID {
		for _, in := range s.all {
			s.page.coverage.RecordIDs = append(s.page.coverage.RecordIDs, s.page.find(*s.rule.ID, in).text)
		}
	}
}

// A ruleText spells out where a field is found, and what is then done to it. Its digests are stored, so
// an addition must leave the text of a rule that does not use it as it is.
type ruleText struct{ place, form []byte }

func (t *ruleText) add(f *config.Field) {
	var css, regex string
	if f.CSS != nil {
		css = f.CSS.Text
	}
	if f.Regex != nil {
		regex = f.Regex.String()
	}
	t.place = fmt.Appendln(t.place, css, "|", f.XPath, "|", f.JSONLD, "|", f.Main, "|", f.Header, "|", f.JSON, "|", f.Attr)
	t.form = fmt.Appendln(t.form, f.Name, "|", f.As, "|", f.All, "|", f.Decimal, "|", regex, "|", len(f.Fields))
	for i := range f.Fields {
		t.add(&f.Fields[i])
	}
	if f.Key != nil {
		t.add(f.Key)
		t.add(f.Value)
	}
}

// sampleOf returns a journal.FieldShape's sample.
func sampleOf(f *config.Field) json.RawMessage {
	var sample []byte
	switch {
	case f.Key != nil:
		return fmt.Appendf(nil, `{"":%s}`, sampleOf(f.Value))
	case len(f.Fields) > 0:
		sample = []byte{'{'}
		for i := range f.Fields {
			sample = fmt.Appendf(appendString(sample, f.Fields[i].Name), ":%s,", sampleOf(&f.Fields[i]))
		}
		sample = append(bytes.TrimSuffix(sample, []byte(",")), '}')
	case f.As == config.AsNumber:
		sample = []byte("0.5")
	case f.As != "":
		sample = []byte(`""`)
	default:
		sample = []byte("null")
	}
	if f.All {
		return fmt.Appendf(nil, "[%s]", sample)
	}
	return sample
}
