package alert

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/wire/status"
)

const (
	// quietFor is how long a trouble must stay away to be over.
	quietFor = time.Second
	// mostIncidents bounds those open or with an alert unsent. A trouble past it is announced once there is room.
	mostIncidents = 10_000
	// An incident that has been neither seen nor shown to be over for this long is dropped without a word.
	forgetAfter = 7 * 24 * time.Hour
	resaveEvery = time.Hour
)

// look compares the scheduler's troubles with the open incidents. A last look waits for no quiet.
func (a *Alerter) look(ctx context.Context, last bool) {
	if a.scheduler.Config().Webhook == "" {
		a.current = false
		return
	}
	now := time.Now() // before the question, so that all that follows its answer counts as later
	troubles, err := a.scheduler.Troubles(ctx)
	if err != nil {
		a.current = a.current && a.opts.Local // nobody else can lead a local run
		return
	}
	if !a.current {
		a.load(ctx)
		if !a.current {
			return
		}
	}
	seen := make(map[subject]bool, len(troubles))
	for _, t := range troubles {
		s := subject{Kind: t.Kind, Source: t.Source, Route: t.Route}
		seen[s] = true
		a.see(s, t, now)
	}
	for s, i := range a.open {
		away := now.Sub(i.Alert.LastSeen)
		switch {
		case away > forgetAfter:
			a.close(i, "")
			i.done = true
		case s.Job == "" && !seen[s] && (last || away >= quietFor):
			if ending := a.ending(ctx, i); ending != "" {
				a.close(i, ending)
			}
		}
	}
	a.lookAtJobs(ctx, now, last)
}

// see opens an incident, or brings it up to date.
func (a *Alerter) see(s subject, t status.Trouble, now time.Time) {
	i := a.open[s]
	if i == nil {
		if len(a.incidents) >= mostIncidents {
			return
		}
		i = &incident{Format: Format, Subject: s, Alert: Alert{Incident: strings.ToLower(rand.Text()[:16])}}
		a.incidents, a.open[s] = append(a.incidents, i), i
		a.watch(s)
	}
	i.Alert.describe(t, now)
	if t.Sample.URL != "" && !i.Announced {
		i.Alert.Sample = newSample(t.Sample, a.scheduler.Config().TraceURL, a.opts.Store.URL)
	}
	i.unsaved = i.unsaved || now.Sub(i.savedAt) > resaveEvery
}

// ending says why an incident whose trouble is not listed is over, or "" if that is not known.
func (a *Alerter) ending(ctx context.Context, i *incident) string {
	s := i.Subject
	works := a.workedSince(s, i.Alert.LastSeen)
	switch {
	case works && s.Route != "":
		return "route " + s.Route + " works again"
	case works:
		return "it serves requests again"
	case a.opts.Local:
		return ""
	}
	if _, configured := a.scheduler.Config().Proxy(s.Route); s.Route != "" && !configured {
		return "route " + s.Route + " is no longer in the config"
	}
	source, err := a.scheduler.Source(ctx, s.Source)
	if errors.Is(err, scheduler.ErrNoSource) || err == nil && source.Backlog+source.Retrying+source.InFlight == 0 {
		i.Alert.Queued = 0
		return "no task is waiting for it any more, so it is not known to work"
	}
	return ""
}

func (a *Alerter) close(i *incident, ending string) {
	i.Ending, i.unsaved = ending, true
	delete(a.open, i.Subject)
	a.forget(i.Subject)
}

// adopt takes the incidents in the store for all that are known, but for changes that never reached it.
func (a *Alerter) adopt(stored []*incident) {
	for s := range a.open {
		a.forget(s)
	}
	a.incidents = slices.DeleteFunc(a.incidents, func(i *incident) bool { return !i.unsaved })
	unsaved := map[string]bool{}
	for _, i := range a.incidents {
		unsaved[i.Alert.Incident] = true
	}
	a.incidents = append(a.incidents, slices.DeleteFunc(stored, func(i *incident) bool { return unsaved[i.Alert.Incident] })...)
	slices.SortStableFunc(a.incidents, func(x, y *incident) int { return x.Alert.FirstSeen.Compare(y.Alert.FirstSeen) })

	a.open, a.deadlines = map[subject]*incident{}, deadlines{}
	for _, i := range a.incidents {
		switch first := a.open[i.Subject]; {
		case i.Ending != "" || i.done:
		case first != nil: // two processes each raised it, unknown to the other
			i.Ending, i.unsaved = "it goes on as incident "+first.Alert.Incident, true
		default:
			a.open[i.Subject] = i
			a.watch(i.Subject)
		}
	}
}
