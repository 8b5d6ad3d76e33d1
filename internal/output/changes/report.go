package changes

import (
	"cmp"
	"encoding/json"

	"github.com/tidwall/gjson"
)

// A reporter says what became of each record, and writes what is now known of it.
type reporter struct {
	*Comparison
	tallies *tallies
	known   *knownWriter
	change  func(Change) error
	counts  Counts
}

func (r *reporter) report(p *pair) error {
	if p.rivals > 0 {
		r.warnings.duplicateKey(r.rules.numbered[p.now.Rules], p)
	}
	switch {
	case p.before == nil:
		return r.reportNew(p)
	case p.now == nil:
		return r.reportMissing(p)
	}
	return r.reportFound(p)
}

func (r *reporter) keep(rec *record) { r.known.record(rec, r.rules.numbered[rec.Rules]) }

func (r *reporter) emit(what string, p *pair, rec *record, fields map[string]Values) error {
	return r.change(Change{Change: what, Kind: p.kind, Key: p.key, URL: rec.URL, Data: rec.Data, Fields: fields})
}

func (r *reporter) reportNew(p *pair) error {
	switch {
	case r.tallies.fell(p.scope) && r.tallies.emptied.Has(p.now.Task):
		return nil // the page's own record under another key, which is counted as unverified under its old one
	case r.tallies.isNewNotice(p):
		r.warnings.replaced(p.kind, p.now.URL)
		return nil
	case r.rules.restarted[p.scope]:
		r.counts.Unverified++
		r.keep(p.now)
		return nil
	}
	r.counts.New++
	r.keep(p.now)
	return r.emit(New, p, p.now, nil)
}

func (r *reporter) reportMissing(p *pair) error {
	rec := p.before
	absence := r.proof.absence(rec, r.rules.numbered[rec.Rules])
	switch {
	case absence == notNewer:
		r.counts.Unchanged++
		r.keep(rec)
		return nil
	case (absence == proven || absence == obscured) && r.tallies.fell(p.scope):
		rec.Vanished = true
		r.warnings.vanished(p.kind, rec.URL)
	case absence == proven, absence != unproven && r.accept:
		r.counts.Gone++
		return r.emit(Gone, p, rec, nil)
	}
	r.counts.Unverified++
	r.keep(rec)
	return nil
}

// withhold keeps what was known of a record whose page gave a notice.
func (r *reporter) withhold(p *pair, differing []difference) {
	r.warnings.replaced(p.kind, p.now.URL)
	for _, d := range differing {
		r.warnings.faded(p.kind, r.tallies.fadedIn(p.scope, d), p.now.URL)
	}
	r.counts.Unverified++
	r.keep(p.before)
}

func (r *reporter) reportFound(p *pair) error {
	differing := differences(p.before.Data, p.now.Data)
	if r.tallies.isNotice(p, differing) {
		r.withhold(p, differing)
		return nil
	}
	before, now := r.rules.numbered[p.before.Rules], r.rules.numbered[p.now.Rules]
	var (
		kept   []difference
		fields map[string]Values
	)
	for _, d := range differing {
		faded := r.tallies.fadedIn(p.scope, d)
		switch edit := editOf(d.name, before, now); {
		case edit != otherRule && len(faded) > 0:
			kept, p.now.Faded = append(kept, d), append(p.now.Faded, faded...)
			r.warnings.faded(p.kind, faded, p.now.URL)
		case edit == otherRule, edit == movedRule && r.tallies.of[p.scope].readsOtherwise(d.name):
			r.warnings.fieldChanged(p.kind, d.name, p.now.URL)
		default:
			if fields == nil {
				fields = map[string]Values{}
			}
			fields[d.name] = Values{orNull(d.before), orNull(d.now)}
		}
	}
	if len(kept) > 0 {
		p.now.Data = withValues(p.now.Data, kept)
	}
	r.keep(p.now)
	if fields == nil {
		r.counts.Unchanged++
		return nil
	}
	r.counts.Changed++
	return r.emit(Changed, p, p.now, fields)
}

func orNull(v gjson.Result) json.RawMessage { return json.RawMessage(cmp.Or(v.Raw, "null")) }
