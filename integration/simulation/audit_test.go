package simulation

import (
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/tasks"
)

// An ending names the end of one task's round.
type ending struct {
	url   string
	round int
}

// results reads each URL's latest ending from the store. No ending that was read before may have changed.
func (j *job) results() (map[string]*journal.End, error) {
	ctx := context.Background()
	record, err := journal.Open(ctx, j.disk, j.name)
	if err != nil {
		return nil, err
	}
	var tally journal.Tally
	latest, all := map[string]*journal.End{}, map[ending]tasks.Outcome{}
	for e, err := range record.Journal.Events(ctx) {
		if err != nil {
			return nil, err
		}
		if tally.Add(e) && e.End != nil {
			latest[e.End.Task.URL], all[ending{e.End.Task.URL, e.End.Round}] = e.End, e.End.Outcome
		}
	}
	for key, told := range j.told {
		if all[key] != told {
			j.broke(nothingLost, "%s was %s, and is now %q", key.url, told, all[key])
		}
	}
	j.told = all
	return latest, nil
}

func (j *job) peek() {
	if !j.auditing.TryRLock() {
		return
	}
	defer j.auditing.RUnlock()
	if _, err := j.results(); err != nil {
		j.broke(nothingLost, "the results of job %s cannot be read: %v", j.name, err)
	}
}

// audit compares a finished job's record with its list, with what the sites saw, and with what the leader said.
func (j *job) audit(said status.Job) {
	results, err := j.results()
	if err != nil {
		j.broke(nothingLost, "the results of job %s cannot be read: %v", j.name, err)
		return
	}
	var urls []string
	for _, task := range j.list {
		urls = append(urls, task.URL)
		_, kind := jobAndKind(task.URL)
		leaf := withKind(task.URL, leafPage)
		if end := results[task.URL]; kind == hubPage && end != nil && end.Outcome == tasks.Completed && (!j.cancelled || results[leaf] != nil) {
			urls = append(urls, leaf)
		}
	}
	var counts journal.Counts
	for _, url := range urls {
		if end := results[url]; end == nil {
			j.broke(nothingLost, "%s has no outcome", url)
		} else {
			counts.Add(end.Outcome, 1)
			j.auditTask(end)
		}
	}
	if counts != said.Counts || len(results) != len(urls) {
		j.broke(nothingLost, "job %s has %d results, with %+v for its tasks; the leader said %+v", j.name, len(results), counts, said.Counts)
	}
}

func (j *job) auditTask(end *journal.End) {
	url := end.Task.URL
	_, kind := jobAndKind(url)
	asked := j.web.timesAsked(url)
	if kind == orderPage && asked > 1 {
		j.broke(nothingLost, "%s was POSTed %d times", url, asked)
	}
	if end.Outcome == tasks.Completed {
		if body, err := j.body(end.Answer.Body); body != bodyOf(url) || asked == 0 {
			j.broke(nothingLost, "%s is completed after %d requests, with the body %q (%v)", url, asked, body, err)
		}
		if kind == leafPage && end.LinksCut != 1 && !j.cancelled {
			j.broke(missingSaid, "%s has one link that lies too deep, and %d are counted", url, end.LinksCut)
		}
	}
	want, promise := tasks.Completed, rightBlame
	switch {
	case j.cancelled && end.Outcome == tasks.Excluded:
		return
	case kind == orderPage && end.Code == tasks.CodeOutcomeUnknown:
		return
	case end.Code == ticket.CodeLeaseLost && end.Attempts >= 3: // in case it is what kills them
		return
	case kind == privatePage:
		want, promise = tasks.Excluded, refusalHolds
	case kind == refusedPage, kind == gonePage:
		want, promise = tasks.Failed, refusalHolds
	}
	if end.Outcome != want {
		j.broke(promise, "%s is %s after %d attempts and %d requests: %s: %s", url, end.Outcome, end.Attempts, asked, end.Code, end.Reason)
	}
}

func (j *job) body(ref bodies.Ref) (string, error) {
	place, err := ref.Place(j.name)
	if err != nil {
		return "", err
	}
	r, err := bodies.Reader{Store: j.disk}.Open(context.Background(), place)
	if err != nil {
		return "", err
	}
	defer func() { _ = r.Close() }()
	body, err := io.ReadAll(r)
	return string(body), err
}

// checkRedisIsSmall fails if the tasks that wait are in Redis: only those that are about to be sent may be.
func (w *world) checkRedisIsSmall() {
	released, _ := w.redis.SCard("heed:released")
	if most := sites * (concurrency + 3*rate); released > most {
		w.broke(waitingFree, "%d tickets are released, and %d would be enough", released, most)
	}
}

// jobObjects lists all that the store holds of any job.
func (w *world) jobObjects() []string {
	return slices.Concat(keys(w.disk, "jobs/"), keys(w.disk, "names/"), keys(w.disk, "deleting/"))
}

// checkRoomIsFreed fails if anything stays in the store once every job has been deleted. A leader looks for
// remains as its term begins, which comes sooner than its next hourly look.
func (w *world) checkRoomIsFreed() {
	if leader := w.leader(); leader != nil && len(w.jobObjects()) > 0 {
		w.crash(leader)
	}
	if !eventually(time.Minute, func() bool { return len(w.jobObjects()) == 0 }) {
		w.t.Errorf("every job is deleted, and the store still holds %v", w.jobObjects())
	}
}

// checkIdle fails if a fleet with no work still holds a ticket, a report or a slot.
func (w *world) checkIdle() {
	var held []string
	idle := func() bool {
		held = nil
		for _, key := range w.redis.Keys() {
			busy := strings.HasPrefix(key, "heed:gate:") && strings.Trim(w.redis.HGet(key, "busy"), "0") != ""
			if busy || key == "heed:released" || key == "heed:reports" || strings.HasPrefix(key, "heed:running:") {
				held = append(held, key)
			}
		}
		for _, p := range w.all()[schedulers:] {
			if worker := p.worker.Load(); worker == nil || worker.Busy() > 0 {
				held = append(held, p.name)
			}
		}
		return len(held) == 0
	}
	if !eventually(time.Minute, idle) {
		w.broke(waitingFree, "with no work left, these are not idle: %v", held)
	}
}
