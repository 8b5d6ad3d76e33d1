package background_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heed/heed/internal/base/background"
)

func TestStopWaitsForTheGoroutine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		returned := false
		stop := background.Start(t.Context(), func(ctx context.Context) {
			<-ctx.Done()
			time.Sleep(time.Minute)
			returned = true
		})
		stop()
		if !returned {
			t.Error("stop returned first")
		}
		stop()
	})
}

func TestASignalIsReadOnceHoweverOftenRaised(t *testing.T) {
	s := background.NewSignal()
	s.Raise()
	s.Raise()
	if len(s) != 1 {
		t.Errorf("it can be read %d times", len(s))
	}
}
