package delivery

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"slices"

	"github.com/heed/heed/internal/base/idset"
	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/pkg/tasks"
)

// A repeatCheck spares most jobs a second reading of their input. A walk skips a row if its task has ended,
// or if it repeats an earlier row. So if it skips just one row for each listed task that has ended, no row repeats.
type repeatCheck struct {
	surplus    int      // skipped rows, less ended tasks
	difference tasks.ID // the XOR of all their ids, so that a task whose row is lost cannot hide a repeat
}

func (c *repeatCheck) addEnded(t *journal.Task) {
	if t.Line > 0 { // a task that was found on a page has none
		c.surplus--
		subtle.XORBytes(c.difference[:], c.difference[:], t.ID[:])
	}
}

func (c *repeatCheck) addSkipped(id tasks.ID) {
	c.surplus++
	subtle.XORBytes(c.difference[:], c.difference[:], id[:])
}

func (c *repeatCheck) mayRepeat() bool { return *c != repeatCheck{} }

// addDuplicates writes the rows that repeat an id within their own list. One that several lists
// have in common, as when a list is edited and run again, comes only as often as in any one of them.
func (d *Draft) addDuplicates(ctx context.Context, lists []journal.List) error {
	written := map[fingerprint]int{}
	for _, list := range lists {
		var seen idset.Set
		inList := map[fingerprint]int{}
		for row, err := range list.Rows(ctx) {
			if err != nil {
				return err
			}
			first := seen.Add(row.ID)
			if first {
				continue
			}
			t, err := journal.DecodeTask(row.Raw)
			if err != nil {
				return err
			}
			duplicate := Duplicate{ID: t.ID, URL: weburl.Redact(t.URL), Meta: t.Meta}
			if len(lists) > 1 {
				f := duplicate.fingerprint()
				inList[f]++
				if inList[f] <= written[f] {
					continue
				}
				written[f]++
			}
			d.duplicates.add(duplicate)
			d.summary.Duplicates++
		}
	}
	return nil
}

// A fingerprint tells duplicates apart by what they say, whatever line they are on.
type fingerprint [16]byte

func (d Duplicate) fingerprint() fingerprint {
	sum := sha256.Sum256(slices.Concat(d.ID[:], d.Meta))
	return fingerprint(sum[:])
}
