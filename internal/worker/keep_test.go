package worker

import (
	"context"
	"io"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/ticket"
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
