package changes

import (
	"bytes"

	"github.com/tidwall/gjson"
)

// In an outage or a block, a site may answer 200 with a notice in place of a page. Rules find little in
// it, but a loose one such as h1 finds its headline. A record that has a key of its own then lacks that.
// One that is known by its page would seem to have changed, so it is told by what is left of it.

// isReplaced reports whether a page's record has kept none of its values: some are lost, and the rest are other text.
func (c *Comparison) isReplaced(p *pair, differing []difference) bool {
	before, now := c.rules.numbered[p.before.Rules], c.rules.numbered[p.now.Rules]
	if now.Rows {
		return false
	}
	var lost, reworded int
	for _, d := range differing {
		switch {
		case editOf(d.name, before, now) != sameRule:
			return false
		case d.lost():
			lost++
		case !isEmpty(d.before) && d.now.Type == gjson.String:
			reworded++
		}
	}
	return lost > 0 && reworded > 0 && lost+reworded == countValues(p.before.Data)
}

func countValues(data []byte) (n int) {
	for _, value := range gjson.ParseBytes(data).ForEach {
		if !isEmpty(value) {
			n++
		}
	}
	return n
}

// isNotice reports whether a record that was found again is taken for a notice. It is if it was replaced, and
// either many others were too, or it has lost half of its values for no reason that a redesign gives.
func (t *tallies) isNotice(p *pair, differing []difference) bool {
	if t.accept || !t.isReplaced(p, differing) {
		return false
	}
	unexplained := 0
	for _, d := range differing {
		if d.lost() && !t.faded(p.scope, d.name) {
			unexplained++
		}
	}
	return t.manyReplaced(p.kind) || unexplained*2 >= countValues(p.before.Data)
}

// repeatsNotice reports whether a record that was not known is the notice that has replaced many others.
func (t *tallies) repeatsNotice(p *pair) bool {
	return !t.accept && t.manyReplaced(p.kind) && bytes.Equal(p.now.Data, t.of[scope{kind: p.kind}].notice)
}

func (t *tallies) manyReplaced(kind string) bool {
	all := t.of[scope{kind: kind}]
	return all != nil && all.replaced >= leastLoss
}
