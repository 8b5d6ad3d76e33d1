package delivery

import (
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

// A Result is a line of results.jsonl: how one task stands. Like every line of a delivery,
// it holds no password from a URL, no request header and no cookie.
type Result struct {
	ID         tasks.ID          `json:"id"`
	URL        string            `json:"url"`
	Outcome    tasks.Outcome     `json:"outcome"`
	Class      classify.Class    `json:"class,omitzero"`
	Code       string            `json:"code,omitzero"`
	Reason     string            `json:"reason,omitzero"`
	Status     int               `json:"status,omitzero"`
	Attempts   int               `json:"attempts"`
	Source     string            `json:"source,omitzero"`
	Kind       string            `json:"kind,omitzero"` // of page
	FetchedAt  time.Time         `json:"fetched_at,omitzero"`
	NextAt     time.Time         `json:"next_at,omitzero"` // of a deferred task, if known
	FinalURL   string            `json:"final_url,omitzero"`
	Headers    map[string]string `json:"headers,omitempty"` // names in lower case, repeats joined by commas
	Body       string            `json:"body,omitzero"`
	BodyOffset *int64            `json:"body_offset,omitzero"` // if Body holds others too
	BodyLength *int64            `json:"body_length,omitzero"`
	SHA256     string            `json:"sha256,omitzero"`
	Evidence   string            `json:"evidence,omitzero"`
	Screenshot string            `json:"screenshot,omitzero"`
	Unchanged  bool              `json:"unchanged,omitzero"`
	Carried    bool              `json:"carried,omitzero"`
	Lastmod    string            `json:"lastmod,omitzero"`
	Parent     tasks.ID          `json:"parent,omitzero"`
	Listing    tasks.ID          `json:"listing,omitzero"` // its first page
	Page       int               `json:"page,omitzero"`    // in Listing, from 1
	ListingEnd string            `json:"listing_end,omitzero"`
	LinksCut   int               `json:"links_cut,omitzero"`
	Duplicate  bool              `json:"duplicate,omitzero"` // another task has this page's records
	TraceID    string            `json:"trace_id,omitzero"`
	Meta       json.RawMessage   `json:"meta,omitempty"`

	// These are for programs, and are not part of the line.
	Ref     bodies.Ref        `json:"-"` // the body, or the evidence
	Size    int64             `json:"-"`
	Records []json.RawMessage `json:"-"`
	Trail   journal.Trail     `json:"-"`

	screenshot bodies.Ref
	header     http.Header // with repeats kept apart
	joins      bool        // its listing goes on as part of another
	triedAt    time.Time   // of its last attempt
}

// isMissing reports whether the site's answer was that there is no such page.
func (r *Result) isMissing() bool {
	return r.Status == http.StatusNotFound || r.Status == http.StatusGone
}

// An Attempt is a line of attempts.jsonl.
type Attempt struct {
	ID           tasks.ID       `json:"id"`
	URL          string         `json:"url"`
	Attempt      int            `json:"attempt"`
	At           time.Time      `json:"at,omitzero"`
	DurationMS   int64          `json:"duration_ms"`
	Worker       string         `json:"worker,omitzero"`
	Route        string         `json:"route,omitzero"`
	Session      string         `json:"session,omitzero"`
	Status       int            `json:"status,omitzero"`
	Redirects    []string       `json:"redirects,omitempty"`
	Bytes        int64          `json:"bytes,omitzero"`
	Class        classify.Class `json:"class,omitzero"`
	Scope        classify.Scope `json:"scope,omitzero"`
	Code         string         `json:"code,omitzero"`
	Reason       string         `json:"reason,omitzero"`
	RetryAfterMS int64          `json:"retry_after_ms,omitzero"`
	Decision     string         `json:"decision,omitzero"`
	NextAt       time.Time      `json:"next_at,omitzero"`
	Evidence     string         `json:"evidence,omitzero"`

	// Ref is the evidence. It is for programs, and is not part of the line.
	Ref bodies.Ref `json:"-"`
}

// A Duplicate is a line of duplicates.jsonl: a row that repeats an earlier one of its list.
type Duplicate struct {
	ID   tasks.ID        `json:"id"`
	URL  string          `json:"url"`
	Meta json.RawMessage `json:"meta,omitempty"`
}

// A Record is a line of records.jsonl.
type Record struct {
	ID   tasks.ID        `json:"id"`
	URL  string          `json:"url"`
	Kind string          `json:"kind,omitzero"`
	Key  string          `json:"key,omitzero"` // if record_key or expect.records.id gives one
	Meta json.RawMessage `json:"meta,omitempty"`
	Data json.RawMessage `json:"data"`
}

// ResultOf is the line for a task that has ended, without its Body, Evidence or Screenshot.
func ResultOf(e *journal.End) Result {
	r := resultOf(e.Task)
	r.Outcome, r.Class, r.Attempts, r.TraceID = e.Outcome, e.Class, e.Attempts, e.TraceID
	r.Code, r.Reason = e.Code, hideIn(e.Reason, e.Task.URL, e.Answer.FinalURL)
	r.ListingEnd, r.LinksCut, r.Duplicate, r.joins = e.ListingEnd, e.LinksCut, e.Duplicate, e.Joins != nil
	if e.ListingEnd != "" && r.Page == 0 {
		r.Listing, r.Page = r.ID, 1
	}

	a := &e.Answer
	r.Status, r.FetchedAt, r.FinalURL, r.Ref = a.Status, a.FetchedAt.UTC(), weburl.Redact(a.FinalURL), a.Body
	r.Kind, r.screenshot, r.header = a.Kind, a.Screenshot, publicHeader(a.Header)
	r.Headers = make(map[string]string, len(r.header))
	for name, values := range r.header {
		r.Headers[strings.ToLower(name)] = strings.Join(values, ", ")
	}
	if e.Outcome == tasks.Completed {
		r.Size, r.SHA256, r.Records = a.Size, a.SHA256, a.Records
		r.Carried, r.Lastmod = a.Carried, e.Task.Trail.Lastmod
		r.Unchanged = a.Unchanged || a.Status == http.StatusNotModified
	}
	return r
}

// CodePending is the code of a deferred task that waits only for its turn.
const CodePending = "pending"

// Pending is the line for a task that waits only for its turn.
func Pending(t journal.Task) Result {
	r := resultOf(t)
	r.Kind = t.Trail.Kind
	r.Outcome, r.Code, r.Reason = tasks.Deferred, CodePending, "its turn has not come yet"
	return r
}

func resultOf(t journal.Task) Result {
	r := Result{ID: t.ID, URL: weburl.Redact(t.URL), Source: t.Source, Parent: t.Parent, Meta: t.Meta, Trail: t.Trail}
	if t.Trail.Listing != (tasks.ID{}) {
		r.Listing, r.Page = t.Trail.Listing, t.Trail.Page+1
	}
	return r
}

// AttemptOf is the line for an attempt, without its Evidence.
func AttemptOf(a *journal.Attempt) Attempt {
	v := a.Verdict
	line := Attempt{
		ID: a.ID, URL: weburl.Redact(a.URL), Attempt: a.Number,
		At: a.At.UTC(), DurationMS: a.Duration.Round(time.Millisecond).Milliseconds(),
		Worker: a.Worker, Route: weburl.Redact(a.Route), Session: a.Session, Status: a.Status, Bytes: a.Bytes,
		Class: v.Class, Scope: v.Scope, Code: v.Code, Reason: hideIn(hideIn(v.Reason, a.URL), a.Redirects...),
		RetryAfterMS: v.Wait.Milliseconds(), Decision: a.Decision, NextAt: a.NextAt.UTC(), Ref: a.Evidence,
	}
	for _, hop := range a.Redirects {
		line.Redirects = append(line.Redirects, weburl.Redact(hop))
	}
	return line
}

// hideIn hides the passwords of urls wherever text quotes them.
func hideIn(text string, urls ...string) string {
	for _, url := range urls {
		if hidden := weburl.Redact(url); hidden != url {
			text = strings.ReplaceAll(text, url, hidden)
		}
	}
	return text
}

// publicHeader returns h itself, unless it has something to hide.
func publicHeader(h http.Header) http.Header {
	if h["Set-Cookie"] == nil && h["Set-Cookie2"] == nil && h["Location"] == nil && h["Content-Location"] == nil {
		return h
	}
	h = h.Clone()
	h.Del("Set-Cookie")
	h.Del("Set-Cookie2")
	for _, name := range []string{"Location", "Content-Location"} {
		for i, url := range h[name] {
			h[name][i] = weburl.Redact(url)
		}
	}
	return h
}
