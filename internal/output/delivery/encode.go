package delivery

import (
	"cmp"
	"encoding/hex"
	"strconv"
	"time"

	"github.com/goccy/go-json"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/pkg/tasks"
)

// addResult is add for a Result, and writes the same bytes. The encoder takes longer to pass over a deferred
// task's thirty empty fields than all the rest of its delivery takes, and a run that stops early may have millions.
func (f *file) addResult(r *Result) {
	l := line{text: append(f.buffer.AvailableBuffer(), `{"id":"`...)}
	l.text = append(hex.AppendEncode(l.text, r.ID[:]), '"')
	l.always("url", r.URL)
	l.always("outcome", string(r.Outcome))
	l.string("class", string(r.Class))
	l.string("code", r.Code)
	l.string("reason", r.Reason)
	l.count("status", r.Status)
	l.number("attempts", new(int64(r.Attempts)))
	l.string("source", r.Source)
	l.string("kind", r.Kind)
	l.time("fetched_at", r.FetchedAt)
	l.time("next_at", r.NextAt)
	l.string("final_url", r.FinalURL)
	if len(r.Headers) > 0 {
		l.encode("headers", r.Headers)
	}
	l.string("body", r.Body)
	l.number("body_offset", r.BodyOffset)
	l.number("body_length", r.BodyLength)
	l.string("sha256", r.SHA256)
	l.string("evidence", r.Evidence)
	l.string("screenshot", r.Screenshot)
	l.flag("unchanged", r.Unchanged)
	l.flag("carried", r.Carried)
	l.string("lastmod", r.Lastmod)
	l.id("parent", r.Parent)
	l.id("listing", r.Listing)
	l.count("page", r.Page)
	l.string("listing_end", r.ListingEnd)
	l.count("links_cut", r.LinksCut)
	l.flag("duplicate", r.Duplicate)
	l.string("trace_id", r.TraceID)
	if len(r.Meta) > 0 {
		l.encode("meta", r.Meta)
	}
	_ = f.folder.fail(l.err)
	_, _ = f.Write(append(l.text, "}\n"...)) // the folder keeps the error
}

// A line is a JSON object that has its first member. But for always and encode, its methods leave out a zero value.
type line struct {
	text []byte
	err  error
}

func (l *line) name(name string) {
	l.text = append(append(append(l.text, ',', '"'), name...), '"', ':')
}

func (l *line) encode(name string, value any) {
	encoded, err := json.MarshalWithOption(value, json.DisableHTMLEscape())
	l.name(name)
	l.text, l.err = append(l.text, encoded...), cmp.Or(l.err, err)
}

func (l *line) always(name, value string) {
	if !journal.Literal(value) {
		l.encode(name, value)
		return
	}
	l.name(name)
	l.text = append(append(append(l.text, '"'), value...), '"')
}

func (l *line) string(name, value string) {
	if value != "" {
		l.always(name, value)
	}
}

func (l *line) number(name string, value *int64) {
	if value != nil {
		l.name(name)
		l.text = strconv.AppendInt(l.text, *value, 10)
	}
}

func (l *line) count(name string, value int) {
	if value != 0 {
		l.number(name, new(int64(value)))
	}
}

func (l *line) flag(name string, value bool) {
	if value {
		l.name(name)
		l.text = append(l.text, "true"...)
	}
}

func (l *line) time(name string, value time.Time) {
	if !value.IsZero() {
		l.name(name)
		l.text = append(value.AppendFormat(append(l.text, '"'), time.RFC3339Nano), '"')
	}
}

func (l *line) id(name string, value tasks.ID) {
	if value != (tasks.ID{}) {
		l.always(name, value.String())
	}
}
