package bodies

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/heed/heed/internal/record/store"
)

const (
	// Large is the size above which a body is streamed, and never held in memory whole.
	Large = 1 << 20

	packSize    = 8 << 20 // a pack takes no more bodies once it holds this much
	packWrites  = 2       // packs of one job that are written at once
	packTimeout = 2 * time.Minute

	// An object costs far more than a small body in it, so a pack waits this long for more, unless
	// it has enough: a worker has room for only so many bodies that wait.
	packWait   = 20 * time.Millisecond
	packEnough = 96
)

var packBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// A Packer is a fleet's Writer. Bodies gather in a pack for a moment, and for as long as the store
// is busy with the ones before, so a busy worker writes few objects.
type Packer struct {
	store store.Store

	mu   sync.Mutex
	jobs map[string]*line // only jobs with a write in hand
}

// A line holds one job's packs that wait for the store, oldest first.
type line struct {
	packs   []*pack
	writers int
}

type pack struct {
	name   string
	data   *bytes.Buffer
	bodies int
	taken  bool // by a writer, though more may join it until it is due

	due  *time.Timer // fires when it has waited enough
	done chan struct{}
	err  error // set before done closes
}

// NewPacker returns a Writer into s. It needs no closing.
func NewPacker(s store.Store) *Packer {
	return &Packer{store: s, jobs: map[string]*line{}}
}

// Put implements Writer. A caller that gives up does not spoil the pack for the others.
func (p *Packer) Put(ctx context.Context, job string, b Body) (Ref, error) {
	if b.Size > Large {
		name := packName()
		if err := p.store.Put(ctx, packKey(job, name), b.Reader, b.Size); err != nil {
			return "", err
		}
		return looseRef(b).packedAt(name, 0), nil
	}
	pack, offset, err := p.add(ctx, job, b)
	if err != nil {
		return "", fmt.Errorf("read the body of task %s: %w", b.ID, err)
	}
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case <-pack.done:
	}
	if pack.err != nil {
		return "", pack.err
	}
	return looseRef(b).packedAt(pack.name, offset), nil
}

// add copies a body into the job's newest pack, and sees that someone will write it.
func (p *Packer) add(ctx context.Context, job string, b Body) (to *pack, offset int64, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	l := p.jobs[job]
	if l == nil {
		l = &line{}
		p.jobs[job] = l
	}
	if len(l.packs) == 0 || l.packs[len(l.packs)-1].data.Len() >= packSize {
		data, _ := packBuffers.Get().(*bytes.Buffer)
		data.Reset()
		l.packs = append(l.packs, &pack{name: packName(), data: data, due: time.NewTimer(packWait), done: make(chan struct{})})
		if l.writers < packWrites {
			l.writers++
			go p.write(context.WithoutCancel(ctx), job)
		}
	}
	to = l.packs[len(l.packs)-1]
	offset = int64(to.data.Len())
	_, err = io.CopyN(to.data, b.Reader, b.Size)
	to.bodies++
	if to.bodies == packEnough || to.data.Len() >= packSize {
		to.due.Reset(0)
	}
	return to, offset, err
}

// write stores a job's packs until none is waiting.
func (p *Packer) write(ctx context.Context, job string) {
	for pack := p.take(job); pack != nil; pack = p.take(job) {
		ctx, cancel := context.WithTimeout(ctx, packTimeout)
		pack.err = store.PutBytes(ctx, p.store, packKey(job, pack.name), pack.data.Bytes())
		cancel()
		if pack.err == nil { // a write that failed may still be reading
			packBuffers.Put(pack.data)
		}
		close(pack.done)
	}
}

// take hands a writer the oldest pack that no other has, once it is due, or retires the writer.
func (p *Packer) take(job string) *pack {
	p.mu.Lock()
	defer p.mu.Unlock()
	l := p.jobs[job]
	i := slices.IndexFunc(l.packs, func(k *pack) bool { return !k.taken })
	if i < 0 {
		l.writers--
		if l.writers == 0 {
			delete(p.jobs, job)
		}
		return nil
	}
	next := l.packs[i]
	next.taken = true
	p.mu.Unlock()
	<-next.due.C
	p.mu.Lock()
	l.packs = slices.DeleteFunc(l.packs, func(k *pack) bool { return k == next })
	return next
}

// packName is unique across the fleet. A folder for each hour keeps any one from growing huge.
func packName() string {
	var random [10]byte
	_, _ = rand.Read(random[:]) // never fails
	return fmt.Sprintf("%s/%x", time.Now().UTC().Format("2006010215"), random)
}
