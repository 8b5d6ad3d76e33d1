package ledger

import (
	"encoding/json"
	"net/http"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
)

// restore replaces the ledger with a sample, which is the commands that write it. Its times are those
// of a new rig's clock. A sample is never rewritten: every later release must open it.
func (r *rig) restore(sample string) {
	r.Helper()
	text, err := os.ReadFile(sample)
	r.must(err)
	var commands [][]any
	r.must(json.Unmarshal(text, &commands))
	r.must(r.rdb.FlushAll(r.Context()).Err())
	for _, command := range commands {
		r.must(r.rdb.Do(r.Context(), command...).Err())
	}
	_, err = Open(r.Context(), r.rdb)
	r.must(err)
}

func (r *rig) token(text string) ticket.Token {
	r.Helper()
	token, err := ticket.ParseToken(text)
	r.must(err)
	return token
}

func TestFormat1IsTakenOver(t *testing.T) {
	onBothEngines(t, func(r *rig) {
		r.restore("testdata/format-1.json")
		if term, leader, err := r.Lead(r.Context(), "second", "http://second.example"); term != nil || leader != "http://first.example" {
			r.Fatalf("a standby got term %v, leader %q, %v", term, leader, err)
		}
		r.lead()
		running := r.token("26JUMRJQ-3/nightly/c67140f01197c76966d7f2fe/2")
		if !slices.Equal(r.term.Running, []ticket.Token{running}) {
			r.Errorf("running: %v", r.term.Running)
		}
		reported := []ticket.Report{{
			Token: r.token("26JUMRJQ-1/nightly/28ee3ad650210286e6deb2ce/1"), Worker: "worker-a",
			Sent: r.Now().Add(-time.Second), Latency: 3 * time.Millisecond, Duration: 4 * time.Millisecond, Bytes: 147,
			Verdict: classify.Verdict{Class: classify.Refused, Scope: classify.ScopeRequest, Code: "http_403", Reason: "HTTP 403 Forbidden"},
			Answer: journal.Answer{
				Status: 403, FinalURL: "https://shop.example.com/a", Header: http.Header{"Content-Type": {"text/html"}}, Size: 4,
				Body: "evidence/28/28ee3ad650210286e6deb2ce-ca3704aa.html 4 2029123123/16954922dd512a20d5b5 0",
			},
			Phases: ticket.Phases{Gated: 37 * time.Millisecond},
		}, {Token: r.token("26JUMRJQ-2"), Lost: true}}
		if !reflect.DeepEqual(r.term.Reported, reported) {
			r.Errorf("reported:\n%+v, want\n%+v", r.term.Reported, reported)
		}
		const config = "defaults: {rate: 10/s}\n"
		if text, err := r.Document(r.Context(), dispatch.DocumentKey([]byte(config))); string(text) != config {
			r.Errorf("the config: %q, %v", text, err)
		}
		members := []dispatch.Member{{Holder: "JFSVKZ3SYGUS", Name: "worker-a", Slots: 256, Tabs: 4, Draining: true}}
		if news := r.exchange(dispatch.Orders{}); !reflect.DeepEqual(news.Members, members) {
			r.Errorf("members: %+v", news.Members)
		}

		r.advance(LeaseLength)
		if news := r.exchange(dispatch.Orders{}); len(news.Reports) != 1 || news.Reports[0].Token != running || !news.Reports[0].Lost || r.busy("busy") != 0 {
			r.Errorf("after its lease: %+v, with %d slots taken; want the ticket lost and none", news.Reports, r.busy("busy"))
		}
	})
}

func TestFormat1GatesStillHold(t *testing.T) {
	onBothEngines(t, func(r *rig) {
		r.restore("testdata/format-1.json")
		r.lead()
		r.lease = r.join()
		retryAt := func(source string) *ticket.Ticket {
			t := r.release()
			t.Source, t.Retry = source, true
			return t
		}
		r.passes(retryAt("open"))
		r.stopped(retryAt("busy"), ticket.Full, 0)
		r.stopped(retryAt("paused"), ticket.Paused, 30*time.Second)
		r.stopped(retryAt("held"), ticket.Held, 0)
		r.stopped(retryAt("braked"), ticket.Braked, time.Second)
		r.stopped(retryAt("heavy"), ticket.OverTraffic, 2*time.Second)
		r.stopped(retryAt("paced"), ticket.Paced, 9950*time.Millisecond)
		r.stopped(retryAt("retried"), ticket.OverBudget, 4*time.Second)
		r.stopped(retryAt("spent"), ticket.OverVolume, time.Hour)
	})
}
