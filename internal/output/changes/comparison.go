package changes

import (
	"bytes"
	"cmp"
	"io"
	"slices"

	"github.com/goccy/go-json"
	"github.com/tidwall/gjson"

	"github.com/heed/heed/internal/base/extsort"
	"github.com/heed/heed/internal/record/journal"
)

// sortMemory is how much of the records is sorted at a time.
const sortMemory = 32 << 20

// Options describe a comparison.
type Options struct {
	// These are empty files, in which it sorts.
	PageScratch, RecordScratch extsort.Scratch
	// Accept takes a fall in coverage as true.
	Accept bool
}

// A Comparison compares one run with what was known before it.
type Comparison struct {
	accept   bool
	rules    ruleBook
	proof    *proof
	records  *extsort.Sorter
	warnings warnings
	sortKey  []byte
}

// Start returns a Comparison that has no pages yet.
func Start(o Options) *Comparison {
	return &Comparison{
		accept: o.Accept, rules: newRuleBook(), warnings: warnings{index: map[topic]int{}},
		proof: newProof(o.PageScratch), records: extsort.New(o.RecordScratch, sortMemory),
	}
}

// Add takes in one task of the run. They may come in any order.
func (c *Comparison) Add(p *Page) error {
	if err := c.proof.add(p); err != nil || p.Fate != Read {
		return err
	}
	by := c.rules.note(p)
	if by == nil {
		return nil
	}
	if len(p.Records) == 0 && !by.Rows {
		c.proof.unkeyed.Add(p.ID) // the page is still there, and may only have changed its markup
	}
	for i := range p.Records {
		r := p.record(i)
		r.Rules = by.Number
		key := r.key(&by.Shape)
		if key == "" {
			c.proof.unkeyed.Add(p.ID)
			c.warnings.keyMissing(by, p.URL)
			continue
		}
		if by.givesOnlyKey(r.Data) {
			c.proof.keyOnly.Add(p.ID)
		}
		if err := c.sort(by.Kind, key, fromThisRun, r); err != nil {
			return err
		}
	}
	return nil
}

// key returns what tells the record from the others under some rules, or "" if it lacks any part of that.
func (r *record) key(by *journal.Shape) string {
	switch {
	case len(by.Key) == 0 && by.ByID:
		return r.ID
	case len(by.Key) == 0:
		return r.Task.String()
	}
	parts := make([]string, len(by.Key))
	for name, value := range gjson.ParseBytes(r.Data).ForEach {
		if i := slices.Index(by.Key, name.Str); i >= 0 {
			parts[i] = value.String()
		}
	}
	switch {
	case slices.Contains(parts, ""):
		return ""
	case len(parts) == 1:
		return parts[0]
	}
	list, _ := json.MarshalWithOption(parts, json.DisableHTMLEscape()) // strings cannot fail
	return string(list)
}

// The last byte of a sort key. What was known comes before what this run found.
const (
	fromBefore byte = iota
	fromThisRun
)

// sort files a record under its kind, host and key. The key's zero bytes are escaped, so that nothing
// can sort between the records of one key.
func (c *Comparison) sort(kind, key string, from byte, r *record) error {
	value, err := json.MarshalWithOption(r, json.DisableHTMLEscape())
	if err != nil {
		return err
	}
	k := append(append(c.sortKey[:0], kind...), 0)
	k = append(append(k, hostOf(r.URL)...), 0)
	k = append(k, bytes.ReplaceAll([]byte(key), zero, escapedZero)...)
	k = append(k, 0, from)
	c.sortKey = k
	return c.records.Add(c.sortKey, value)
}

var zero, escapedZero = []byte{0}, []byte{0, 0xff}

// An Output is where a comparison's findings go.
type Output struct {
	Known  io.Writer // takes the next known file
	Change func(Change) error
}

// Finish compares the pages that were added with a known file, which is nil for a first run. whole
// says that the run has all of its list.
func (c *Comparison) Finish(known io.Reader, whole bool, out Output) (Counts, []journal.Warning, error) {
	if known != nil {
		if err := readKnown(known, c.proof.addKnown, c.addKnown); err != nil {
			return Counts{}, nil, err
		}
	}
	next, err := newKnownWriter(out.Known)
	if err != nil {
		return Counts{}, nil, err
	}
	if err := c.proof.settle(whole, next); err != nil {
		return Counts{}, nil, err
	}
	t := newTallies(c)
	if known != nil {
		if err := c.eachPair(t.add); err != nil {
			return Counts{}, nil, err
		}
		t.finish()
	}
	r := &reporter{Comparison: c, tallies: t, known: next, change: out.Change}
	if err := c.eachPair(r.report); err != nil {
		return Counts{}, nil, err
	}
	return r.counts, c.warnings.all, next.Close()
}

// addKnown files an earlier record by today's rules, so that a new record_key or a kind's new name loses nothing.
func (c *Comparison) addKnown(r *record, made *rules) error {
	made = c.rules.intern(made)
	r.Rules = made.Number
	host := hostOf(r.URL)
	today := c.rules.successor(host, made)
	if today == nil {
		c.warnings.kindRemoved(made, r.URL)
		return nil
	}
	key := r.key(&today.Shape)
	if key == "" {
		c.rules.restarted[scope{today.Kind, host}] = true
		c.warnings.keyChanged(today, r.URL)
		return nil
	}
	return c.sort(today.Kind, key, fromBefore, r)
}

// A scope is the records of one kind at one host or, with no host, at all.
type scope struct{ kind, host string }

// A pair is one key's record as it was known, and as this run found it. Either may be nil.
type pair struct {
	scope
	key         string
	before, now *record
	rivals      int // other records of this run with the key, and other values
}

// eachPair visits the keys in the order of their kinds and hosts.
func (c *Comparison) eachPair(visit func(*pair) error) error {
	var (
		p    *pair
		name []byte // p's sort key, less its last two bytes
	)
	err := c.records.Each(func(key, value []byte) error {
		from := key[len(key)-1]
		key = key[:len(key)-2]
		if p != nil && !bytes.Equal(key, name) {
			if err := visit(p); err != nil {
				return err
			}
			p = nil
		}
		if p == nil {
			name = append(name[:0], key...)
			parts := bytes.SplitN(key, zero, 3)
			p = &pair{scope: scope{string(parts[0]), string(parts[1])}, key: string(bytes.ReplaceAll(parts[2], escapedZero, zero))}
		}
		r := &record{}
		if err := json.Unmarshal(value, r); err != nil {
			return err
		}
		p.add(r, from)
		return nil
	})
	if err != nil || p == nil {
		return err
	}
	return visit(p)
}

func (p *pair) add(r *record, from byte) {
	switch {
	case from == fromBefore:
		if p.before == nil || precedes(r, p.before) {
			p.before = r
		}
		return
	case p.now == nil:
		p.now = r
		return
	case !bytes.Equal(r.Data, p.now.Data):
		p.rivals++
	}
	if mine, other := p.likeness(r), p.likeness(p.now); mine > other || mine == other && precedes(r, p.now) {
		p.now = r
	}
}

// likeness ranks the records that share a key, so that the order in which pages came makes no change.
func (p *pair) likeness(r *record) (points int) {
	if p.before != nil && bytes.Equal(r.Data, p.before.Data) {
		points += 2
	}
	if p.before != nil && r.Task == p.before.Task {
		points++
	}
	return points
}

func precedes(a, b *record) bool {
	return cmp.Or(cmp.Compare(a.URL, b.URL), bytes.Compare(a.Data, b.Data)) < 0
}
