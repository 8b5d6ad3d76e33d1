package config

import "slices"

// Watermark asks a listed request only for what is newer than the greatest value that one field
// has had.
type Watermark struct {
	// Field is a name in extract.
	Field string
	Slot
	// Start is sent until there is a value; "" sends nothing.
	Start string
}

// seriesKeys declares the rules that link one run to the next.
func seriesKeys() []key[Rules] {
	return []key[Rules]{
		field("record_key", list(plainText()), func(r *Rules) *[]string { return &r.RecordKey },
			"The names in extract whose values tell a record from the others. Unset, expect.records.id does, or else the task."),
		field("watermark", optional(watermarkForm()), func(r *Rules) **Watermark { return &r.Watermark },
			"Asks each listed request only for what is newer than in the runs before."),
	}
}

func watermarkForm() form[Watermark] {
	return object[Watermark]{
		keys: slices.Concat([]key[Watermark]{
			field("field", plainText(), func(w *Watermark) *string { return &w.Field },
				"The name in extract whose greatest value is sent."),
		}, slotKeys(func(w *Watermark) *Slot { return &w.Slot }), []key[Watermark]{
			field("start", plainText(), func(w *Watermark) *string { return &w.Start },
				"The value to send until there is one."),
		}),
		needs: [][]string{{"field"}, slotNames},
	}.form()
}

// Extracts reports whether extract has a value of that name.
func (r *Rules) Extracts(name string) bool { return slices.Contains(r.extractNames(), name) }

func (r *Rules) extractNames() (all []string) {
	for _, f := range r.Extract {
		all = append(all, f.Name)
	}
	return all
}

// checkSeries holds record_key and watermark.field to the names in extract, as each kind of page has them.
func checkSeries(n *node, r *Rules) {
	source := Policy{Rules: *r}
	var keyUsed, markUsed bool // the level's own
	check := func(at *node, rules *Rules, own Rules) {
		if own.RecordKey != nil || len(rules.Extract) > 0 {
			for _, name := range rules.RecordKey {
				requireExtracted(at, "record_key", name, rules)
			}
			keyUsed = keyUsed || own.RecordKey == nil
		}
		if own.Watermark != nil {
			requireExtracted(at, "watermark", own.Watermark.Field, rules)
		} else if rules.Watermark != nil {
			markUsed = markUsed || rules.Extracts(rules.Watermark.Field)
		}
	}
	check(n, r, Rules{})
	for i := range r.Pages {
		check(kindNode(n, i), &source.under(&r.Pages[i]).Rules, r.Pages[i].Rules)
	}
	if n.gives("record_key") && len(r.RecordKey) > 0 && !keyUsed {
		requireExtracted(n, "record_key", r.RecordKey[0], r)
	}
	if n.gives("watermark") && !markUsed {
		requireExtracted(n, "watermark", r.Watermark.Field, r)
	}
}

func requireExtracted(level *node, key, name string, r *Rules) {
	switch {
	case r.Extracts(name):
	case !level.gives(key):
		level.failf("it inherits a %s that names %s, which its extract lacks: give it its own, or set %s to null", key, show(name), key)
	case len(r.Extract) == 0:
		level.get(key).failf("%s is no value of extract: add it there", show(name))
	default:
		level.get(key).failf("%s is no value of extract: %s", show(name), advise(name, r.extractNames()))
	}
}
