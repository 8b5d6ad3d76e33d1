package journal

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/pkg/tasks"
)

// A Row is one row of a job's input.
type Row struct {
	Raw []byte // as given to Add; it shares memory with the rest of its part
	Task
}

// A RawRow is a Row of which only the id is decoded, which is many times quicker.
type RawRow struct {
	Raw []byte
	ID  tasks.ID
}

// A List is a run of input rows, as it stood when it was listed.
type List struct {
	from  store.Reader
	parts []part
}

// Rows yields the list's rows in order. Ids may repeat. An error ends it.
func (l List) Rows(ctx context.Context) iter.Seq2[RawRow, error] {
	return readList(ctx, l, nil, func(raw []byte) (RawRow, error) {
		id, err := rowID(raw)
		return RawRow{raw, id}, err
	})
}

// readList is readPart for each of a list's parts in turn.
func readList[T any](ctx context.Context, l List, wanted lineFilter, decode func([]byte) (T, error)) iter.Seq2[T, error] {
	return loadEach(ctx, l.parts, func(ctx context.Context, p part) ([]T, error) { return readPart(ctx, l.from, p, wanted, decode) })
}

// ReadInput returns a job's whole input, with each distinct part once.
func ReadInput(ctx context.Context, from store.Reader, job string) (List, error) {
	parts, err := listParts(ctx, from, job)
	whole, _ := listsOf(from, parts)
	return whole, err
}

// listsOf leaves out of lists any that only repeats an earlier one, or the start of one.
func listsOf(from store.Reader, parts []part) (whole List, lists []List) {
	var (
		order  []string
		holder = map[string]part{} // by the digest of its rows
		byList = map[string][]part{}
		seen   = map[partID]bool{}
	)
	whole.from = from
	for _, p := range parts {
		if _, held := holder[p.rows]; !held && strings.HasSuffix(p.key, linesSuffix) {
			holder[p.rows] = p
			whole.parts = append(whole.parts, p)
		}
	}
	for _, p := range parts {
		if _, held := holder[p.rows]; !held || seen[p.partID] {
			continue
		}
		if byList[p.list] == nil {
			order = append(order, p.list)
		}
		seen[p.partID] = true
		byList[p.list] = append(byList[p.list], holder[p.rows])
	}
	startingWith := map[part][]List{}
	for _, name := range order {
		l := List{from, byList[name]}
		if first := l.parts[0]; !slices.ContainsFunc(startingWith[first], l.begins) {
			startingWith[first] = append(startingWith[first], l)
			lists = append(lists, l)
		}
	}
	return whole, lists
}

// begins reports whether other starts with all of l.
func (l List) begins(other List) bool {
	return len(l.parts) <= len(other.parts) && slices.Equal(l.parts, other.parts[:len(l.parts)])
}

func decodeRow(raw []byte) (Row, error) {
	t, err := DecodeTask(raw)
	return Row{raw, t}, err
}

// readPart decodes the rows of a part that a filter keeps.
func readPart[T any](ctx context.Context, from store.Reader, p part, wanted lineFilter, decode func([]byte) (T, error)) ([]T, error) {
	lines, err := getLines(ctx, from, p.key)
	if err != nil || !wanted.keeps(lines) {
		return nil, err
	}
	rows, number := make([]T, 0, bytes.Count(lines, []byte("\n"))), 0
	for line := range bytes.Lines(lines) {
		number++
		if !wanted.keeps(line) {
			continue
		}
		row, err := decode(slices.Clip(bytes.TrimSuffix(line, []byte("\n"))))
		if err != nil {
			return nil, &store.DamageError{Key: p.key, Err: fmt.Errorf("row %d: %w", number, err)}
		}
		rows = append(rows, row)
	}
	return rows, nil
}
