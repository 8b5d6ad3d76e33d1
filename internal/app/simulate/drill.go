package simulate

import (
	"context"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/heed/heed/internal/app/run"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/wire/status"
)

// DrillTime is long enough for the default settings to get over all but a block.
const DrillTime = 30 * time.Second

type scenario struct {
	name, about string
	pages       int
	trouble     func() Trouble
}

var scenarios = []scenario{
	{"limit", "429s above 4 a second, with no word of the limit", 60, func() Trouble { return Limit(4) }},
	{"outage", "502s for 8 seconds", 30, func() Trouble { return Outage(8 * time.Second) }},
	{"block", "403s for 8 seconds", 30, func() Trouble { return Block(8 * time.Second) }},
	{"flaky", "a 500 for every fifth page, and two for every twentieth", 60, Flaky},
	{"retry_after", "a 429 that asks for 15 seconds", 30, func() Trouble { return Pause(15 * time.Second) }},
}

// A Subject is the settings under test.
type Subject struct {
	Name   string
	Policy *config.Policy
}

// A DrillReport is how one subject fared.
type DrillReport struct {
	Config string `json:"config"`
	// LeftOut names the subject's settings that the drill does not play.
	LeftOut   []string `json:"left_out,omitempty"`
	Scenarios []Score  `json:"scenarios"`
}

// Totals counts the pages of all scenarios, and those that were lost.
func (r DrillReport) Totals() (pages, lost int) {
	for _, s := range r.Scenarios {
		pages, lost = pages+s.Pages, lost+s.Lost
	}
	return pages, lost
}

// Drill plays every scenario for every subject at once, each on a site of its own, for at most
// maxTime. If ctx ends first, it fails.
//
// The user's config is never run. A new one is written from the settings that decide how trouble is
// met, and names only the simulated sites, so no host, proxy, credential or webhook can come along.
func Drill(ctx context.Context, subjects []Subject, maxTime time.Duration) ([]DrillReport, error) {
	reports := make([]DrillReport, len(subjects))
	group, playing := errgroup.WithContext(ctx)
	for i, subject := range subjects {
		group.Go(func() (err error) {
			reports[i] = DrillReport{Config: subject.Name, LeftOut: leftOut(subject.Policy)}
			reports[i].Scenarios, err = play(playing, subject.Policy, scenarios, maxTime)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return reports, nil
}

func play(ctx context.Context, p *config.Policy, scenarios []scenario, maxTime time.Duration) ([]Score, error) {
	var (
		sites = map[string]*Site{}
		urls  []string
	)
	for _, s := range scenarios {
		site, err := StartSite(s.trouble())
		if err != nil {
			return nil, err
		}
		defer site.Close()
		sites[s.name], urls = site, append(urls, site.Products(s.pages)...)
	}
	c, err := drillConfig(p, sites)
	if err != nil {
		return nil, err
	}
	results, err := fetchResults(ctx, c, urls, maxTime)
	if err != nil {
		return nil, err
	}
	var scores []Score
	for _, s := range scenarios {
		score := Score{Scenario: s.name, About: s.about, Pages: s.pages}
		score.count(sites[s.name].Hits(), results[s.name])
		scores = append(scores, score)
	}
	return scores, nil
}

// fetchResults returns the results by source, and keeps no delivery.
func fetchResults(ctx context.Context, c *config.Config, urls []string, maxTime time.Duration) (map[string][]delivery.Result, error) {
	out, err := os.MkdirTemp("", "heed-drill-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(out) }()
	running, stop := context.WithCancel(ctx)
	defer stop()
	_, err = fetch(running, c, urls, run.Options{Out: out, MaxTime: maxTime, Watcher: idleStopper{time.Now().Add(maxTime), stop}})
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, err
	}
	results := map[string][]delivery.Result{}
	for r, err := range delivery.ReadResults(out) {
		if err != nil {
			return nil, err
		}
		results[r.Source] = append(results[r.Source], r)
	}
	return results, nil
}

// An idleStopper stops a drill in which nothing more can happen before its end.
type idleStopper struct {
	end  time.Time
	stop func()
}

func (r idleStopper) Progress(j status.Job) {
	if j.InFlight == 0 && j.NextTry.After(r.end) {
		r.stop()
	}
}

func (idleStopper) Notice(string) {}
