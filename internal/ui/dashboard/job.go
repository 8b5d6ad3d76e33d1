package dashboard

import (
	"errors"
	"net/http"

	"github.com/heed/heed/internal/record/audit"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/ui/history"
	"github.com/heed/heed/internal/ui/progress"
	"github.com/heed/heed/internal/ui/view"
	"github.com/heed/heed/internal/wire/status"
)

const sourcesListed, reasonsListed = 50, 20

type jobPage struct {
	frame
	Job          status.Job
	Compared     bool // with the run before it
	Missing      int
	Waits        []*wait
	Next         []todo
	Reading      bool // the journal has not been read to its end
	All          *history.Record
	Chart        *view.Chart
	Lines        []view.Line
	SourceCount  int
	Reasons      []view.Reason
	Ways         []view.Table
	Groups       view.Groups
	Kinds        map[string]journal.Counts
	Fields       map[string]audit.Fields
	LinksSkipped map[string]int
}

func (s *server) job(w http.ResponseWriter, r *http.Request) error {
	job, err := s.Scheduler.Job(r.Context(), r.PathValue("job"))
	if err != nil {
		return err
	}
	p := jobPage{frame: s.frame(r, job.Name), Job: job, Missing: job.Discovered - job.Completed}
	p.Waits = p.waits(job)
	return s.showDigest(w, r, job, "", func(f *followed) ([]byte, error) {
		d := f.Digest()
		var names []string
		for _, source := range d.Sources() {
			names = append(names, source.Name)
		}
		names = names[:min(len(names), sourcesListed)]
		if err := f.complete(r.Context(), names); err != nil {
			return nil, err
		}
		for _, name := range names {
			line := view.NewLine(name, d)
			line.Href = historyHref(job.Name, name)
			p.Lines = append(p.Lines, line)
		}
		p.Reading, p.All, p.Chart, p.SourceCount = !f.whole, &d.Record, view.NewChart(&d.Timeline, nil, p.Now), d.SourceCount()
		p.Reasons, p.Ways = taskFilter{Job: job.Name}.reasons(progress.ReasonRows(d.Reasons(), d.Ended, reasonsListed)), view.Ways(&d.Record)
		p.Fields, p.LinksSkipped = d.Audit.Fields(), d.Audit.LinksSkipped()
		p.Kinds, p.Groups = view.Kinds(d), view.NewGroups(d, sourceHref)
		p.Compared, err = s.isCompared(r.Context(), job, f)
		if err != nil {
			return nil, err
		}
		p.Next = p.next(job, p.Compared)
		return render("job", p)
	})
}

// showDigest sends a page that is made of a digest. A slow client keeps nobody else from the digest.
func (s *server) showDigest(w http.ResponseWriter, r *http.Request, job status.Job, source string, page func(*followed) ([]byte, error)) error {
	html, err := s.digests.render(r.Context(), s.Store, job, source, page)
	if err == nil {
		send(w, http.StatusOK, html)
	}
	return err
}

type historyPage struct {
	frame
	Job     string
	Ended   journal.Counts
	Missing string // the link to its tasks that did not complete
	Wait    *wait
	Retry   todo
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
	filter := taskFilter{Job: job.Name, Source: name}
	p := historyPage{frame: s.frame(r, name), Job: job.Name, Missing: filter.Href()}
	if live, err := s.Scheduler.Source(r.Context(), name); err == nil {
		p.Wait = p.wait(live.Wait, job.Name)
	}
	page := func(f *followed) ([]byte, error) {
		if f.Digest().Lacks(name) {
			return nil, errNotKept
		}
		p.Reading = !f.whole
		if source := f.Digest().Source(name); source != nil {
			p.Source, p.Ended = new(view.NewSource(source, p.Now)), source.Ended
			p.Source.Reasons = filter.reasons(progress.ReasonRows(source.Reasons(), source.Ended, reasonsListed))
			p.Source.Command = p.Explain(job.Name, "--source", name)
		}
		if p.Ended.Failed > 0 && job.State != status.Cancelled {
			p.Retry.Buttons = p.buttons(button{Action: "retry", Label: "Retry this source's failed tasks", Job: job.Name, Source: name})
		}
		return render("history", p)
	}
	err = s.showDigest(w, r, job, "", page)
	if errors.Is(err, errNotKept) {
		return s.showDigest(w, r, job, name, page)
	}
	return err
}
