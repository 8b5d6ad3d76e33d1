package try

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/heed/heed/internal/app/local"
	"github.com/heed/heed/internal/app/run"
	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/input"
	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/pkg/tasks"
)

// patience is how long a source that says to wait is waited for. Someone is at the keyboard.
const patience = 10 * time.Second

// An answer is a page as it was served, or why it was not.
type answer struct {
	delivery.Result
	body []byte
}

// readSaved takes a file for a 200, of the type that its name or else its content suggests.
func readSaved(path string, maxBody int64) (answer, error) {
	file, err := os.Open(path)
	if err != nil {
		return answer{}, exit.Usagef("--file: %w", err)
	}
	defer func() { _ = file.Close() }()
	body, err := io.ReadAll(io.LimitReader(file, maxBody+1))
	switch {
	case err != nil:
		return answer{}, exit.Usagef("--file: %w", err)
	case int64(len(body)) > maxBody:
		return answer{}, exit.Usagef("--file: %s is larger than max_body, %d bytes", path, maxBody)
	}
	kind := mime.TypeByExtension(filepath.Ext(path))
	switch {
	case json.Valid(body):
		kind = "application/json"
	case kind == "":
		kind = http.DetectContentType(body)
	}
	kind, _, _ = strings.Cut(kind, ";") // the charset that comes with it is only a default
	return answer{delivery.Result{Outcome: tasks.Completed, Status: http.StatusOK, Headers: map[string]string{"content-type": kind}}, body}, nil
}

// fetchOne runs a job of one task in a folder that it then removes. So the page is fetched just as a
// run would fetch it: after robots.txt and any login, at the source's pace, and by its route.
func fetchOne(ctx context.Context, o Options, policy *config.Policy) (answer, error) {
	dir, err := os.MkdirTemp("", "heed-try-")
	if err != nil {
		return answer{}, err
	}
	defer func() { _ = os.RemoveAll(dir) }()

	// On a copy of the notes, a pause that an earlier run was given still holds.
	state, out := filepath.Join(dir, "state"), filepath.Join(dir, "out")
	if err := local.CopyNotes(ctx, o.Local.StateDir, state); err != nil {
		return answer{}, err
	}
	quiet := *o.Local.Config
	quiet.Webhook = "" // nobody is to be alerted to a trial
	o.Local.StateDir, o.Local.Config = state, &quiet
	_, err = run.Local(ctx, o.Local, run.Options{
		Lists: input.Lists{Args: []string{o.URL}}, Spec: scheduler.Spec{Rules: onlyFetch(policy.Browser)}, Out: out, Patience: patience,
	})
	if err != nil {
		return answer{}, err
	}

	var a answer
	line, err := os.ReadFile(filepath.Join(out, delivery.ResultsFile))
	if err == nil {
		err = json.Unmarshal(line, &a.Result)
	}
	if err == nil && a.Outcome == tasks.Completed && a.Body != "" {
		a.body, err = os.ReadFile(filepath.Join(out, filepath.FromSlash(a.Body)))
	}
	if err != nil {
		return answer{}, errors.Join(context.Cause(ctx), fmt.Errorf("reading the page back: %w", err))
	}
	return a, nil
}

// onlyFetch returns a job's rules under which any good page completes whole, and leads nowhere.
func onlyFetch(b *config.Browser) string {
	browser := []byte("null")
	if b != nil {
		browser, _ = json.Marshal(struct { // texts cannot fail
			Enabled bool              `json:"enabled"`
			WaitFor string            `json:"wait_for,omitempty"`
			Watch   []config.Glob     `json:"watch,omitempty"`
			Load    []config.Resource `json:"load,omitempty"`
		}(*b))
	}
	return fmt.Sprintf("defaults: {pages: [{name: page, expect: null, extract: null, follow: null, paginate: null, browser: %s}]}", browser)
}
