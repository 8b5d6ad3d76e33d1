// Package check finds what is wrong with a config and a list before they are run, and forecasts
// how long the job will take. It sends nothing and changes nothing.
package check

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/base/idset"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/input"
	"github.com/heed/heed/internal/scheduler/plan"
	"github.com/heed/heed/internal/web/botauth"
	"github.com/heed/heed/internal/web/content"
)

// A report gives at most this many of each, however long the list.
const (
	shownSources  = 20
	shownExamples = 10
)

// Options are what a run would be given.
type Options struct {
	Config    *config.Config
	Lists     input.Lists // with no Args, only the config is checked
	Notes     []plan.Note // what earlier runs learned
	LookupEnv func(name string) (string, bool)
	Now       time.Time
}

// A Report is what a check found.
type Report struct {
	OK             bool     `json:"ok"`
	UnsetVariables []string `json:"unset_variables,omitempty"`
	BadLines       int      `json:"bad_lines"`
	Problems       []string `json:"problems,omitempty"` // of the first bad lines
	// Warnings are the first of the settings that are valid but unlikely to work. They leave OK as it is.
	Warnings []string `json:"warnings,omitempty"`

	Tasks      int `json:"tasks"`
	Duplicates int `json:"duplicates"`
	Sources    int `json:"sources"`
	// Unused are the first of the config's sources that no task belongs to, which may be a mistyped host.
	Unused []string `json:"unused_sources,omitempty"`

	// Kinds says which kinds of page the tasks are, at the sources that have any.
	Kinds []Kind `json:"kinds,omitempty"`

	// Time is the whole job's: its sources are fetched side by side.
	Time
	Slowest []Forecast `json:"slowest_sources,omitempty"` // the slowest first
}

// Run checks. A list that cannot be read is an error, and a bad line is part of the report.
func Run(ctx context.Context, o Options) (r Report, err error) {
	r.UnsetVariables, err = Variables(o.Config, o.LookupEnv)
	if err != nil {
		return Report{}, err
	}
	sources := o.Config.Names()
	if len(o.Lists.Args) > 0 {
		counts, err := r.read(ctx, o)
		if err != nil {
			return Report{}, err
		}
		r.forecast(o, counts)
		sources = slices.AppendSeq(slices.Clip(sources), maps.Keys(counts))
	}
	r.Warnings = volumeWarnings(o.Config, sources)
	r.OK = len(r.UnsetVariables) == 0 && r.BadLines == 0
	return r, nil
}

// Variables lists those that a config reads and that are not set. If all are, a signing key that cannot be used is an error.
func Variables(c *config.Config, lookupEnv func(name string) (string, bool)) (unset []string, err error) {
	for _, name := range c.Variables() {
		if _, set := lookupEnv(name); !set {
			unset = append(unset, name)
		}
	}
	if c.Signature != nil && len(unset) == 0 {
		_, err = botauth.NewSigner(*c.Signature, lookupEnv)
	}
	return unset, exit.Usage(err)
}

// read counts the tasks of each source.
func (r *Report) read(ctx context.Context, o Options) (map[string]int, error) {
	feed, err := input.OpenFeed(ctx, o.Lists)
	if err != nil {
		return nil, err
	}
	defer feed.Close()
	var seen idset.Set
	counts := map[string]int{}
	for batch, err := range feed.Batches(ctx) {
		if err != nil {
			return nil, err
		}
		for _, row := range batch.Shard.Filter(o.Config, slices.Concat(batch.Parts...)) {
			if row.Problem != "" {
				r.BadLines++
				if r.BadLines <= shownExamples {
					r.Problems = append(r.Problems, row.Problem)
				}
				continue
			}
			isNew := seen.Add(content.ListedID(o.Config, nil, row.Task))
			if !isNew {
				r.Duplicates++
				continue
			}
			source := o.Config.SourceAt(row.URL)
			r.Tasks++
			counts[source]++
			r.countKind(o.Config, source, row.URL)
		}
	}
	return counts, nil
}

func (r *Report) forecast(o Options, counts map[string]int) {
	notes := plan.FileNotes(o.Now, o.Config, o.Notes)
	r.Sources = len(counts)
	for source, n := range counts {
		f := forecast(source, n, o.Config.Policy(source), notes[source], o.Now)
		r.FastestMS, r.SlowestMS = max(r.FastestMS, f.FastestMS), max(r.SlowestMS, f.SlowestMS)
		r.Growing, r.Suspended = r.Growing || f.Growing, r.Suspended || f.Suspended
		if at, _ := slices.BinarySearchFunc(r.Slowest, f, slowestFirst); at < shownSources {
			r.Slowest = slices.Insert(r.Slowest, at, f)[:min(len(r.Slowest)+1, shownSources)]
		}
	}
	for _, name := range o.Config.Names() {
		if counts[name] == 0 && len(r.Unused) < shownExamples && o.Lists.Shard.Count <= 1 {
			r.Unused = append(r.Unused, name)
		}
	}
}

func slowestFirst(a, b Forecast) int {
	if a.Suspended != b.Suspended {
		if a.Suspended {
			return -1
		}
		return 1
	}
	return cmp.Or(cmp.Compare(b.SlowestMS, a.SlowestMS), strings.Compare(a.Source, b.Source))
}
