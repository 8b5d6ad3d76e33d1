package dashboard

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"

	"github.com/heed/heed/internal/api"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/ui/progress"
	"github.com/heed/heed/internal/wire/status"
)

// maxForm bounds the body of an action, which holds a few names.
const maxForm = 64 << 10

var (
	errForbidden = errors.New("nothing was done")
	errReadOnly  = fmt.Errorf("%w: this token can only look, and acting needs one from HEED_TOKEN", errForbidden)
)

// A button asks for an action on a job or a source.
type button struct{ Action, Label, Job, Source, File string }

// An action is something that an operator can do.
type action struct {
	// do returns the number of tasks that it touched, if it counts them.
	do func(ctx context.Context, s Scheduler, b button) (int, error)
	// question, if set, must be answered first, because the action cannot be undone.
	question, consequence, confirm string
	// applies reports whether there is still any point in the question.
	applies func(ctx context.Context, s Scheduler, b button) (bool, error)
	done    string
}

var actions = map[string]action{
	"pause":  {do: command(scheduler.Pause), done: "The source is paused until it is resumed."},
	"resume": {do: command(scheduler.Resume), done: "The source is resumed. A wait that its server asked for still holds."},
	"forget": {
		do: command(scheduler.Forget), done: "What was learned of the source is forgotten.",
		question: "Forget what was learned of %s?", confirm: "Forget it",
		consequence: "Its learned limit and volume cap are dropped, with any block or open circuit. heed may be refused again as it finds them anew.",
		applies: func(ctx context.Context, s Scheduler, b button) (bool, error) {
			_, err := s.Source(ctx, b.Source)
			return true, err
		},
	},
	"retry": {do: func(ctx context.Context, s Scheduler, b button) (int, error) {
		return s.Retry(ctx, b.Job, scheduler.Filter{Source: b.Source})
	}},
	"cancel": {
		do:   func(ctx context.Context, s Scheduler, b button) (int, error) { return 0, s.Cancel(ctx, b.Job) },
		done: "The job is cancelled.", question: "Cancel job %s?", confirm: "Cancel the job",
		consequence: "Its unfinished tasks are excluded, and it cannot be resumed or retried. What it has fetched is kept.",
		applies: func(ctx context.Context, s Scheduler, b button) (bool, error) {
			job, err := s.Job(ctx, b.Job)
			return job.State != status.Finished && job.State != status.Cancelled, err
		},
	},
}

func command(c scheduler.Command) func(context.Context, Scheduler, button) (int, error) {
	return func(ctx context.Context, s Scheduler, b button) (int, error) { return 0, s.Command(ctx, b.Source, c) }
}

// page is that of the job or the source.
func (b button) page() string {
	if b.Job != "" {
		return jobHref(b.Job) + "?"
	}
	return sourceHref(b.Source) + "&"
}

// pressed reads the button behind a request, and refuses one that may not act.
func (s *server) pressed(w http.ResponseWriter, r *http.Request, action string) (button, error) {
	r.Body = http.MaxBytesReader(w, r.Body, maxForm)
	b := button{Action: action, Job: r.PostFormValue("job"), Source: r.PostFormValue("source"), File: r.PostFormValue("file")}
	var err error
	switch {
	case new(http.CrossOriginProtection).Check(r) != nil:
		err = fmt.Errorf("%w: the request came from another site", errForbidden)
	case s.access(r) != api.FullAccess:
		err = errReadOnly
	}
	if err != nil {
		s.logAction(r, b, err)
	}
	return b, err
}

type confirmPage struct {
	frame
	Consequence, Back string
	Button            button
}

// confirm asks an action's question.
func (s *server) confirm(w http.ResponseWriter, r *http.Request) error {
	a := actions[r.PathValue("action")]
	b := button{Action: r.PathValue("action"), Label: a.confirm, Job: r.FormValue("job"), Source: r.FormValue("source")}
	if a.question == "" || (b.Job == "") == (b.Source == "") {
		return errNotFound
	}
	if s.access(r) != api.FullAccess {
		return errReadOnly
	}
	switch applies, err := a.applies(r.Context(), s.Scheduler, b); {
	case err != nil:
		return err
	case !applies:
		return redirect(w, r, b.page())
	}
	return show(w, "confirm", confirmPage{s.stillFrame(r, fmt.Sprintf(a.question, b.Job+b.Source)), a.consequence, b.page(), b})
}

func (s *server) act(w http.ResponseWriter, r *http.Request) error {
	a, known := actions[r.PathValue("action")]
	if !known {
		return errNotFound
	}
	b, err := s.pressed(w, r, r.PathValue("action"))
	if err != nil {
		return err
	}
	if b.Job+b.Source == "" {
		return fmt.Errorf("%w: the action names no job or source", scheduler.ErrInvalid)
	}
	if a.question != "" && r.PostFormValue("confirmed") == "" {
		// The question has an address of its own, since a browser cannot go back to the answer to a POST.
		return redirect(w, r, "/confirm/"+b.Action+"?"+url.Values{"job": {b.Job}, "source": {b.Source}}.Encode())
	}
	n, err := a.do(r.Context(), s.Scheduler, b)
	s.logAction(r, b, err)
	if err != nil {
		return err
	}
	s.sources.clear()
	s.groups.clear()
	return redirect(w, r, b.page()+url.Values{"done": {b.Action}, "n": {strconv.Itoa(n)}}.Encode())
}

// notice says what the action before this page did. Its words are ours, whatever the address holds.
func notice(r *http.Request) string {
	query := r.URL.Query()
	if query.Get("done") != "retry" {
		return actions[query.Get("done")].done
	}
	if n, _ := strconv.Atoi(query.Get("n")); n > 0 {
		return "Retrying " + progress.Plural(n, "task") + "."
	}
	return "No task can be retried. A line that is not a URL never is, nor is an unsafe request whose answer was lost."
}

func (s *server) logAction(r *http.Request, b button, err error) {
	user, _, _ := r.BasicAuth()
	if s.Tokens.Access(user) != api.NoAccess { // a token, typed into the wrong field
		user = "[redacted]"
	}
	attrs := []slog.Attr{slog.String("action", b.Action)}
	for _, field := range [][2]string{
		{"job", b.Job}, {"source", b.Source}, {"file", b.File}, {"user", user}, {"from", r.RemoteAddr}, {"forwarded_for", r.Header.Get("X-Forwarded-For")},
	} {
		if field[1] != "" {
			attrs = append(attrs, slog.String(field[0], fmt.Sprintf("%.256s", field[1])))
		}
	}
	switch {
	case err != nil:
		s.Log.LogAttrs(r.Context(), slog.LevelWarn, "an action on the dashboard was refused", append(attrs, slog.String("error", err.Error()))...)
	case s.Dir != "": // a local run prints only warnings
		s.Log.LogAttrs(r.Context(), slog.LevelWarn, "an operator acted on the dashboard", attrs...)
	default:
		s.Log.LogAttrs(r.Context(), slog.LevelInfo, "an operator acted on the dashboard", attrs...)
	}
}
