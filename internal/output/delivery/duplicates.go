package delivery

import (
	"context"
	"crypto/sha256"
	"iter"
	"slices"

	"github.com/heed/heed/internal/base/idset"
	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/record/journal"
)

// duplicates yields the rows that repeat an id within their own list. One that several lists
// have in common, as when a list is edited and run again, comes only as often as in any one of them.
func duplicates(ctx context.Context, lists []journal.List) iter.Seq2[Duplicate, error] {
	return func(yield func(Duplicate, error) bool) {
		yielded := map[fingerprint]int{}
		for _, list := range lists {
			inList := map[fingerprint]int{}
			for d, err := range duplicatesIn(ctx, list) {
				if err == nil && len(lists) > 1 {
					f := d.fingerprint()
					inList[f]++
					if inList[f] <= yielded[f] {
						continue
					}
					yielded[f]++
				}
				if !yield(d, err) || err != nil {
					return
				}
			}
		}
	}
}

func duplicatesIn(ctx context.Context, list journal.List) iter.Seq2[Duplicate, error] {
	return func(yield func(Duplicate, error) bool) {
		var seen idset.Set
		for row, err := range list.Rows(ctx) {
			if err != nil {
				yield(Duplicate{}, err)
				return
			}
			first := seen.Add(row.ID)
			if first {
				continue
			}
			t, err := journal.DecodeTask(row.Raw)
			if !yield(Duplicate{ID: t.ID, URL: weburl.Redact(t.URL), Meta: t.Meta}, err) || err != nil {
				return
			}
		}
	}
}

// A fingerprint tells duplicates apart by what they say, whatever line they are on.
type fingerprint [16]byte

func (d Duplicate) fingerprint() fingerprint {
	sum := sha256.Sum256(slices.Concat(d.ID[:], d.Meta))
	return fingerprint(sum[:])
}
