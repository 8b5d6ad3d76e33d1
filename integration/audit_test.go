//go:build unix

package integration

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

// What the tests read of a delivery. They spell its names out for themselves, as a user's program would.
type (
	counts struct{ Discovered, Completed, Failed, Excluded, Deferred int }

	resultLine struct {
		ID, URL, Outcome, Class, Code, Reason, Body, SHA256 string

		Attempts int
		FinalURL string    `json:"final_url"`
		NextAt   time.Time `json:"next_at"`
	}
	attemptLine struct {
		ID, URL, Worker, Route, Class, Code, Reason, Decision string

		Attempt int
		At      time.Time
	}
	recordLine struct{ Data json.RawMessage }
)

// delivered is a delivery that has been audited.
type delivered struct {
	t        *testing.T
	dir      string
	results  map[string]resultLine // by URL
	attempts []attemptLine
	summary  struct {
		counts
		Listings struct{ Total, Ended int }
	}
}

// audit reads a delivery, and checks what must hold of every one: each task has one outcome, the
// files agree, and a completed task has its own page, whole. Every test page names its own path.
func audit(t *testing.T, dir string) *delivered {
	t.Helper()
	d := &delivered{t: t, dir: dir, results: map[string]resultLine{}}
	d.attempts = decodeLines[attemptLine](t, d.read("attempts.jsonl"))
	check(t, json.Unmarshal(d.read("summary.json"), &d.summary))

	history := map[string][]attemptLine{}
	for _, a := range d.attempts {
		history[a.ID] = append(history[a.ID], a)
	}
	outcomes := map[string]int{}
	for _, r := range decodeLines[resultLine](t, d.read("results.jsonl")) {
		if _, again := d.results[r.URL]; again {
			t.Errorf("%s has two results", r.URL)
		}
		d.results[r.URL] = r
		outcomes[r.Outcome]++
		d.auditHistory(r, history[r.ID])
		if r.Outcome == "completed" {
			d.auditBody(r)
		} else if r.Code == "" || r.Reason == "" {
			t.Errorf("no code or no reason: %+v", r)
		}
	}
	want := counts{len(d.results), outcomes["completed"], outcomes["failed"], outcomes["excluded"], outcomes["deferred"]}
	if d.summary.counts != want {
		t.Errorf("the summary counts %+v, and the results %+v", d.summary.counts, want)
	}
	return d
}

func (d *delivered) auditHistory(r resultLine, attempts []attemptLine) {
	d.t.Helper()
	number, ended := 0, false
	for _, a := range attempts {
		if a.Attempt <= number || ended {
			d.t.Errorf("%s has an attempt twice, or one after its end: %+v", r.URL, attempts)
		}
		number, ended = a.Attempt, a.Decision != "retry" && a.Decision != "hold"
	}
	if number != r.Attempts || r.Outcome == "completed" && (!ended || attempts[len(attempts)-1].Class != "ok") {
		d.t.Errorf("the result %+v does not follow from its attempts %+v", r, attempts)
	}
}

func (d *delivered) auditBody(r resultLine) {
	d.t.Helper()
	u, err := url.Parse(cmp.Or(r.FinalURL, r.URL))
	check(d.t, err)
	if body := d.read(r.Body); fmt.Sprintf("%x", sha256.Sum256(body)) != r.SHA256 || !bytes.Contains(body, []byte(u.Path)) {
		d.t.Errorf("%s is completed, but %s is not its page: %.200q", r.URL, r.Body, body)
	}
}

func (d *delivered) read(name string) []byte {
	d.t.Helper()
	data, err := os.ReadFile(filepath.Join(d.dir, name))
	check(d.t, err)
	return data
}

func decodeLines[T any](t *testing.T, data []byte) (lines []T) {
	t.Helper()
	for text := range bytes.Lines(data) {
		var line T
		check(t, json.Unmarshal(text, &line))
		lines = append(lines, line)
	}
	return lines
}

func (d *delivered) urls() []string { return slices.Sorted(maps.Keys(d.results)) }

// wantTasks checks that the delivery accounts for these URLs, and for no others.
func (d *delivered) wantTasks(urls []string) {
	d.t.Helper()
	for _, u := range urls {
		if _, found := d.results[u]; !found {
			d.t.Errorf("%s is lost", u)
		}
	}
	if len(d.results) != len(urls) {
		d.t.Errorf("%d results, want %d", len(d.results), len(urls))
	}
}

// wantCompleted checks that these URLs are the whole delivery, and have all completed.
func (d *delivered) wantCompleted(urls []string) {
	d.t.Helper()
	d.wantTasks(urls)
	d.wantOutcome(urls, "completed", "")
}

// wantOutcome checks the outcome and code of some URLs. It reports only the first that differs.
func (d *delivered) wantOutcome(urls []string, outcome, code string) {
	d.t.Helper()
	for _, u := range urls {
		if r := d.results[u]; r.Outcome != outcome || r.Code != code {
			d.t.Errorf("%s: want %s %s, got %+v, among %+v", u, outcome, code, r, d.summary.counts)
			return
		}
	}
}

// wantSentOnce checks the end of unsafe tasks that a fault may have caught: each was sent once and
// completed, or was sent at most once and says that its outcome is unknown. It counts the latter.
func (d *delivered) wantSentOnce(s *site, urls []string) (unknown int) {
	d.t.Helper()
	sent := s.sent()
	for _, u := range urls {
		switch r := d.results[u]; {
		case r.Outcome == "completed" && sent[u] == 1:
		case r.Outcome == "failed" && r.Code == "outcome_unknown" && sent[u] <= 1:
			unknown++
		default:
			d.t.Errorf("%s was sent %d times, and ended as %+v", u, sent[u], r)
		}
	}
	return unknown
}

// completedBy counts the tasks that each worker completed.
func (d *delivered) completedBy() map[string]int {
	by := map[string]int{}
	for _, a := range d.attempts {
		if a.Decision == "complete" {
			by[a.Worker]++
		}
	}
	return by
}

// wantNoSecret checks that no file under dir holds a secret, and none of the outputs.
func wantNoSecret(t *testing.T, secret, dir string, outputs ...string) {
	t.Helper()
	for _, output := range outputs {
		if bytes.Contains([]byte(output), []byte(secret)) {
			t.Errorf("the output holds the secret %q", secret)
		}
	}
	check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		if bytes.Contains(data, []byte(secret)) {
			t.Errorf("%s holds the secret %q", path, secret)
		}
		return err
	}))
}
