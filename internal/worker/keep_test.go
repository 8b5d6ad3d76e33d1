package worker

import (
	"context"
	"io"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
)

// A sluggish takes that long over each body.
type sluggish time.Duration

func (s sluggish) Put(context.Context, string, bodies.Body) (bodies.Ref, error) {
	time.Sleep(time.Duration(s))
	return "stored", nil
}

func TestWriteThatHangsIsTroubleUntilItEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := &keeper{bodies: sluggish(time.Hour), log: slog.New(slog.DiscardHandler)}
		told, began := make(chan dispatch.Trouble, 2), time.Now()
		k.reportTo(func(trouble dispatch.Trouble) { told <- trouble })
		go func() {
			_, _ = k.put(t.Context(), job, bodies.Body{}, func() io.Reader { return strings.NewReader("") })
		}()

		if got := <-told; got.Code != ticket.CodeStoreDown || time.Since(began) != slowestWrite || !k.troubled() {
			t.Errorf("told %+v after %s", got, time.Since(began))
		}
		if got := <-told; got != (dispatch.Trouble{}) || k.troubled() {
			t.Errorf("once the body was stored, told %+v", got)
		}
	})
}

// A latched takes no body until it is opened.
type latched struct {
	bodies.Writer
	waiting atomic.Int64
	open    chan struct{}
}

func (l *latched) Put(ctx context.Context, job string, b bodies.Body) (bodies.Ref, error) {
	l.waiting.Add(1)
	<-l.open
	return l.Writer.Put(ctx, job, b)
}

func TestASlowStoreHoldsTwiceTheSlotsAndNoMore(t *testing.T) {
	const slots = 2
	disk := &latched{open: make(chan struct{})}
	site := testkit.NewSite(t, nil)
	r := newRig(t, "", func(o *Options) { o.Slots, disk.Writer, o.Bodies = slots, o.Bodies, disk })
	pages := r.tickets([]string{site.URL + "/1", site.URL + "/2", site.URL + "/3", site.URL + "/4"})
	r.release(pages...)
	r.until("the bodies to wait for the store", func() bool { return disk.waiting.Load() == 2*slots })

	late := r.ticket(site.URL+"/5", func(t *ticket.Ticket) { t.Expires = t.SendAt.Add(200 * time.Millisecond) })
	r.wantUnsent(r.do(late), ticket.Late)
	close(disk.open)
	for _, page := range pages {
		r.wantVerdict(r.report(page), classify.OK, "")
	}
	if len(site.Hits()) != 2*slots {
		t.Errorf("the site got %d requests", len(site.Hits()))
	}
}
