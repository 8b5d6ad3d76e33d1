package changes

import (
	"bytes"

	"github.com/tidwall/gjson"
)

// In an outage or a block, a site may answer 200 with a notice in place of a page. Rules find little in
// it, but a loose one such as h1 finds its headline. A record that is known by its page would then seem to have
// changed, and one whose key is that headline to be gone. Both are told by how little is left of them.

// givesOnlyKey reports whether a page's record has its key and none of the other values that the rules ask for.
func (r *rules) givesOnlyKey(data []byte) bool {
	return !r.Rows && len(r.Key) > 0 && len(r.Fields) > len(r.Key) && countValues(data) == len(r.Key)
}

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

// isNewNotice reports whether a record that was not known is taken for a notice: it is a bare key in the place
// of its page's record, or the same as what has replaced many others.
func (t *tallies) isNewNotice(p *pair) bool {
	if t.accept {
		return false
	}
	if t.emptied.Has(p.now.Task) && t.proof.keyOnly.Has(p.now.Task) {
		return true
	}
	return t.manyReplaced(p.kind) && bytes.Equal(p.now.Data, t.of[scope{kind: p.kind}].notice)
}

func (t *tallies) manyReplaced(kind string) bool {
	all := t.of[scope{kind: kind}]
	return all != nil && all.replaced >= leastLoss
}
