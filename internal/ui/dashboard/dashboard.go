// Package dashboard shows a fleet as it works: its incidents, jobs, sources and workers, and the
// attempts of any task.
//
// With a full token an operator can also act, by forms that no other site can send. Its pages load nothing from
// other hosts and run only the one script that refreshes them, and what a site sent is served only
// as plain text or as a download.
package dashboard

import (
	"bytes"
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
	"github.com/heed/heed/internal/ui/progress"
	"github.com/heed/heed/internal/ui/view"
	"github.com/heed/heed/internal/wire/status"
)

// A Scheduler is what the dashboard asks of a *scheduler.Scheduler.
type Scheduler interface {
	Leader() (address string, self bool)
	Config() *config.Config
	Job(ctx context.Context, name string) (status.Job, error)
	Jobs(ctx context.Context, after string, limit int) ([]status.Job, error)
	Source(ctx context.Context, name string) (status.Source, error)
	Sources(ctx context.Context, after string, limit int) ([]status.Source, error)
	Groups(ctx context.Context) ([]status.Group, error)
	Fleet(ctx context.Context) (status.Fleet, error)
	Troubles(ctx context.Context) ([]status.Trouble, error)
	SourceNames(ctx context.Context) ([]string, error)
	Foremost(ctx context.Context, limit int) ([]status.Source, error)
	WhyNotLeading() error

	api.Recorder
	Retry(ctx context.Context, job string, f scheduler.Filter) (int, error)
	Cancel(ctx context.Context, job string) error
	Command(ctx context.Context, source string, c scheduler.Command) error
}

// Options describe what a dashboard shows.
type Options struct {
	Scheduler Scheduler
	Schedules api.Lister[status.Schedule] // nil for a local run
	Store     store.Reader
	Tokens    *api.Tokens // the passwords. With none, whoever is on this machine may look and act
	// Dir is the delivery of a local run, which holds its evidence. It is empty for a fleet.
	Dir string
	Log *slog.Logger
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
		"tasksHref":    func(job, outcome string) string { return taskFilter{Job: job, Outcome: outcome}.Href() },
		"headline":     status.Headline,
		"ofJob":        status.OfJob,
		"found":        progress.Outcome,
		"timeLeft":     progress.TimeLeft,
	})
)

var errNotFound = errors.New("there is no such page")

type server struct {
	Options
	digests *digests
	sources listCache[status.Source]
	groups  listCache[status.Group]
	usage   usage
	turn    chan struct{} // its one place is held while a whole journal is read
}

// New returns the handler of the dashboard, to be served at "/". On a standby, it passes requests
// on to the leader.
func New(o Options) http.Handler {
	s, mux := &server{Options: o, digests: newDigests(), turn: make(chan struct{}, 1)}, http.NewServeMux()
	for pattern, handle := range map[string]func(http.ResponseWriter, *http.Request) error{
		"GET /{$}":                 s.overview,
		"GET /jobs":                s.jobList,
		"GET /jobs/{job}":          s.job,
		"GET /jobs/{job}/source":   s.sourceHistory,
		"GET /jobs/{job}/task":     s.task,
		"GET /jobs/{job}/evidence": s.evidence,
		"GET /jobs/{job}/tasks":    s.taskList,
		"GET /jobs/{job}/changes":  s.changes,
		"GET /search":              s.search,
		"GET /confirm/{action}":    s.confirm,
		"POST /actions/{action}":   s.act,
		"POST /actions/download":   s.download,
		"GET /sources":             s.sourceList,
		"GET /source":              s.source,
		"GET /":                    func(http.ResponseWriter, *http.Request) error { return errNotFound },
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { s.fail(w, r, handle(w, r)) })
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.access(r) == api.NoAccess {
			s.turnAway(w)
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
	h.Set("Referrer-Policy", "same-origin") // with no-referrer, a browser would hide the Origin of our own forms too
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("Cache-Control", "no-store")
}

// A frame is what every page has around its own content.
type frame struct {
	view.Commands
	Title  string
	Now    time.Time
	InJob  string // the job that the page is about, and that its search looks in
	Notice string // what the action before it did
	CanAct bool
	// NeedsToken says that a command from the page works only with a token.
	NeedsToken bool
	Still      bool // it does not refresh itself
	Down       bool // the fleet cannot say how it stands

	traceURL string
}

func (s *server) frame(r *http.Request, title string) frame {
	return frame{
		Commands: s.commands(r), Title: title, Now: time.Now(), InJob: r.PathValue("job"), Notice: notice(r),
		CanAct: s.access(r) == api.FullAccess, NeedsToken: s.Dir == "" && !s.Tokens.Empty(), traceURL: s.Scheduler.Config().TraceURL,
	}
}

func (s *server) stillFrame(r *http.Request, title string) frame {
	f := s.frame(r, title)
	f.Still = true
	return f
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

func show[T any](w http.ResponseWriter, page string, data T) error {
	return showAs(w, http.StatusOK, page, data)
}

// showAs sends a whole page, or else nothing.
func showAs[T any](w http.ResponseWriter, code int, page string, data T) error {
	html, err := render(page, data)
	if err == nil {
		send(w, code, html)
	}
	return err
}

func redirect(w http.ResponseWriter, r *http.Request, to string) error {
	http.Redirect(w, r, to, http.StatusSeeOther)
	return nil
}

type errorPage struct {
	frame
	Message, Advice string
}

// fail answers with an error, if there is one.
func (s *server) fail(w http.ResponseWriter, r *http.Request, err error) {
	if err == nil || r.Context().Err() != nil {
		return
	}
	p, code := errorPage{frame: s.stillFrame(r, "Not found"), Message: err.Error()}, http.StatusNotFound
	switch {
	case errors.Is(err, scheduler.ErrNoJob):
		p.Title, p.Advice, p.InJob = "This job is not there", "It has been deleted, or its name is mistyped.", ""
	case errors.Is(err, errNotFound), errors.Is(err, scheduler.ErrNoSource):
	case errors.Is(err, errForbidden):
		p.Title, code = "Not allowed", http.StatusForbidden
	case errors.Is(err, scheduler.ErrConflict), errors.Is(err, scheduler.ErrInvalid):
		p.Title, code = "That cannot be done", http.StatusConflict
	case errors.Is(err, scheduler.ErrDamaged):
		p.Title, p.Advice, code = "This job is damaged", status.Advice(status.JobDamaged), http.StatusConflict
	case errors.Is(err, scheduler.ErrNotLeading):
		p.Title, p.Down, code = "Nothing can be fetched", true, http.StatusServiceUnavailable
		p.Advice = "Work goes on by itself once a scheduler leads. After a restart, that takes as long as reading the unfinished jobs."
		if cause := s.Scheduler.WhyNotLeading(); cause != nil {
			p.Message, p.Advice = cause.Error(), "Fix that cause. Nothing is lost, and work then goes on by itself."
		}
	default:
		p.Title, p.Down, code = "Something went wrong", true, http.StatusInternalServerError
		s.Log.Warn("a page of the dashboard failed", "path", r.URL.Path, "error", err)
	}
	p.Still = !p.Down || r.Method != http.MethodGet
	_ = showAs(w, code, "error", p)
}
