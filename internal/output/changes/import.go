package changes

import (
	"io"
	"iter"

	"github.com/heed/heed/internal/base/idset"
)

// Key returns what tells one of a page's records from the others, if its rules name anything for that.
func (p *Page) Key(index int) string {
	if p.Shape == nil || len(p.Shape.Key) == 0 && !p.Shape.ByID {
		return ""
	}
	return p.record(index).key(p.Shape)
}

func (p *Page) record(index int) *record {
	r := &record{
		Task: p.ID, Parent: p.Parent, URL: p.URL, Source: p.Source, Data: p.Records[index],
		Listed: p.listed(), Watermarked: p.Trail.Watermark.Field != "",
	}
	if index < len(p.RecordIDs) {
		r.ID = p.RecordIDs[index]
	}
	return r
}

// Import writes the known file of a run that was compared with nothing, and so has none. It goes
// through pages twice.
func Import(to io.Writer, pages iter.Seq2[*Page, error]) error {
	var leading idset.Set
	for p, err := range pages {
		if err != nil {
			return err
		}
		leading.Add(p.Parent)
	}
	known, err := newKnownWriter(to)
	if err != nil {
		return err
	}
	book := newRuleBook()
	for p, err := range pages {
		if err != nil {
			return err
		}
		if p.Fate == Read || p.Fate == Failed {
			known.write(knownLine{Page: &knownPage{
				ID: p.ID, Parent: p.Parent, Leads: leading.Has(p.ID), Rows: p.Shape != nil && p.Shape.Rows, Records: len(p.Records) > 0,
			}})
		}
		if len(p.Records) == 0 {
			continue
		}
		by := book.note(p)
		for i := range p.Records {
			r := p.record(i)
			r.Rules = by.Number
			known.record(r, by)
		}
	}
	return known.Close()
}
