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

// Rows yields a job's input in order, each distinct part once. Ids may repeat. An error ends it.
func Rows(ctx context.Context, from store.Reader, job string) iter.Seq2[Row, error] {
	parts, err := listParts(ctx, from, job)
	if err != nil {
		return failed[Row](err)
	}
	return readRows(ctx, from, distinctKeys(parts), func(raw []byte) (Row, error) {
		t, err := DecodeTask(raw)
		return Row{raw, t}, err
	})
}

// A List is a run of input rows, as it stood when ReadInput was called.
type List struct {
	from store.Reader
	keys []string
}

// Rows yields the list's rows in order. An error ends it.
func (l List) Rows(ctx context.Context) iter.Seq2[RawRow, error] {
	return readRows(ctx, l.from, l.keys, func(raw []byte) (RawRow, error) {
		id, err := rowID(raw)
		return RawRow{raw, id}, err
	})
}

// ReadInput returns a job's whole input as Rows yields it, and the lists that it was given in.
// A list that only repeats an earlier one, or the start of one, is left out.
func ReadInput(ctx context.Context, from store.Reader, job string) (whole List, lists []List, err error) {
	parts, err := listParts(ctx, from, job)
	if err != nil {
		return List{}, nil, err
	}
	var (
		order  []string
		holder = map[string]string{}   // digest of rows → the key that holds them
		keys   = map[string][]string{} // by list
		seen   = map[partID]bool{}
	)
	for _, p := range parts {
		if holder[p.rows] == "" {
			holder[p.rows] = p.key
		}
		if keys[p.list] == nil {
			order = append(order, p.list)
		}
		if !seen[p.partID] {
			seen[p.partID] = true
			keys[p.list] = append(keys[p.list], holder[p.rows])
		}
	}
	startingWith := map[string][]List{}
	for _, name := range order {
		l := List{from, keys[name]}
		if first := l.keys[0]; !slices.ContainsFunc(startingWith[first], l.begins) {
			startingWith[first] = append(startingWith[first], l)
			lists = append(lists, l)
		}
	}
	return List{from, distinctKeys(parts)}, lists, nil
}

// begins reports whether other starts with all of l.
func (l List) begins(other List) bool {
	return len(l.keys) <= len(other.keys) && slices.Equal(l.keys, other.keys[:len(l.keys)])
}

func distinctKeys(parts []part) []string {
	var keys []string
	seen := map[string]bool{}
	for _, p := range parts {
		if !seen[p.rows] && strings.HasSuffix(p.key, linesSuffix) {
			seen[p.rows] = true
			keys = append(keys, p.key)
		}
	}
	return keys
}

func readRows[T any](ctx context.Context, from store.Reader, keys []string, decode func([]byte) (T, error)) iter.Seq2[T, error] {
	return loadEach(ctx, keys, func(ctx context.Context, key string) ([]T, error) {
		lines, err := getLines(ctx, from, key)
		if err != nil {
			return nil, err
		}
		rows := make([]T, 0, bytes.Count(lines, []byte("\n")))
		for line := range bytes.Lines(lines) {
			row, err := decode(slices.Clip(bytes.TrimSuffix(line, []byte("\n"))))
			if err != nil {
				return nil, fmt.Errorf("%s, row %d: %w", key, len(rows)+1, err)
			}
			rows = append(rows, row)
		}
		return rows, nil
	})
}
