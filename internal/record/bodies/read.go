package bodies

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/heed/heed/internal/base/sized"
	"github.com/heed/heed/internal/record/store"
)

// parallelReads hides the round trips to a remote store, with few files open.
const parallelReads = 8

// A Reader reads bodies back, packed or loose.
type Reader struct {
	Store store.Reader
	Dir   string // the delivery that holds the loose ones
}

// Open opens one body. Reading fails, rather than ends, if the body is cut short.
func (r Reader) Open(ctx context.Context, p Place) (io.ReadCloser, error) {
	from, err := r.open(ctx, p, p.Size)
	if err != nil {
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{&sized.Reader{From: from, Left: p.Size}, from}, nil
}

// open opens length bytes from the start of a body on.
func (r Reader) open(ctx context.Context, p Place, length int64) (io.ReadCloser, error) {
	switch {
	case length == 0:
		return io.NopCloser(strings.NewReader("")), nil
	case p.Key == "":
		f, err := os.Open(r.loosePath(p))
		if errors.Is(err, fs.ErrNotExist) {
			return nil, &store.DamageError{Key: p.Path, Err: store.ErrNotFound}
		}
		return f, err
	default:
		from, err := r.Store.GetRange(ctx, p.Key, p.Offset, length)
		return from, store.Expected(p.Key, err)
	}
}

func (r Reader) loosePath(p Place) string { return filepath.Join(r.Dir, filepath.FromSlash(p.Path)) }

// Check fails with a *store.DamageError if a body is missing or cut short, or is packed and has been altered.
func (r Reader) Check(ctx context.Context, p Place) error {
	if p.Key != "" {
		return r.Each(ctx, []Place{p}, func(_ int, body io.Reader) error {
			_, err := io.Copy(io.Discard, body)
			return err
		})
	}
	switch info, err := os.Stat(r.loosePath(p)); {
	case errors.Is(err, fs.ErrNotExist):
		return &store.DamageError{Key: p.Path, Err: store.ErrNotFound}
	case err == nil && info.Size() != p.Size:
		return &store.DamageError{Key: p.Path, Err: fmt.Errorf("it has %d bytes, and had %d", info.Size(), p.Size)}
	default:
		return err
	}
}

// Each calls use with every body and its index in places: concurrently, and in any order.
// All that are wanted from one pack come with one read. The first error stops it: a body that Check
// would refuse gives a *store.DamageError.
func (r Reader) Each(ctx context.Context, places []Place, use func(i int, body io.Reader) error) error {
	order := make([]int, len(places))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int {
		return cmp.Or(cmp.Compare(places[i].Key, places[j].Key), cmp.Compare(places[i].Offset, places[j].Offset))
	})
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for len(order) > 0 && groupCtx.Err() == nil {
		n := 1
		for n < len(order) && places[order[n]].follows(places[order[n-1]]) {
			n++
		}
		run := order[:n]
		order = order[n:]
		group.Go(func() error { return r.readRun(groupCtx, places, run, use) })
	}
	return cmp.Or(group.Wait(), ctx.Err())
}

// follows reports whether p lies after q in one pack.
func (p Place) follows(q Place) bool {
	return p.Key != "" && p.Key == q.Key && p.Offset >= q.Offset+q.Size
}

// readRun reads bodies that follow one another.
func (r Reader) readRun(ctx context.Context, places []Place, run []int, use func(int, io.Reader) error) error {
	first, last := places[run[0]], places[run[len(run)-1]]
	length := last.Offset + last.Size - first.Offset
	from, err := r.open(ctx, first, length)
	if err != nil {
		return fmt.Errorf("read %s: %w", first.Path, err)
	}
	defer func() { _ = from.Close() }()
	buffered, at := bufio.NewReaderSize(from, int(min(length, 64<<10))), first.Offset
	for _, i := range run {
		p := places[i]
		body := &sized.Reader{From: buffered, Left: p.Size}
		_, err = io.Copy(io.Discard, &sized.Reader{From: buffered, Left: p.Offset - at})
		if err == nil {
			err = use(i, p.checked(body))
		}
		if errors.Is(err, sized.ErrShort) || errors.Is(err, errAltered) {
			return &store.DamageError{Key: cmp.Or(p.Key, p.Path), Err: err}
		}
		if err != nil {
			return fmt.Errorf("copy %s: %w", p.Path, err)
		}
		at = p.Offset + p.Size - body.Left
	}
	return nil
}

// A Listing checks that a job's packs exist and are long enough, at the cost of one listing.
type Listing struct {
	from  store.Reader
	job   string
	sizes map[string]int64 // by key; nil until it is needed
}

// NewListing returns one that knows the packs which a journal read before now can name.
func NewListing(from store.Reader, job string) *Listing { return &Listing{from: from, job: job} }

// Check fails with a *store.DamageError if a packed body's pack is missing, or ends before the body does.
func (l *Listing) Check(ctx context.Context, p Place) error {
	if l.sizes == nil {
		sizes := map[string]int64{}
		for pack, err := range l.from.Objects(ctx, packKey(l.job, "")) {
			if err != nil {
				return err
			}
			sizes[pack.Key] = pack.Size
		}
		l.sizes = sizes
	}
	switch size, listed := l.sizes[p.Key]; {
	case !listed:
		return &store.DamageError{Key: p.Key, Err: store.ErrNotFound}
	case size < p.Offset+p.Size:
		return &store.DamageError{Key: p.Key, Err: fmt.Errorf("it has %d bytes, and had at least %d", size, p.Offset+p.Size)}
	}
	return nil
}
