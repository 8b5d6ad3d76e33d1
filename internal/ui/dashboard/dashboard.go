// Package dashboard shows a fleet as it works: its incidents, jobs, sources and workers, and the
// attempts of any task.
//
// It changes nothing. Where something needs doing, it shows the command. Its pages load nothing from
// other hosts and run only the one script that refreshes them, and what a site sent is served only
// as plain text or as a download.
package dashboard

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"errors"
	"html/template"
	"log/slog"
	"net/http"
	"time"

	"github.com/heed/heed/internal/api"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/ui/view"
	"github.com/heed/heed/internal/wire/status"
)

// A Scheduler is what the dashboard asks of a *scheduler.Scheduler.
type Scheduler interface {
	Leader() (address string, self bool)
	Config() *config.Config
	Job(ctx context.Context, name string) (status.Job, error)
	Jobs(ctx context.Context, after string, limit int) ([]status.Job, error)
	Waits(ctx context.Context, job string) ([]status.Wait, error)
	Source(ctx context.Context, name string) (status.Source, error)
	Sources(ctx context.Context, after string, limit int) ([]status.Source, error)
	Fleet(ctx context.Context) (status.Fleet, error)
	Troubles(ctx context.Context) ([]status.Trouble, error)
}

// Tokens are the passwords, as *api.Tokens holds them. With none, whoever is on this machine may look.
type Tokens interface {
	Empty() bool
	Accepts(token string) bool
}

// Options describe what a dashboard shows.
type Options struct {
	Scheduler Scheduler
	Store     store.Reader
	Tokens    Tokens
	// Dir is the delivery of a local run, which holds its evidence. It is empty for a fleet.
	Dir string
	Log *slog.Logger // nil for none
}

var (
	//go:embed pages/*.html
	pages embed.FS
	//go:embed refresh.js
	script string

	policy = view.Policy + "; script-src " + view.Hash(script) + "; connect-src 'self'; form-action 'self'; frame-ancestors 'none'"

	templates = view.Templates(pages, "pages/*.html", template.FuncMap{
		"script":       func() template.JS { return template.JS(script) },
		"jobHref":      jobHref,
		"sourceHref":   sourceHref,
		"historyHref":  historyHref,
		"taskHref":     taskHref,
		"evidenceHref": evidenceHref,
		"until":        until,
	})
)

var errNotFound = errors.New("there is no such page")

type server struct {
	Options
	digests digests
	sources sourceCache
	search  chan struct{} // its one place is held while a journal is searched
}

// New returns the handler of the dashboard, to be served at "/". On a standby, it passes requests
// on to the leader.
func New(o Options) http.Handler {
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	s, mux := &server{Options: o, search: make(chan struct{}, 1)}, http.NewServeMux()
	for pattern, handle := range map[string]func(http.ResponseWriter, *http.Request) error{
		"GET /{$}":                 s.overview,
		"GET /jobs":                s.jobList,
		"GET /jobs/{job}":          s.job,
		"GET /jobs/{job}/source":   s.sourceHistory,
		"GET /jobs/{job}/task":     s.task,
		"GET /jobs/{job}/evidence": s.evidence,
		"GET /sources":             s.sourceList,
		"GET /source":              s.source,
		"GET /":                    func(http.ResponseWriter, *http.Request) error { return errNotFound },
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { s.fail(w, r, handle(w, r)) })
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !s.admit(w, r) {
			return
		}
		if leader, self := s.Scheduler.Leader(); !self {
			s.fail(w, r, api.Forward(w, r, leader, s.Log))
			return
		}
		mux.ServeHTTP(w, r)
	})
}

func protect(h http.Header, contentType, policy string) {
	h.Set("Content-Type", contentType)
	h.Set("Content-Security-Policy", policy)
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("Cache-Control", "no-store")
}

// A frame is what every page has around its own content.
type frame struct {
	Title string
	Now   time.Time
	Local bool
	Still bool // it does not refresh itself
}

func (s *server) frame(title string) frame {
	return frame{Title: title, Now: time.Now(), Local: s.Dir != ""}
}

func render[T any](page string, data T) ([]byte, error) {
	var html bytes.Buffer
	err := templates.ExecuteTemplate(&html, page, data)
	return html.Bytes(), err
}

func send(w http.ResponseWriter, code int, html []byte) {
	protect(w.Header(), "text/html; charset=utf-8", policy)
	w.WriteHeader(code)
	_, _ = w.Write(html)
}

// show sends a whole page, or else nothing.
func show[T any](w http.ResponseWriter, page string, data T) error {
	html, err := render(page, data)
	if err == nil {
		send(w, http.StatusOK, html)
	}
	return err
}

// fail answers with an error, if there is one.
func (s *server) fail(w http.ResponseWriter, r *http.Request, err error) {
	code := http.StatusInternalServerError
	switch {
	case err == nil, r.Context().Err() != nil:
		return
	case errors.Is(err, errNotFound), errors.Is(err, scheduler.ErrNoJob), errors.Is(err, scheduler.ErrNoSource):
		code = http.StatusNotFound
	case errors.Is(err, scheduler.ErrNotLeading):
		code = http.StatusServiceUnavailable
	default:
		s.Log.Warn("a page of the dashboard failed", "path", r.URL.Path, "error", err)
	}
	page := struct {
		frame
		Message string
	}{s.frame(http.StatusText(code)), err.Error()}
	page.Still = code == http.StatusNotFound
	html, _ := render("error", page)
	send(w, code, html)
}
