package input

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
)

// A Shard is one of Count parts of a list, numbered from 1. The zero Shard is the whole list.
type Shard struct{ Index, Count int }

// ParseShard reads a shard such as 2/4.
func ParseShard(text string) (Shard, error) {
	index, count, _ := strings.Cut(text, "/")
	i, indexErr := strconv.Atoi(index)
	n, countErr := strconv.Atoi(count)
	if indexErr != nil || countErr != nil || i < 1 || i > n {
		return Shard{}, fmt.Errorf("%.40q is not a shard: want I/N with I from 1 to N, such as 2/4", text)
	}
	return Shard{i, n}, nil
}

// String is what ParseShard reads, or "" for the whole list.
func (s Shard) String() string {
	if s.Count == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.Index, s.Count)
}

// Filter keeps the rows whose source falls to s. A row that has no source goes by its text.
func (s Shard) Filter(c *config.Config, rows []journal.Task) []journal.Task {
	if s.Count <= 1 {
		return rows
	}
	var kept []journal.Task
	for _, row := range rows {
		if s.holds(cmp.Or(c.SourceAt(row.URL), row.URL)) {
			kept = append(kept, row)
		}
	}
	return kept
}

// holds must answer the same in every release, since the shards of one list may run different ones.
func (s Shard) holds(source string) bool {
	sum := sha256.Sum256([]byte(source))
	return binary.BigEndian.Uint64(sum[:])%uint64(s.Count) == uint64(s.Index-1)
}
