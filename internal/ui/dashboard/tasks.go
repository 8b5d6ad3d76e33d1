package dashboard

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/ui/history"
	"github.com/heed/heed/internal/ui/progress"
	"github.com/heed/heed/internal/ui/view"
	"github.com/heed/heed/pkg/tasks"
)

// anyOutcome takes completed tasks too, which a filter with no outcome leaves out.
const anyOutcome = "any"

// A taskFilter picks tasks of a job. An empty field does not narrow it.
type taskFilter struct {
	Job, Outcome, Code, Source string
	Reason                     string // the start of one
	Query                      string // part of a URL, a source's name or a reason
	Skip                       int
}

// Href is the address of the list.
func (f taskFilter) Href() string {
	query := url.Values{"outcome": {f.Outcome}, "code": {f.Code}, "source": {f.Source}, "reason": {f.Reason}, "q": {f.Query}, "skip": {strconv.Itoa(f.Skip)}}
	maps.DeleteFunc(query, func(name string, values []string) bool { return values[0] == "" || name == "skip" && f.Skip == 0 })
	return strings.TrimSuffix(jobHref(f.Job)+"/tasks?"+query.Encode(), "?")
}

// reasons links each row to its tasks, and to its example.
func (f taskFilter) reasons(rows []progress.ReasonRow) (reasons []view.Reason) {
	for _, row := range rows {
		f.Outcome, f.Code, f.Reason, f.Skip = string(row.Outcome), row.Code, strings.TrimSuffix(history.Clip(row.Reason), "…"), 0
		if row.Rest {
			f.Reason = ""
		}
		reasons = append(reasons, view.Reason{ReasonRow: row, List: f.Href(), Href: taskHref(f.Job, row.ID.String())})
	}
	return reasons
}

func (f taskFilter) matcher() func(*delivery.Result) bool {
	words, address := history.Fold(f.Query), history.Loose(f.Query)
	return func(r *delivery.Result) bool {
		outcome := f.Outcome == anyOutcome || f.Outcome == string(r.Outcome) || f.Outcome == "" && r.Outcome != tasks.Completed
		if !outcome || f.Code != "" && r.Code != f.Code || f.Source != "" && r.Source != f.Source || !strings.HasPrefix(r.Reason, f.Reason) {
			return false
		}
		return words == "" || slices.ContainsFunc([]string{r.URL, r.FinalURL, r.Source, r.Code, r.Reason}, func(text string) bool {
			text = history.Fold(text)
			return strings.Contains(text, words) || address != "" && strings.Contains(text, address)
		})
	}
}

// A sourceCount is a source's share of a list of tasks.
type sourceCount struct {
	Name, Href string
	Count      int
}

type tasksPage struct {
	frame
	Filter         taskFilter
	Narrowed       bool
	Warnings       []journal.Warning // the job's, unless the list is narrowed
	Counts         journal.Counts    // of all that match
	Tasks          []delivery.Result
	First, Last    int // their numbers, from 1
	Reasons        []view.Reason
	Sources        []sourceCount
	MoreSources    int
	Previous, Next string
}

func (s *server) taskList(w http.ResponseWriter, r *http.Request) error {
	skip, _ := strconv.Atoi(r.FormValue("skip"))
	return s.showTasks(w, r, http.StatusOK, taskFilter{
		Job: r.PathValue("job"), Outcome: r.FormValue("outcome"), Code: r.FormValue("code"), Source: r.FormValue("source"),
		Reason: r.FormValue("reason"), Query: strings.TrimSpace(r.FormValue("q")), Skip: max(skip, 0),
	})
}

// showTasks answers with the status ifNone when nothing matches. It reads the whole record, so its page does not refresh itself.
func (s *server) showTasks(w http.ResponseWriter, r *http.Request, ifNone int, f taskFilter) error {
	p := tasksPage{frame: s.stillFrame(r, "Tasks of "+f.Job), Filter: f, Narrowed: f != taskFilter{Job: f.Job, Skip: f.Skip}}
	if err := s.inTurn(r.Context(), func() error { return s.gather(r.Context(), &p) }); err != nil {
		return err
	}
	if !p.Narrowed {
		job, err := s.Scheduler.Job(r.Context(), f.Job)
		if err != nil {
			return err
		}
		p.Warnings = job.Warnings
	}
	p.First, p.Last = f.Skip+1, f.Skip+len(p.Tasks)
	if previous := f; f.Skip > 0 {
		previous.Skip = max(f.Skip-pageLength, 0)
		p.Previous = previous.Href()
	}
	if next := f; p.Last < p.Counts.Discovered {
		next.Skip = p.Last
		p.Next = next.Href()
	}
	if p.Counts.Discovered == 0 {
		return showAs(w, ifNone, "tasks", p)
	}
	return show(w, "tasks", p)
}

// gather fills a page from the lines that results.jsonl would have.
func (s *server) gather(ctx context.Context, p *tasksPage) error {
	o, err := s.current(ctx, p.Filter.Job)
	if err != nil {
		return err
	}
	var reasons delivery.Reasons
	matches, bySource := p.Filter.matcher(), map[string]int{}
	for result, err := range delivery.Results(ctx, s.Store, p.Filter.Job, o) {
		if err != nil {
			return err
		}
		if !matches(&result) {
			continue
		}
		if p.Counts.Discovered >= p.Filter.Skip && len(p.Tasks) < pageLength {
			p.Tasks = append(p.Tasks, result)
		}
		p.Counts.Add(result.Outcome, 1)
		bySource[strings.Clone(result.Source)]++
		if result.Outcome != tasks.Completed {
			reasons.Add(&result)
		}
	}
	p.Reasons = p.Filter.reasons(progress.ReasonRows(reasons.List(), p.Counts, reasonsListed))
	delete(bySource, "") // lines that are not URLs
	names := slices.SortedFunc(maps.Keys(bySource), func(a, b string) int { return cmp.Or(cmp.Compare(bySource[b], bySource[a]), cmp.Compare(a, b)) })
	for _, name := range names[:min(len(names), reasonsListed)] {
		only := p.Filter
		only.Source, only.Skip = name, 0
		p.Sources = append(p.Sources, sourceCount{name, only.Href(), bySource[name]})
	}
	p.MoreSources = len(names) - len(p.Sources)
	return nil
}

type taskCard struct {
	*history.Story
	Command string
}

type taskPage struct {
	frame
	Job   string
	Cards []taskCard
	More  bool // other tasks may have the URL too
}

// task shows the tasks that have a URL or an id, or else lists those that have it as a part.
func (s *server) task(w http.ResponseWriter, r *http.Request) error {
	ctx, job, query := r.Context(), r.PathValue("job"), strings.TrimSpace(r.FormValue("q"))
	o, err := s.current(ctx, job)
	if err != nil {
		return err
	}
	var stories []*history.Story
	err = s.inTurn(ctx, func() (err error) {
		stories, err = history.Find(ctx, s.Store, job, query)
		return err
	})
	if err != nil {
		return err
	}
	if len(stories) == 0 {
		return s.showTasks(w, r, http.StatusNotFound, taskFilter{Job: job, Outcome: anyOutcome, Query: query})
	}
	p := taskPage{frame: s.stillFrame(r, stories[0].Result.URL), Job: job, More: len(stories) == history.MaxStories}
	for _, story := range stories {
		story.Link(p.traceURL)
		if wait, waiting := o.Waits.BySource[story.Result.Source]; waiting {
			story.Await(wait.Code, wait.Reason, wait.Until)
		}
		p.Cards = append(p.Cards, taskCard{story, p.Explain(job, story.Result.ID.String())})
	}
	return show(w, "task", p)
}
