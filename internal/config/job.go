package config

import (
	"net/url"
	"slices"
	"sync"
)

// JobRules are the rules that a job brings to a fleet.
type JobRules struct {
	text     []byte
	defaults Rules
	sources  map[string]*Rules
	hosts    hostTable
}

// ParseJob reads a config in the ordinary shape that holds only the keys of
// [Rules]. Limits and ${NAME} are refused: they are for
// whoever runs the fleet to set.
func ParseJob(name string, text []byte) (*JobRules, error) {
	var r JobRules
	text, err := read(name, text, jobForm(), &r)
	if err != nil {
		return nil, err
	}
	r.text = text
	return &r, nil
}

// LoadJob is [ParseJob] for the file at path.
func LoadJob(path string) (*JobRules, error) {
	text, err := readFile(path)
	if err != nil {
		return nil, err
	}
	return ParseJob(path, text)
}

// Text returns the rules in UTF-8, whatever the file was saved as.
func (r *JobRules) Text() string { return string(r.text) }

// For returns the rules for an absolute URL, to pass to [Policy.With]. They go
// by the job's own hosts, not by the fleet's sources. A nil r has none.
func (r *JobRules) For(u *url.URL) *Rules {
	if r == nil {
		return nil
	}
	if source, listed := r.hosts.sourceOf(u); listed {
		return r.sources[source]
	}
	return &r.defaults
}

// AnyRules is [Config.AnyRules] for a job. A nil r has none.
func (r *JobRules) AnyRules(test func(*Rules) bool) bool {
	if r == nil {
		return false
	}
	for _, rules := range r.sources {
		if rules.Any(test) {
			return true
		}
	}
	return r.defaults.Any(test)
}

var jobForm = sync.OnceValue(func() form[JobRules] {
	ruleNames, policyNames, fileNames := names(ruleKeys()), names(policyKeys()), names(fileKeys())
	elsewhere := func(name string) string {
		switch {
		case name == "hosts":
			return hostsInDefaults
		case slices.Contains(ruleNames, name):
			return belowTheTop
		case name == "defaults" || name == "sources":
			return atTheTop
		case slices.Contains(policyNames, name), slices.Contains(fileNames, name):
			return "a job may set only " + either(ruleNames) + ": the rest belongs in the scheduler's config"
		}
		return ""
	}
	rules := object[Rules]{keys: ruleKeys(), check: checkRules, elsewhere: elsewhere}
	oneSource := sourceForm(rules)
	sources := form[JobRules]{read: func(n *node, r *JobRules) {
		r.hosts = hostTable{}
		r.sources = readSources(n, oneSource, r.defaults, r.hosts)
	}}
	return object[JobRules]{
		keys: []key[JobRules]{
			field("defaults", rules.form(), func(r *JobRules) *Rules { return &r.defaults }, "The rules for every URL."),
			section("sources", sources, func(r *JobRules) { r.sources = nil }, "Rules for some hosts, by name."),
		},
		elsewhere: elsewhere,
		anchors:   true,
	}.form()
})
