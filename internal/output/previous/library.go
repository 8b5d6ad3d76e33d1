package previous

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/pkg/tasks"
)

const (
	manifestsKept = 64
	partsKept     = 4096 // the table of a million pages, in 32 MiB
	soundKept     = 1024
	// heldBody is the size up to which a body waits for its 304 in memory.
	heldBody = 256 << 10
)

var errFormat = errors.New("the index is damaged, or a newer release's")

// A Library reads the indexes of jobs. It is safe for concurrent use.
type Library struct {
	from store.Reader
	dir  string

	manifests *lru.Cache[index, *manifest]
	parts     *lru.Cache[partKey, []slot]
	// sound holds the records whose large body has been checked. That may take longer than a ticket
	// lasts, so the task's next ticket must not have to do it again.
	sound *lru.Cache[record, int64]
}

type partKey struct {
	index
	number int
}

// A record is the address of one.
type record struct {
	index
	slot
}

// NewLibrary returns a Library over a store. dir is the delivery that a local run refreshes. A
// fleet has none, so no index can lead its workers to their own files.
func NewLibrary(from store.Reader, dir string) *Library {
	l := &Library{from: from, dir: dir}
	// These fail only for a size below 1.
	l.manifests, _ = lru.New[index, *manifest](manifestsKept)
	l.parts, _ = lru.New[partKey, []slot](partsKept)
	l.sound, _ = lru.New[record, int64](soundKept)
	return l
}

// A Query asks what one request was answered with.
type Query struct {
	Job, Index string
	Task       tasks.ID
	URL        string // of this hop, as a delivery gives it
	MaxBody    int64
}

// A Page is an earlier answer whose body has been found whole.
type Page struct {
	library *Library
	record  record
	entry   entry
	held    []byte // nil for a large body
}

// Find returns the page that answered a query's task at its URL, or nil if there is none.
func (l *Library) Find(ctx context.Context, q Query) (*Page, error) {
	at := record{index: index{q.Job, q.Index}}
	var err error
	at.slot, err = l.slot(ctx, at.index, q.Task)
	if err != nil || at.length == 0 {
		return nil, err
	}
	stream := l.read(ctx, at.index, at.offset, at.length)
	defer func() { _ = stream.Close() }()
	e, rest, err := readEntry(stream)
	if err != nil || e.URL != q.URL {
		return nil, err
	}
	p := &Page{library: l, record: at, entry: e}
	size, sound := l.sound.Get(at)
	if !sound {
		size, err = p.check(rest, q.MaxBody)
	}
	if err != nil || size > q.MaxBody {
		return nil, err
	}
	return p, nil
}

// check reads the body through, or to just past limit, and returns its size.
func (p *Page) check(rest io.Reader, limit int64) (size int64, err error) {
	body, err := p.open(rest)
	if err != nil {
		return 0, err
	}
	defer func() { _ = body.Close() }()
	start, err := io.ReadAll(io.LimitReader(body, heldBody+1))
	size = int64(len(start))
	if err != nil || size <= heldBody {
		p.held = start
		return size, err
	}
	more, err := io.Copy(io.Discard, io.LimitReader(body, limit+1-size))
	size += more
	if err == nil && size <= limit {
		p.library.sound.Add(p.record, size)
	}
	return size, err
}

// open opens the body, given what follows the record's line.
func (p *Page) open(rest io.Reader) (io.ReadCloser, error) {
	switch {
	case p.entry.Place == place{}:
		return checked(io.NopCloser(rest), p.entry.SHA256), nil
	case p.library.dir == "":
		return nil, errors.New("the earlier bodies are in a folder that was not given with --since")
	}
	return p.entry.Place.open(p.library.dir, p.entry.SHA256)
}

// Body calls use with the page's body. A large one is read afresh, and reading fails if it has been
// damaged since Find. The next Find then checks it again.
func (p *Page) Body(ctx context.Context, use func(io.Reader) error) error {
	if p.held != nil {
		return use(bytes.NewReader(p.held))
	}
	p.library.sound.Remove(p.record)
	stream := p.library.read(ctx, p.record.index, p.record.offset, p.record.length)
	defer func() { _ = stream.Close() }()
	_, rest, err := readEntry(stream)
	if err != nil {
		return err
	}
	body, err := p.open(rest)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	return use(body)
}

func readEntry(stream io.Reader) (e entry, rest io.Reader, err error) {
	bounded := &io.LimitedReader{R: stream, N: maxEntry}
	buffered := bufio.NewReader(bounded)
	line, err := buffered.ReadBytes('\n')
	if err != nil {
		return e, nil, fmt.Errorf("read the index: %w", err)
	}
	if json.Unmarshal(line, &e) != nil || e.Header == nil {
		return e, nil, errFormat
	}
	return e, io.MultiReader(io.LimitReader(buffered, int64(buffered.Buffered())), stream), nil
}

func (l *Library) read(ctx context.Context, i index, offset, length int64) *streamReader {
	return &streamReader{ctx: ctx, from: l.from, index: i, at: offset, left: length}
}

// slot returns the zero slot for a task that is not in the table.
func (l *Library) slot(ctx context.Context, i index, id tasks.ID) (slot, error) {
	m, err := l.manifest(ctx, i)
	if err != nil {
		return slot{}, err
	}
	number, first := slices.BinarySearchFunc(m.Firsts, id, func(a, b tasks.ID) int { return bytes.Compare(a[:], b[:]) })
	if !first {
		number--
	}
	if number < 0 {
		return slot{}, nil
	}
	part, err := l.part(ctx, m, partKey{i, number})
	if n, found := slices.BinarySearchFunc(part, id, func(s slot, id tasks.ID) int { return bytes.Compare(s.id[:], id[:]) }); found {
		return part[n], nil
	}
	return slot{}, err
}

func (l *Library) manifest(ctx context.Context, i index) (*manifest, error) {
	if m, ok := l.manifests.Get(i); ok {
		return m, nil
	}
	text, err := store.ReadAll(ctx, l.from, Key(i.job, i.name, manifestName))
	if err != nil {
		return nil, err
	}
	m := &manifest{}
	if json.Unmarshal(text, m) != nil || m.Format != format || m.Slots < 0 || len(m.Firsts) != (m.Slots+partSlots-1)/partSlots {
		return nil, errFormat
	}
	l.manifests.Add(i, m)
	return m, nil
}

func (l *Library) part(ctx context.Context, m *manifest, key partKey) ([]slot, error) {
	if part, ok := l.parts.Get(key); ok {
		return part, nil
	}
	before := key.number * partSlots
	encoded := make([]byte, min(partSlots, m.Slots-before)*slotSize)
	stream := l.read(ctx, key.index, m.Table+int64(before*slotSize), int64(len(encoded)))
	defer func() { _ = stream.Close() }()
	if _, err := io.ReadFull(stream, encoded); err != nil {
		return nil, fmt.Errorf("read the index: %w", err)
	}
	part := make([]slot, 0, len(encoded)/slotSize)
	for row := range slices.Chunk(encoded, slotSize) {
		part = append(part, decodeSlot(row))
	}
	l.parts.Add(key, part)
	return part, nil
}
