package delivery

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/heed/heed/internal/record/bodies"
)

// A manifest lists the files and packs that a delivery's lines name. They are checked at the last moment,
// since one may be lost hours after its line was written. It is kept on disk, as lines of "KIND SIZE NAME".
type manifest struct {
	lines    *file
	from     bodies.Reader
	job      string
	lastPack string
}

// The kinds of line in a manifest.
const (
	looseBody  = "loose"  // a file that a local run wrote
	copiedBody = "copied" // a file that the delivery wrote
	pack       = "pack"   // an object of the store
)

// checkedTogether is how many files one goroutine looks at.
const checkedTogether = 1024

func (m *manifest) add(kind, name string, size int64) {
	_, _ = fmt.Fprintln(m.lines, kind, size, name) // the folder keeps the error
}

func (m *manifest) addPack(key string) {
	if key != m.lastPack {
		m.add(pack, key, 0)
		m.lastPack = key
	}
}

// check fails with a *store.DamageError if anything is missing or cut short.
func (m *manifest) check(ctx context.Context) error {
	written, err := m.lines.written()
	if err != nil {
		return err
	}
	var (
		checks errgroup.Group
		files  []string
		packs  = bodies.NewListing(m.from.Store, m.job)
		lines  = scanLines(written)
	)
	checks.SetLimit(runtime.GOMAXPROCS(0))
	checkFiles := func(some []string) { checks.Go(func() error { return m.checkFiles(ctx, some) }) }
	for err == nil && lines.Scan() {
		if key, isPack := strings.CutPrefix(lines.Text(), pack+" 0 "); isPack {
			err = packs.Check(ctx, bodies.Place{Key: key})
			continue
		}
		files = append(files, lines.Text())
		if len(files) == checkedTogether {
			checkFiles(files)
			files = nil
		}
	}
	checkFiles(files)
	return cmp.Or(checks.Wait(), err, lines.Err())
}

func (m *manifest) checkFiles(ctx context.Context, lines []string) error {
	for _, line := range lines {
		kind, rest, _ := strings.Cut(line, " ")
		digits, path, _ := strings.Cut(rest, " ")
		size, err := strconv.ParseInt(digits, 10, 64)
		if err != nil {
			return err
		}
		in := m.from
		if kind == copiedBody {
			in.Dir = m.lines.folder.dir
		}
		if err := in.Check(ctx, bodies.Place{Path: path, Size: size}); err != nil {
			return err
		}
	}
	return nil
}
