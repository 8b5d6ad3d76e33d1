package ratelimit_test

import (
	"encoding/json"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/heed/heed/pkg/ratelimit"
)

func TestWindowErrsHighByAtMostOneBucket(t *testing.T) {
	for seed := range uint64(50) {
		r := rand.New(rand.NewPCG(seed, 3))
		span := second + below(r, hour)
		w, now := ratelimit.NewWindow(span), epoch
		var added []time.Time
		for step := range 500 {
			now = now.Add(below(r, span/40))
			at := now.Add(below(r, span/10) - span/20)
			w.Add(at, 1)
			if added = append(added, at); r.IntN(10) == 0 {
				w.Add(at, -1)
				added = added[:len(added)-1]
			}
			if r.IntN(50) == 0 {
				w = reloaded(t, w)
			}
			var least, most int
			for _, at := range added {
				if now.Sub(at) <= span {
					least++
				}
				if now.Sub(at) < span+span/64 {
					most++
				}
			}
			if got := w.Count(now); got < least || got > most || len(w.Buckets()) > 140 {
				t.Fatalf("seed %d step %d: %d in %d buckets, want %d to %d", seed, step, got, len(w.Buckets()), least, most)
			}
		}
	}
}

func reloaded(t *testing.T, w *ratelimit.Window) *ratelimit.Window {
	t.Helper()
	text, err := json.Marshal(w)
	if err != nil {
		t.Fatal(err)
	}
	var again ratelimit.Window
	if err := json.Unmarshal(text, &again); err != nil || again.Span() != w.Span() {
		t.Fatalf("read %s as a span of %s: %v", text, again.Span(), err)
	}
	return &again
}

func TestWindowRefusesOtherJSON(t *testing.T) {
	if err := json.Unmarshal([]byte(`{"span":"1h"}`), new(ratelimit.Window)); err == nil {
		t.Error("no error")
	}
}
