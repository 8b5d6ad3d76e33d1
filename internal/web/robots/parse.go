package robots

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// longestDelay keeps an absurd Crawl-delay from overflowing a time.Duration.
const longestDelay = 365 * 24 * time.Hour

// Parse returns what body asks of userAgent, by its [Name]. It
// never fails and never returns nil: lines that it cannot read are skipped.
//
// Only MaxSize bytes are read, less a line that the limit cuts short, since
// half a rule says something else than the whole.
func Parse(body []byte, userAgent string) *Rules {
	if len(body) >= MaxSize {
		body = body[:bytes.LastIndexAny(body[:MaxSize], "\r\n")+1]
	}
	p := parser{agent: Name(userAgent), seen: map[string]bool{}}
	text := string(body)
	for _, b := range []string{"\xEF", "\xBB", "\xBF"} { // a byte order mark, or what is left of one
		text = strings.TrimPrefix(text, b)
	}
	for line := range strings.FieldsFuncSeq(text, func(c rune) bool { return c == '\n' || c == '\r' }) {
		p.read(splitLine(line))
	}

	rules := p.anyone
	if p.named {
		rules = p.own
	}
	rules.Sitemaps = p.sitemaps
	slices.SortFunc(rules.Paths, precedence)
	rules.Paths = slices.Compact(rules.Paths)
	return &rules
}

// A parser gathers the groups for one agent and those for *. A group is a run
// of User-agent lines and the rules after it.
type parser struct {
	agent       string
	own, anyone Rules
	named       bool // some group names the agent, so those for * do not apply

	forOwn, forAnyone bool // whom the current group is for
	inRules           bool // the current group has had a rule

	// The same for Crawl-delay. Under the RFC it does not end a run of
	// User-agent lines, but its author means it only for those just above it.
	delayOwn, delayAnyone, inDelay bool

	sitemaps []string
	seen     map[string]bool
}

func (p *parser) read(key, value string) {
	switch key {
	case "user-agent", "useragent", "user agent":
		p.addAgent(value)
	case "allow":
		p.addRule(true, value)
	case "disallow", "dissallow", "disalow", "dissalow", "diasllow", "disallaw":
		p.addRule(false, value)
	case "crawl-delay", "crawldelay", "crawl delay":
		p.addDelay(parseDelay(value))
	case "sitemap", "site-map":
		value = strings.ToValidUTF8(value, "\uFFFD")
		if value != "" && !p.seen[value] {
			p.seen[value] = true
			p.sitemaps = append(p.sitemaps, strings.Clone(value))
		}
	}
}

func (p *parser) addAgent(name string) {
	if p.inRules || p.inDelay {
		p.delayOwn, p.delayAnyone, p.inDelay = false, false, false
	}
	if p.inRules {
		p.forOwn, p.forAnyone, p.inRules = false, false, false
	}
	switch {
	case name == "*" || strings.HasPrefix(name, "* ") || strings.HasPrefix(name, "*\t"):
		p.forAnyone, p.delayAnyone = true, true
	case p.agent != "" && Name(name) == p.agent:
		p.forOwn, p.delayOwn, p.named = true, true, true
	}
}

func (p *parser) addRule(allow bool, path string) {
	p.inRules = true
	if path == "" || !p.forOwn && !p.forAnyone {
		return
	}
	// The clone lets go of the file, which the rules outlive.
	rule := Rule{Allow: allow, Pattern: strings.Clone(canonicalPattern(path))}
	if p.forOwn {
		p.own.Paths = append(p.own.Paths, rule)
	}
	if p.forAnyone {
		p.anyone.Paths = append(p.anyone.Paths, rule)
	}
}

// addDelay keeps the longest of the delays that apply.
func (p *parser) addDelay(d time.Duration) {
	p.inDelay = true
	if p.delayOwn {
		p.own.Delay = max(p.own.Delay, d)
	}
	if p.delayAnyone {
		p.anyone.Delay = max(p.anyone.Delay, d)
	}
}

// splitLine returns a line's key, in lower case, and its value. It forgives a
// missing colon between exactly two words.
func splitLine(line string) (key, value string) {
	line, _, _ = strings.Cut(line, "#")
	key, value, ok := strings.Cut(line, ":")
	if !ok {
		words := strings.Fields(line)
		if len(words) != 2 {
			return "", ""
		}
		key, value = words[0], words[1]
	}
	return strings.ToLower(strings.TrimSpace(key)), strings.Trim(value, " \t")
}

// parseDelay reads seconds, with a decimal point or comma, or a duration such
// as "500ms". Anything else is 0.
func parseDelay(s string) time.Duration {
	s, _, _ = strings.Cut(s, " ")
	if d, err := time.ParseDuration(s); err == nil {
		return min(max(d, 0), longestDelay)
	}
	s = strings.Replace(s, ",", ".", 1)
	if strings.Trim(s, "0123456789.") != "" {
		return 0
	}
	seconds, _ := strconv.ParseFloat(s, 64) // 0 if unreadable, +Inf if too large
	return time.Duration(min(seconds, longestDelay.Seconds()) * float64(time.Second))
}

// precedence puts longer patterns first and, among equals, Allow first, as the alphabet does.
func precedence(a, b Rule) int {
	return cmp.Or(cmp.Compare(len(b.Pattern), len(a.Pattern)), cmp.Compare(a.directive(), b.directive()), cmp.Compare(a.Pattern, b.Pattern))
}
