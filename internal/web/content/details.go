package content

import (
	"encoding/json"
	"net/url"
	"strings"

	"golang.org/x/net/html"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/pkg/classify"
)

// maxCarried bounds the values that one link carries, as JSON. They are stored with every task that they reach.
const maxCarried = 64 << 10

// eachJSONReference yields what follow.json finds in each record, with that record. It looks in the
// page as a whole if there is no record, or one that lacks the value.
func eachJSONReference(f *config.Follow, records recordSet, yield func(ref string, in record)) {
	d := records.page
	look := func(in record) (found bool) {
		for v := range d.findAll(config.Locator{CSS: f.CSS, JSON: f.JSON}, in) {
			found = true
			if ref := d.referenceFrom(v, f.URL); ref != "" {
				yield(ref, in)
			}
		}
		return found
	}
	lacking := 0
	for _, r := range records.all {
		found := look(r)
		if !found {
			lacking++
		}
	}
	if lacking == 0 && len(records.all) > 0 {
		return
	}
	if inPage := look(records.outside()); !inPage {
		for range lacking {
			d.coverage.Skip(journal.SkipNoValue)
		}
	}
}

// referenceFrom returns a value as a reference, by way of the template if there is one, or "".
func (d *document) referenceFrom(v value, template string) string {
	isNumber := strings.IndexAny(v.raw, "-0123456789") == 0
	switch text := strings.TrimSpace(v.text); {
	case text == "" || text == "." || text == "..":
		d.coverage.Skip(journal.SkipNoValue)
	case template != "" && (isText(v) || isNumber):
		return strings.ReplaceAll(template, "{}", strings.ReplaceAll(url.QueryEscape(v.text), "+", "%20"))
	case isText(v):
		return text
	case isNumber:
		d.warn(CodeUnreadableValue, "follow.json", 1, "follow.json found a number, which is no URL. Say where it goes with follow.url, such as /items/{}")
	default:
		d.warn(CodeUnreadableValue, "follow.json", 1, "follow.json found something other than a text or a number. Point it at the URL or the id itself")
	}
	return ""
}

// outside returns the page less its records.
func (s recordSet) outside() record {
	page := record{except: map[*html.Node]bool{}}
	for _, r := range s.all {
		if r.element != nil {
			page.except[r.element] = true
		}
	}
	return page
}

// A carrier finds the values that follow.carry sends along with a page's links.
type carrier struct {
	fields []config.Field
	page   *document
	// outside is the page less its records, and shared has each field's value there, as a member of an object.
	outside record
	shared  []lazy[[]byte]
	// last is the record of the link before, whose values the next link usually has too.
	last     record
	lastMeta json.RawMessage
	// flaw is why the page fails, if it does.
	flaw *fault
}

func newCarrier(fields []config.Field, records recordSet) *carrier {
	c := &carrier{fields: fields, page: records.page, shared: make([]lazy[[]byte], len(fields))}
	if len(fields) > 0 {
		c.outside = records.outside()
	}
	return c
}

// holder returns the innermost record that holds an element, or the zero record.
func (c *carrier) holder(n *html.Node) record { return record{element: c.outside.exceptedAt(n)} }

// meta returns the values for a link in a record as an object, or nil if there are none. Each comes
// from that record, or else from the page outside every record: never from a neighbour.
func (c *carrier) meta(in record) json.RawMessage {
	if len(c.fields) == 0 || c.flaw != nil {
		return nil
	}
	if c.lastMeta != nil && in.element == c.last.element && in.raw == c.last.raw {
		return c.lastMeta
	}
	w := recordWriter{page: c.page, data: []byte{'{'}}
	for i, f := range c.fields {
		name, before := "follow.carry."+f.Name, len(w.data)
		if in.element != nil || in.raw != "" {
			f.Required = false // the page may yet have it
			w.member(f.Name, name, &f, in)
		}
		if len(w.data) == before {
			w.data = append(w.data, c.fromPage(i, name)...)
		}
		c.page.coverage.Tried(name, len(w.data) > before)
	}
	w.close('}')
	switch {
	case w.flaw != nil:
		c.flaw = w.flaw
	case len(w.data) > maxCarried:
		c.flaw = failure(classify.Invalid, CodeSize, "follow.carry: a link's values are larger than %d KiB, the limit", maxCarried>>10)
	case len(w.data) > len("{}"):
		c.last, c.lastMeta = in, w.data
		return w.data
	}
	return nil
}

func (c *carrier) fromPage(i int, name string) []byte {
	return c.shared[i].get(func() []byte {
		w := recordWriter{page: c.page}
		w.member(c.fields[i].Name, name, &c.fields[i], c.outside)
		if w.flaw != nil {
			c.flaw = w.flaw
		}
		return w.data
	})
}
