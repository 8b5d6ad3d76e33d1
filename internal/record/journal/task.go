package journal

import (
	"fmt"

	"github.com/goccy/go-json"

	"github.com/heed/heed/pkg/tasks"
)

// A Task is a task with its place in a job.
type Task struct {
	ID         tasks.ID `json:"id"` // first, so that rowID need not decode the rest
	Source     string   `json:"source,omitzero"`
	tasks.Task `json:"task"`
	Line       int      `json:"line,omitzero"`    // in its list
	Problem    string   `json:"problem,omitzero"` // why the line is no task
	Parent     tasks.ID `json:"parent,omitzero"`  // the page on which it was found
	Trail      Trail    `json:"trail,omitzero"`
	// Mark is the watermark that the runs before have reached. The scheduler moves it into the request.
	Mark *Mark `json:"mark,omitzero"`
}

// A Trail says how a task was reached from the list.
type Trail struct {
	Depth    int      `json:"depth,omitzero"`
	Page     int      `json:"page,omitzero"`     // 0 for a listing's first
	Listing  tasks.ID `json:"listing,omitzero"`  // the listing's first page
	Previous string   `json:"previous,omitzero"` // digest of the previous page's record ids
	Sitemap  bool     `json:"sitemap,omitzero"`

	// Kind is the task's kind of page as the rules stood when it joined the job. Only the result of a
	// deferred task shows it: a task that has ended has the kind that it was read as.
	Kind string `json:"kind,omitempty"`

	// Site is a page of the site that named a sitemap. The sitemap is read by that site's rules, and
	// adds pages only to its source. It is empty for the user's own sitemaps.
	Site string `json:"site,omitempty"`
	// Foreign marks a sitemap that is kept outside Site's source. It is fetched with no credentials.
	Foreign bool `json:"foreign,omitempty"`
	// Shortcut marks a task that was found before, by a longer way. This row replaces the earlier one.
	Shortcut bool `json:"shortcut,omitempty"`

	// Lastmod is what its sitemap says, under follow.trust_lastmod.
	Lastmod   string      `json:"lastmod,omitempty"`
	Watermark Watermarked `json:"watermark,omitzero"`

	Harvest
}

// A Harvest is what the earlier pages of a listing have yielded. Its end is judged by it.
type Harvest struct {
	First   string `json:"first,omitempty"`   // digest of the first page's record ids
	Records int    `json:"records,omitempty"` // with those before the first page's offset
	Total   int    `json:"total,omitempty"`   // as paginate.total last gave it
	Empty   int    `json:"empty,omitempty"`   // pages in a row with no records
	Midway  bool   `json:"midway,omitempty"`  // it was entered after its beginning, so Records lacks some

	Underfull bool `json:"underfull,omitempty"` // the page before had fewer records than the step
	Gap       bool `json:"gap,omitempty"`       // records came after such a page
}

// Encode returns the task as a row: one line of JSON, without its line end.
// Meta that is not JSON is kept as a string.
func (t Task) Encode() []byte {
	line := t.AppendLine(make([]byte, 0, 80+len(t.Source)+len(t.URL)))
	return line[:len(line)-1]
}

// AppendLine appends the task's row to lines, with its line end.
func (t Task) AppendLine(lines []byte) []byte {
	if t.plain() {
		return append(t.appendPlain(lines), '\n')
	}
	return append(append(lines, encodeAny(t)...), '\n')
}

func encodeAny(t Task) []byte {
	row, err := json.MarshalWithOption(&t, json.DisableHTMLEscape())
	if err != nil { // only Meta can fail
		t.Meta, _ = json.Marshal(string(t.Meta))
		row, _ = json.MarshalWithOption(&t, json.DisableHTMLEscape())
	}
	return row
}

// DecodeTask undoes Encode. The task does not share memory with row.
func DecodeTask(row []byte) (Task, error) {
	if t, ok := decodePlain(row); ok {
		return t, nil
	}
	var t Task
	if err := json.Unmarshal(row, &t); err != nil {
		return Task{}, fmt.Errorf("decode a task: %w", err)
	}
	return t, nil
}

// rowID is DecodeTask for the id alone.
func rowID(row []byte) (tasks.ID, error) {
	if id, _, ok := cutID(row); ok {
		return id, nil
	}
	t, err := DecodeTask(row)
	return t.ID, err
}
