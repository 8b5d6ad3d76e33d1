package backlog

import (
	"bytes"
	"net/http"

	"github.com/goccy/go-json"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
)

// A Task is one that has not ended, with all that its next attempt needs to know.
type Task struct {
	journal.Task
	Round    int
	Attempts int              // the number of its last, in this round or an earlier one
	Last     *journal.Attempt // that attempt, if it was in this round
}

// File gives a task its source under a config, or a Problem if its URL is none. It returns the URL's host.
func File(c *config.Config, t *journal.Task) (host string) {
	t.Source = ""
	if t.Problem != "" {
		return ""
	}
	u, err := weburl.Parse(t.URL)
	if err != nil {
		t.Problem = err.Error()
		return ""
	}
	t.Source = c.SourceOf(u)
	return weburl.Host(u)
}

func (t *Task) priority() int {
	switch {
	case t.Last != nil:
		return retryPriority(t.Last.NextAt)
	case t.Trail.Page > 0:
		return t.Priority + 1 // a cursor may not keep
	}
	return t.Priority
}

// pages is what the task counts for against follow.max_pages.
func (t *Task) pages() int {
	if t.Trail.Sitemap {
		return 0
	}
	return 1
}

func (t *Task) plainGet() bool {
	return (t.Method == "" || t.Method == http.MethodGet) && len(t.Header) == 0 && t.Location == ""
}

// encode returns the body of a record: the task's row, and on a second line its last attempt, if any.
func (t *Task) encode() []byte {
	if t.Last == nil {
		return t.Encode()
	}
	last, _ := json.Marshal(t.Last) // as the journal has done
	return append(t.AppendLine(nil), last...)
}

// read returns the task in a record. If the spool fails, that is blank.
func (b *Backlog) read(at ref) (*Task, record) {
	r := b.spool.read(at)
	row, last, retry := bytes.Cut(r.body, []byte("\n"))
	listed, err := journal.DecodeTask(row)
	t := &Task{Task: listed}
	if retry && err == nil {
		err = json.Unmarshal(last, &t.Last)
	}
	b.spool.file.fail(err)
	return t, r
}
