package journal

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/heed/heed/internal/base/slow"
	"github.com/heed/heed/internal/record/store"
)

// againSuffix ends the key of an empty object, which says that a list holds the same rows
// as an earlier part.
const againSuffix = ".again"

// A part is the rows of one Add. Its key is input/NUMBER-LIST-ROWS and a suffix. Numbers leave no
// gaps, and may repeat: an Add that failed may have stored its part all the same.
type part struct {
	key    string
	number int
	partID
}

// A partID holds digests: of the list's name, and of the rows.
type partID struct{ list, rows string }

func inputPrefix(job string) string { return Prefix(job) + "input/" }

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return fmt.Sprintf("%x", sum[:12])
}

// listParts returns a job's parts in the order they were added.
func listParts(ctx context.Context, from store.Reader, job string) ([]part, error) {
	if err := ValidName(job); err != nil {
		return nil, err
	}
	var parts []part
	for key, err := range from.List(ctx, inputPrefix(job)) {
		if err != nil {
			return nil, fmt.Errorf("list the input of job %s: %w", job, err)
		}
		name, _, _ := strings.Cut(strings.TrimPrefix(key, inputPrefix(job)), ".")
		fields := strings.Split(name, "-")
		number, err := strconv.Atoi(fields[0])
		if err != nil || len(fields) != 3 {
			return nil, &store.DamageError{Key: key, Err: errForeign}
		}
		parts = append(parts, part{key, number, partID{list: fields[1], rows: fields[2]}})
	}
	return parts, nil
}

// Input adds rows to a job. It is safe for concurrent use.
type Input struct {
	store store.Store
	job   string

	mu     slow.Mutex
	last   int
	parts  map[partID]bool
	stored map[string]bool // by the digest of the rows
	added  []string        // those digests, of the parts that it has added itself
}

// OpenInput prepares to add to a job's input.
func OpenInput(ctx context.Context, s store.Store, job string) (*Input, error) {
	parts, err := listParts(ctx, s, job)
	if err != nil {
		return nil, err
	}
	in := &Input{store: s, job: job, parts: map[partID]bool{}, stored: map[string]bool{}}
	for _, p := range parts {
		in.last = p.number
		in.parts[p.partID], in.stored[p.rows] = true, true
	}
	return in, nil
}

// Add durably stores rows, made by Task.AppendLine, as one part of a list. They are fresh unless the
// job already has just these rows, in this list or another; then no second copy is kept.
// After an error it is safe to add them again.
func (in *Input) Add(ctx context.Context, list string, lines []byte) (fresh bool, err error) {
	if len(lines) == 0 {
		return false, nil
	}
	id := partID{list: digest([]byte(list)), rows: digest(lines)}

	in.mu.Lock()
	defer in.mu.Unlock()
	if in.parts[id] {
		return false, nil
	}
	key := fmt.Sprintf("%s%010d-%s-%s", inputPrefix(in.job), in.last+1, id.list, id.rows)
	fresh = !in.stored[id.rows]
	if fresh {
		err = putLines(ctx, in.store, key+linesSuffix, lines)
	} else {
		err = store.PutBytes(ctx, in.store, key+againSuffix, nil)
	}
	if err != nil {
		return false, fmt.Errorf("store the input of job %s: %w", in.job, err)
	}
	in.last++
	in.parts[id], in.stored[id.rows] = true, true
	in.added = append(in.added, id.rows)
	return fresh, nil
}

// Has reports whether the job already has just these rows, as one part of any list.
func (in *Input) Has(lines []byte) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.stored[digest(lines)]
}

func (in *Input) lastPart() int {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.last
}

// given lists the digests of the rows that Add has stored.
func (in *Input) given() []string {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.added)
}
