package dashboard

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/heed/heed/internal/ui/history"
	"github.com/heed/heed/internal/ui/view"
	"github.com/heed/heed/internal/wire/status"
)

const sourcesListed, reasonsListed = 50, 20

type jobPage struct {
	frame
	Job         status.Job
	Waits       []wait
	Next        []todo
	Reading     bool // the journal has not been read to its end
	All         *history.Record
	Chart       *view.Chart
	Lines       []view.Line
	MoreSources bool
	Reasons     []view.Reason
	Ways        []view.Table
}

func (s *server) job(w http.ResponseWriter, r *http.Request) error {
	job, err := s.Scheduler.Job(r.Context(), r.PathValue("job"))
	if err != nil {
		return err
	}
	p := jobPage{frame: s.frame(job.Name), Job: job, Waits: s.waits(job), Next: s.next(job)}
	return s.showDigest(w, r, job, "", func(d *history.Digest, whole bool) ([]byte, error) {
		p.Reading, p.All, p.Chart = !whole, &d.Record, view.NewChart(&d.Timeline, nil, p.Now)
		p.Reasons, p.Ways = reasons(job.Name, &d.Record), view.Ways(&d.Record)
		sources := d.Sources()
		p.MoreSources = len(sources) > sourcesListed
		for _, source := range sources[:min(len(sources), sourcesListed)] {
			line := view.NewLine(source.Name, source.Ended, source)
			line.Href = historyHref(job.Name, source.Name)
			p.Lines = append(p.Lines, line)
		}
		return render("job", p)
	})
}

// showDigest sends a page that is made of a digest. A slow client keeps nobody else from the digest.
func (s *server) showDigest(w http.ResponseWriter, r *http.Request, job status.Job, source string, page func(*history.Digest, bool) ([]byte, error)) error {
	var html []byte
	err := s.digests.use(r.Context(), s.Store, job, source, func(d *history.Digest, whole bool) (err error) {
		html, err = page(d, whole)
		return err
	})
	if err == nil {
		send(w, http.StatusOK, html)
	}
	return err
}

func reasons(job string, r *history.Record) (reasons []view.Reason) {
	all := r.Reasons()
	for _, reason := range all[:min(len(all), reasonsListed)] {
		reasons = append(reasons, view.Reason{Reason: reason.Reason, Href: taskHref(job, reason.ID.String())})
	}
	return reasons
}

type historyPage struct {
	frame
	Job     string
	Wait    *wait
	Reading bool
	Source  *view.Source // nil if the job has no history of it
}

var errNotKept = errors.New("the job's digest lacks some of the source's history")

// sourceHistory takes a source from the job's digest, and reads the journal for that source alone
// only if the job has too many for that.
func (s *server) sourceHistory(w http.ResponseWriter, r *http.Request) error {
	name := r.FormValue("name")
	if name == "" {
		return errNotFound
	}
	job, err := s.Scheduler.Job(r.Context(), r.PathValue("job"))
	if err != nil {
		return err
	}
	p := historyPage{frame: s.frame(name), Job: job.Name}
	if live, err := s.Scheduler.Source(r.Context(), name); err == nil && live.Wait != nil {
		p.Wait = &wait{*live.Wait, s.cure(live.Wait.Code, name, job.Name)}
	}
	page := func(d *history.Digest, whole bool) ([]byte, error) {
		source := d.Source(name)
		if d.Crowded() && (source == nil || source.Partial) {
			return nil, errNotKept
		}
		p.Reading = !whole
		if source != nil {
			p.Source = new(view.NewSource(source, p.Now))
			p.Source.Reasons, p.Source.Command = reasons(job.Name, &source.Record), s.explain(job.Name, "--source", name)
		}
		return render("history", p)
	}
	err = s.showDigest(w, r, job, "", page)
	if errors.Is(err, errNotKept) {
		err = s.showDigest(w, r, job, name, page)
	}
	return err
}

type taskPage struct {
	frame
	Job, Command string
	Stories      []*history.Story
}

// task searches the whole journal, so its page does not refresh itself, and searches take turns.
func (s *server) task(w http.ResponseWriter, r *http.Request) error {
	ctx, query := r.Context(), strings.TrimSpace(r.FormValue("q"))
	job := r.PathValue("job")
	waits, err := s.Scheduler.Waits(ctx, job)
	if err != nil {
		return err
	}
	select {
	case s.search <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	stories, err := history.Find(ctx, s.Store, job, query)
	<-s.search
	if err != nil {
		return err
	}
	if len(stories) == 0 {
		return fmt.Errorf("%w: job %s has no task with that URL or id", errNotFound, job)
	}
	for _, story := range stories {
		story.Link(s.Scheduler.Config().TraceURL)
		if i := slices.IndexFunc(waits, func(w status.Wait) bool { return w.Source == story.Result.Source }); i >= 0 {
			story.Await(waits[i].Code, waits[i].Reason, waits[i].Until)
		}
	}
	p := taskPage{frame: s.frame(stories[0].Result.URL), Job: job, Stories: stories, Command: s.explain(job, stories[0].Result.ID.String())}
	p.Still = true
	return show(w, "task", p)
}
