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
	lastEnd  int64 // how far the lines for lastPack reach
}

// The kinds of line in a manifest.
const (
	looseBody  = "loose"  // a file that a local run wrote
	copiedBody = "copied" // a file that the delivery wrote
	pack       = "pack"   // an object of the store, and the size that it must have at least
)

// checkedTogether is how many files one goroutine looks at.
const checkedTogether = 1024

func (m *manifest) add(kind, name string, size int64) {
	_, _ = fmt.Fprintln(m.lines, kind, size, name) // the folder keeps the error
}

func (m *manifest) addPack(p bodies.Place) {
	if end := p.Offset + p.Size; p.Key != m.lastPack || end > m.lastEnd {
		m.add(pack, p.Key, end)
		m.lastPack, m.lastEnd = p.Key, end
	}
}

// A manifestLine names one file or pack.
type manifestLine struct {
	kind, name string
	size       int64
}

func parseManifestLine(line string) (manifestLine, error) {
	kind, rest, _ := strings.Cut(line, " ")
	digits, name, _ := strings.Cut(rest, " ")
	size, err := strconv.ParseInt(digits, 10, 64)
	return manifestLine{kind, name, size}, err
}

// check fails with a *store.DamageError if anything is missing or cut short.
func (m *manifest) check(ctx context.Context) error {
	written, err := m.lines.written()
	if err != nil {
		return err
	}
	var (
		checks errgroup.Group
		files  []manifestLine
		packs  = bodies.NewListing(m.from.Store, m.job)
		lines  = scanLines(written)
	)
	checks.SetLimit(runtime.GOMAXPROCS(0))
	checkFiles := func(some []manifestLine) { checks.Go(func() error { return m.checkFiles(ctx, some) }) }
	for err == nil && lines.Scan() {
		var line manifestLine
		line, err = parseManifestLine(lines.Text())
		switch {
		case err != nil:
		case line.kind == pack:
			err = packs.Check(ctx, bodies.Place{Key: line.name, Size: line.size})
		default:
			files = append(files, line)
		}
		if len(files) == checkedTogether {
			checkFiles(files)
			files = nil
		}
	}
	checkFiles(files)
	return cmp.Or(checks.Wait(), err, lines.Err())
}

func (m *manifest) checkFiles(ctx context.Context, files []manifestLine) error {
	for _, line := range files {
		in := m.from
		if line.kind == copiedBody {
			in.Dir = m.lines.folder.dir
		}
		if err := in.Check(ctx, bodies.Place{Path: line.name, Size: line.size}); err != nil {
			return err
		}
	}
	return nil
}
