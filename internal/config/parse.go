package config

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/heed/heed/internal/base/version"
)

// Overrides are the flags of a run: a level above defaults, and below the
// sources that the file names. A zero field is not set.
type Overrides struct {
	Rate, MaxRate Rate
	Concurrency   int
	MaxBody       int64
}

func (o Overrides) check() error {
	if start, limit := completeRates(o.Rate, o.MaxRate); start.PerSecond() > limit.PerSecond() {
		return fmt.Errorf("--rate %s is above --max-rate %s", o.Rate, o.MaxRate)
	}
	if o.Concurrency < 0 || o.Concurrency > maxConcurrency {
		return fmt.Errorf("--concurrency %d is out of range: want 1 to %d", o.Concurrency, maxConcurrency)
	}
	return nil
}

func (o Overrides) apply(p Policy) Policy {
	if o.Rate != (Rate{}) || o.MaxRate != (Rate{}) {
		p.Rate, p.MaxRate = completeRates(o.Rate, o.MaxRate)
	}
	p.Concurrency = cmp.Or(o.Concurrency, p.Concurrency)
	p.MaxBody = cmp.Or(o.MaxBody, p.MaxBody)
	return p
}

// Overrides returns those that the config was parsed with.
func (c *Config) Overrides() Overrides { return c.overrides }

// Load parses the file at path. With no path, it returns the defaults.
func Load(path string, o Overrides) (*Config, error) {
	if path == "" {
		return Parse("", nil, o)
	}
	text, err := readFile(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, text, o)
}

// readFile reads no more than it takes to tell that a file is too large.
func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("reading the config: %w", err)
	}
	defer func() { _ = f.Close() }()
	text, err := io.ReadAll(io.LimitReader(f, MaxSize+1))
	if err != nil {
		return nil, fmt.Errorf("reading the config: %w", err)
	}
	return text, nil
}

// Parse reads a config; an empty one is all defaults. name stands for the file
// in messages. Each fault in the text is an [*Error].
func Parse(name string, text []byte, o Overrides) (*Config, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	f := fileForm().fresh()
	f.overrides = o
	text, err := read(name, text, fileForm(), &f)
	if err != nil {
		return nil, err
	}
	f.text, f.defaults = text, new(o.apply(f.base))
	return &f.Config, nil
}

// A file is a Config being read.
type file struct {
	Config
	// base is what defaults says, before the overrides.
	base Policy
}

var fileForm = sync.OnceValue(func() form[file] {
	policyNames := names(policyKeys())
	return object[file]{
		keys:    fileKeys(),
		anchors: true,
		elsewhere: func(name string) string {
			if slices.Contains(policyNames, name) {
				return belowTheTop
			}
			return ""
		},
	}.form()
})

func fileKeys() []key[file] {
	var keys []key[file]
	elsewhere := func(name string) string {
		switch {
		case name == "hosts":
			return hostsInDefaults
		case slices.Contains(names(keys), name):
			return atTheTop
		}
		return ""
	}
	policy := object[Policy]{keys: policyKeys(), check: checkPolicy, elsewhere: elsewhere}
	defaults, oneSource, pool := policy.form(), sourceForm(policy), poolForm()

	readDefaults := func(n *node, f *file) {
		defaults.read(n, &f.base)
		f.checkLevels(n)
	}
	readNamed := func(n *node, f *file) {
		f.hosts = hostTable{}
		f.sources = readSources(n, oneSource, f.overrides.apply(f.base), f.hosts)
		f.checkLevels(n.children...)
	}
	oneGroup := groupForm()
	readGroups := func(n *node, f *file) { f.readGroups(n, oneGroup) }
	readPools := func(n *node, f *file) { f.readPools(n, pool) }

	keys = []key[file]{
		field("user_agent", scalar(anyText(), parseUserAgent).or("heed/"+version.String()), func(f *file) *string { return &f.UserAgent },
			"The User-Agent of every request; add your contact."),
		field("robots_agent", scalar(anyText(), parseRobotsAgent), func(f *file) *string { return &f.RobotsAgent },
			"The name that robots.txt is matched on. Unset, it is the bot's name in the User-Agent that is sent."),
		field("signature", optional(signatureForm()), func(f *file) **Signature { return &f.Signature },
			"Signs every request, so that sites can tell who is calling (Web Bot Auth)."),
		field("allow_networks", list(scalar(anyText(), parseNetwork)), func(f *file) *[]netip.Prefix { return &f.AllowNetworks },
			"Private ranges that may be fetched, as CIDRs."),
		field("alerts", alertsForm(), func(f *file) *Alerts { return &f.Alerts },
			"Where alerts go."),
		field("trace_url", scalar(anyText(), parseTraceURL), func(f *file) *string { return &f.TraceURL },
			"Makes trace ids into links: a URL that holds {id}."),
		field("retention", duration(), func(f *file) *time.Duration { return &f.Retention },
			"How long a fleet keeps a finished job. Unset, jobs are kept."),
		section("pools", form[file]{schema: entrySchema(pool.schema), read: readPools}, func(f *file) { f.Pools = nil },
			"Sets of proxies, by name."),
		section("groups", form[file]{schema: entrySchema(oneGroup.schema), read: readGroups}, func(f *file) { f.groups = nil },
			"Limits that several sources pass together, by name."),
		section("defaults", form[file]{schema: defaults.schema, read: readDefaults}, func(f *file) { f.base = defaults.fresh() },
			"The settings of every source."),
		section("sources", form[file]{schema: entrySchema(oneSource.schema), read: readNamed}, func(f *file) { f.sources = nil },
			"Sources with settings of their own, by name."),
	}
	return keys
}

// What is said of a good key in the wrong place.
const (
	atTheTop        = "it belongs at the top of the file, with no indent"
	belowTheTop     = "it belongs under defaults, or under a source"
	hostsInDefaults = "it belongs under a source: defaults are for every host"
)

// checkLevels applies the rules that need more of the file than one level.
func (f *file) checkLevels(levels ...*node) {
	pools := slices.Sorted(maps.Keys(f.Pools))
	for _, n := range levels {
		checkSecrets(n)
		checkPool(n, pools)
	}
}

const maxPools, maxPoolName = 1000, 64

var poolName = regexp.MustCompile(`^[\pL\pN_.-]+$`)

func (f *file) readPools(n *node, poolForm form[Pool]) {
	f.Pools, f.proxies = map[string]*Pool{}, map[string]Proxy{}
	for _, entry := range n.entries(maxPools) {
		if !poolName.MatchString(entry.key) || utf8.RuneCountInString(entry.key) > maxPoolName {
			entry.fail("a pool's name is a word of letters, digits, - and _")
			continue
		}
		pool := poolForm.fresh()
		poolForm.read(entry, &pool)
		nameProxies(entry.key, pool.Proxies)
		for _, proxy := range pool.Proxies {
			f.proxies[proxy.Name] = proxy
		}
		f.Pools[entry.key] = &pool
	}
}
