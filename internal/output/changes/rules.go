package changes

import (
	"slices"
	"strings"

	"github.com/goccy/go-json"

	"github.com/heed/heed/internal/record/journal"
)

// A ruleBook holds the rules of this run and of earlier ones, and says how the one led to the other.
type ruleBook struct {
	numbered []*rules
	byText   map[string]*rules
	known    map[*rules]*rules // those of the known file, as numbered here
	hosts    map[string]*hostRules
	// restarted are the records whose earlier ones cannot be told apart by today's rules. None of them is new.
	restarted map[scope]bool
}

// hostRules are the rules that this run has read one host's pages by.
type hostRules struct {
	kinds      []string
	extracting []*rules // one for each kind
}

func newRuleBook() ruleBook {
	return ruleBook{byText: map[string]*rules{}, known: map[*rules]*rules{}, hosts: map[string]*hostRules{}, restarted: map[scope]bool{}}
}

// note returns the rules of a page that was read, or nil if it extracts nothing.
func (b *ruleBook) note(p *Page) *rules {
	if p.Trail.Sitemap { // it is of no kind, whatever the rules
		return nil
	}
	name := hostOf(p.URL)
	host := b.hosts[name]
	if host == nil {
		host = &hostRules{}
		b.hosts[strings.Clone(name)] = host
	}
	if len(p.Kinds) > 0 {
		host.kinds = p.Kinds
	}
	if p.Shape == nil {
		return nil
	}
	by := b.number(rules{Kind: p.Kind, Kinds: p.Kinds, Shape: *p.Shape})
	if !slices.ContainsFunc(host.extracting, func(r *rules) bool { return r.Kind == p.Kind }) {
		host.extracting = append(host.extracting, by)
	}
	return by
}

func (b *ruleBook) number(r rules) *rules {
	r.Number = 0
	text, _ := json.Marshal(&r) // it was read from JSON
	if same := b.byText[string(text)]; same != nil {
		return same
	}
	r.Number = len(b.numbered)
	b.numbered, b.byText[string(text)] = append(b.numbered, &r), &r
	return &r
}

// intern gives rules from the known file their number in this comparison.
func (b *ruleBook) intern(r *rules) *rules {
	if b.known[r] == nil {
		b.known[r] = b.number(*r)
	}
	return b.known[r]
}

// successor returns today's rules for a host's records that were made by old. They are old itself if
// this run read no such page, and nil if the kind has left the config.
func (b *ruleBook) successor(name string, old *rules) *rules {
	host := b.hosts[name]
	if host == nil {
		return old
	}
	var added []*rules
	for _, r := range host.extracting {
		switch {
		case r.Kind == old.Kind:
			return r
		case !slices.Contains(old.Kinds, r.Kind):
			added = append(added, r)
		}
	}
	// Pages that no kind takes are of the kind "", which goes only when kinds are first named.
	stays := slices.Contains(host.kinds, old.Kind) || old.Kind == "" && (len(old.Kinds) > 0 || len(host.kinds) == 0)
	switch {
	case stays:
		return old
	case len(added) == 1: // it has been renamed
		return added[0]
	case len(added) == 0 && slices.ContainsFunc(host.kinds, func(kind string) bool { return !slices.Contains(old.Kinds, kind) }):
		return old // it may have been renamed to a kind of which no page was read
	}
	for _, r := range added {
		b.restarted[scope{r.Kind, name}] = true
	}
	return nil
}

// An edit is how the rule for one field differs between two runs.
type edit int

const (
	sameRule  edit = iota
	movedRule      // it looks elsewhere, as after a redesign, perhaps for the same value
	otherRule      // it was added or removed, or gives another form
)

func editOf(name string, before, now *rules) edit {
	if before == now || len(before.Fields) == 0 { // nothing is known of the first release's rules
		return sameRule
	}
	old, had := before.field(name)
	today, has := now.field(name)
	switch {
	case had != has:
		return otherRule
	case old.Form == 0 || today.Form == 0:
		return sameRule
	case old.Form != today.Form:
		return otherRule
	case old.Place != today.Place:
		return movedRule
	}
	return sameRule
}

func (r *rules) field(name string) (journal.FieldShape, bool) {
	i := slices.IndexFunc(r.Fields, func(f journal.FieldShape) bool { return f.Name == name })
	if i < 0 {
		return journal.FieldShape{}, false
	}
	return r.Fields[i], true
}
