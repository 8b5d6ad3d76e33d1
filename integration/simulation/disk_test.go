package simulation

import (
	"context"
	"errors"
	"io"
	"iter"
	"strings"
	"sync/atomic"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/record/store"
)

var errStoreDown = errors.New("the store cannot be reached")

// A disk is the fleet's store. Its own methods never fail.
type disk struct {
	store.Store
	remote           bool
	down, full, hung outage
	calls            atomic.Int64 // by the fleet
}

// A mount is one process's way to the disk, on which the faults of both lie.
type mount struct {
	disk    *disk
	process *process
}

// reach waits until a call would arrive, or says why it does not.
func (m mount) reach(ctx context.Context) error {
	m.disk.calls.Add(1)
	m.process.frozen.waitOut()
	if err := ctx.Err(); err != nil {
		return err
	}
	time.Sleep(latency)
	for m.disk.hung.on() || m.process.storeSlow.on() {
		if !clock.Sleep(ctx, max(m.disk.hung.left(), m.process.storeSlow.left())) {
			return ctx.Err()
		}
	}
	if m.process.dead.Load() || m.process.storeCut.on() || m.disk.down.on() {
		return errStoreDown
	}
	return nil
}

// change makes a change that has been sent, even if its caller has given up since.
func (m mount) change(ctx context.Context, needsRoom bool, do func(context.Context) error) error {
	if err := m.reach(ctx); err != nil {
		return err
	}
	if needsRoom && m.disk.full.on() {
		return store.ErrFull
	}
	err := do(context.WithoutCancel(ctx))
	m.process.frozen.waitOut()
	if m.process.storeLossy.on() && m.process.world.chance(2) {
		return errStoreDown
	}
	return err
}

func (m mount) Put(ctx context.Context, key string, r io.Reader, size int64) error {
	return m.change(ctx, true, func(ctx context.Context) error { return m.disk.Put(ctx, key, r, size) })
}

func (m mount) Create(ctx context.Context, key string, data []byte) error {
	return m.change(ctx, true, func(ctx context.Context) error { return m.disk.Create(ctx, key, data) })
}

func (m mount) Delete(ctx context.Context, key string) error {
	return m.change(ctx, false, func(ctx context.Context) error { return m.disk.Delete(ctx, key) })
}

func (m mount) DeleteAll(ctx context.Context, prefix string) error {
	return m.change(ctx, false, func(ctx context.Context) error { return m.disk.DeleteAll(ctx, prefix) })
}

func (m mount) Get(ctx context.Context, key string) (io.ReadCloser, error) {
	if err := m.reach(ctx); err != nil {
		return nil, err
	}
	if bad := m.process.unreadable.Load(); bad != nil && *bad == key {
		return nil, errStoreDown
	}
	if strings.Contains(key, "/input/") {
		m.process.inputReads.Add(1)
	}
	return m.disk.Get(ctx, key)
}

func (m mount) GetRange(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	if err := m.reach(ctx); err != nil {
		return nil, err
	}
	return m.disk.GetRange(ctx, key, offset, length)
}

func (m mount) List(ctx context.Context, prefix string) iter.Seq2[string, error] {
	return store.Keys(m.Objects(ctx, prefix))
}

func (m mount) Objects(ctx context.Context, prefix string) iter.Seq2[store.Object, error] {
	return func(yield func(store.Object, error) bool) {
		if err := m.reach(ctx); err != nil {
			yield(store.Object{}, err)
			return
		}
		m.disk.Objects(ctx, prefix)(yield)
	}
}

func (m mount) URL(key string) string {
	if m.disk.remote {
		return "s3://simulation/" + key
	}
	return m.disk.URL(key)
}
