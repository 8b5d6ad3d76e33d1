package config

import "net/url"

// Limits are the settings that bound a source's traffic. They hold no secret, and are stored as JSON.
type Limits struct {
	Rate        Rate        `json:"rate"`
	MaxRate     Rate        `json:"max_rate"`
	Concurrency int         `json:"concurrency"`
	Volume      Volume      `json:"volume"`
	RetryBudget RetryBudget `json:"retry_budget"`
}

// Limits returns the policy's own.
func (p *Policy) Limits() Limits {
	return Limits{p.Rate, p.MaxRate, p.Concurrency, p.Volume, p.RetryBudget}
}

// A Known is what is left of a source whose config is not at hand.
type Known struct {
	Name   string
	URL    *url.URL // one of its own; nil if none is known
	Limits *Limits  // nil for the defaults
}

// FromKnown returns the defaults, with some sources named as they once were. Of several that claim one
// URL, the first has it. The config has no text, so no worker can run it.
func FromKnown(sources []Known) *Config {
	f := fileForm().fresh()
	f.defaults, f.sources, f.hosts = &f.base, map[string]*Policy{}, hostTable{}
	for _, s := range sources {
		if s.URL != nil {
			owner := f.hosts.add(patternOf(s.URL), s.Name)
			if owner != "" {
				continue
			}
		}
		f.sources[s.Name] = f.defaults
		if l := s.Limits; l != nil {
			p := f.base
			p.Rate, p.MaxRate, p.Concurrency, p.Volume, p.RetryBudget = l.Rate, l.MaxRate, l.Concurrency, l.Volume, l.RetryBudget
			f.sources[s.Name] = &p
		}
	}
	return &f.Config
}
