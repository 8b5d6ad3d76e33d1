package ledger

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/ticket"
)

func TestOneSchedulerLeads(t *testing.T) {
	onBothEngines(t, func(r *rig) {
		ctx := r.Context()
		if term, leader, err := r.Lead(ctx, "second", "http://second.example"); term != nil || leader != "http://first.example" || err != nil {
			r.Fatalf("a standby got %v, %q, %v", term, leader, err)
		}
		r.must(r.term.Renew(ctx))
		r.must(r.term.Resign(ctx))
		if term, _, err := r.Lead(ctx, "second", "http://second.example"); term == nil || err != nil {
			r.Fatalf("after a resignation the standby got %v, %v", term, err)
		}
		_, err := r.term.Exchange(ctx, dispatch.Orders{})
		for _, err := range []error{err, r.term.Renew(ctx), r.term.Resign(ctx)} {
			if !errors.Is(err, ErrDeposed) {
				r.Errorf("the old term got %v", err)
			}
		}
	})
}

func TestRewoundRedisEndsTheTerm(t *testing.T) {
	onBothEngines(t, func(r *rig) {
		r.exchange(dispatch.Orders{})
		r.must(r.rdb.HSet(r.Context(), "heed:leader", "tick", 0).Err())
		if _, err := r.term.Exchange(r.Context(), dispatch.Orders{}); !errors.Is(err, ErrDeposed) {
			r.Errorf("got %v", err)
		}
	})
}

func TestNewTermInheritsWhatIsRunningOrNotJournalled(t *testing.T) {
	onBothEngines(t, func(r *rig) {
		r.tune(func(*dispatch.Tuning) {})
		journalled, reported, running, waiting := r.passes(r.release()), r.passes(r.release()), r.passes(r.release()), r.release()
		r.must(r.lease.Report(&ticket.Report{Token: journalled.Token}))
		r.must(r.lease.Report(&ticket.Report{Token: reported.Token, Bytes: 7}))
		r.exchange(dispatch.Orders{})
		r.term.Forget(1)
		if news := r.exchange(dispatch.Orders{}); len(news.Reports) != 0 {
			r.Errorf("reports came twice in one term: %+v", news.Reports)
		}

		r.lead()
		if !slices.Equal(r.term.Running, []ticket.Token{running.Token}) || len(r.term.Reported) != 1 || r.term.Reported[0].Bytes != 7 {
			r.Errorf("inherited %v and %+v", r.term.Running, r.term.Reported)
		}
		if news := r.exchange(dispatch.Orders{}); len(news.Reports) != 1 || news.Reports[0].Token != reported.Token || len(news.Members) != 1 {
			r.Errorf("the first news is %+v", news)
		}
		r.stopped(waiting, ticket.Void, 0)
	})
}

func TestManyTicketsInOneExchange(t *testing.T) {
	onBothEngines(t, func(r *rig) {
		var tokens []ticket.Token
		for range 9000 { // more than Lua can unpack at once
			tokens = append(tokens, r.ticket().Token)
		}
		r.exchange(dispatch.Orders{Release: tokens})
		if n := r.rdb.SCard(r.Context(), "heed:released").Val(); n != 9000 {
			r.Errorf("%d were released", n)
		}
	})
}

func TestMembersComeAndGo(t *testing.T) {
	onBothEngines(t, func(r *rig) {
		r.tune(func(*dispatch.Tuning) {})
		lease, err := r.Join(r.Context(), dispatch.Member{Name: "second", Slots: 3})
		r.must(err)
		running := r.release()
		lease.Enter(running)
		r.must(lease.Drain())
		want := dispatch.Member{Holder: lease.Holder(), Name: "second", Slots: 3, Draining: true}
		if members := r.exchange(dispatch.Orders{}).Members; !hasMember(members, want) {
			r.Errorf("members are %+v", members)
		}
		if members := r.exchange(dispatch.Orders{}).Members; members != nil {
			r.Errorf("unchanged members came again: %+v", members)
		}

		lease.Close()
		news := r.exchange(dispatch.Orders{})
		holders, err := r.Holders(r.Context())
		r.must(err)
		if !slices.Equal(holders, []string{r.lease.Holder()}) || len(news.Members) != 1 || r.busy(shop) != 0 ||
			len(news.Reports) != 1 || !news.Reports[0].Lost || news.Reports[0].Token != running.Token {
			r.Errorf("after Close: %+v, with holders %v and %d slots taken", news, holders, r.busy(shop))
		}
	})
}

func TestLeaseGivesUpTicketsThatARewindBroughtBack(t *testing.T) {
	t.Parallel()
	onBothEngines(t, func(r *rig) {
		r.tune(func(*dispatch.Tuning) {})
		lease, err := r.Join(r.Context(), dispatch.Member{})
		r.must(err)
		defer lease.Close()
		held, revenant := r.release(), r.release()
		lease.Enter(held)
		r.revive(lease, revenant.Token.String())

		var reports []ticket.Report
		testkit.Eventually(r, "a report", func() bool {
			reports = r.exchange(dispatch.Orders{}).Reports
			return len(reports) > 0
		})
		if len(reports) != 1 || reports[0].Token != revenant.Token || !reports[0].Lost || r.busy(shop) != 1 {
			r.Errorf("got %+v, with %d slots taken", reports, r.busy(shop))
		}
	})
}

func TestNewerFormatIsRefusedUntouched(t *testing.T) {
	onBothEngines(t, func(r *rig) {
		ctx := r.Context()
		r.must(r.rdb.FlushDB(ctx).Err())
		r.must(r.rdb.Set(ctx, formatKey, Format+1, 0).Err())
		_, opening := Open(ctx, r.rdb)
		_, joining := r.Join(ctx, dispatch.Member{})
		_, _, leading := r.Lead(ctx, "first", "")
		for _, err := range []error{opening, joining, leading} {
			if !errors.Is(err, ErrFormat) {
				r.Errorf("got %v", err)
			}
		}
		left := map[string]string{}
		for _, key := range r.rdb.Keys(ctx, "*").Val() {
			left[key] = r.rdb.Get(ctx, key).Val()
		}
		if !maps.Equal(left, map[string]string{formatKey: "2"}) {
			r.Errorf("Redis now holds %v", left)
		}
	})
}

func TestDocuments(t *testing.T) {
	onBothEngines(t, func(r *rig) {
		for _, text := range []string{"", "user_agent: ours"} {
			key := dispatch.DocumentKey([]byte(text))
			if _, err := r.Document(r.Context(), key); err == nil {
				r.Errorf("read %q before it was published", text)
			}
			r.must(r.Publish(r.Context(), []byte(text)))
			if got, err := r.Document(r.Context(), key); string(got) != text || err != nil {
				r.Errorf("got %q, %v; want %q", got, err, text)
			}
		}
	})
}

func TestOnlyTheLeaderPrunesDocuments(t *testing.T) {
	onBothEngines(t, func(r *rig) {
		ctx, deposed := r.Context(), r.term
		r.lead()
		r.must(errors.Join(r.Publish(ctx, []byte("old")), r.Publish(ctx, []byte("new"))))
		if _, err := deposed.Exchange(ctx, dispatch.Orders{Keep: []string{dispatch.DocumentKey([]byte("old"))}}); !errors.Is(err, ErrDeposed) {
			r.Errorf("the term before got %v", err)
		}
		r.exchange(dispatch.Orders{})
		r.exchange(dispatch.Orders{Keep: []string{dispatch.DocumentKey([]byte("new"))}})
		if left := r.rdb.HVals(ctx, documentsKey).Val(); !slices.Equal(left, []string{"new"}) {
			r.Errorf("Redis holds %q", left)
		}
	})
}

func TestFull(t *testing.T) {
	r := newRig(t, testkit.Redis(t))
	if r.Full(t.Context()) {
		t.Error("full with no maxmemory")
	}
	r.must(r.rdb.ConfigSet(t.Context(), "maxmemory", "1").Err())
	if !r.Full(t.Context()) {
		t.Error("not full past its maxmemory")
	}
}

func TestAMemberStatesItsTroubleAndItsDrainTogether(t *testing.T) {
	r := newRig(t, testkit.Redis(t))
	lease, err := r.Join(r.Context(), dispatch.Member{Name: "second", Slots: 3})
	r.must(err)
	defer lease.Close()
	want := dispatch.Member{Holder: lease.Holder(), Name: "second", Slots: 3, Draining: true, Trouble: dispatch.Trouble{Code: "store_down", Reason: "it hangs"}}
	heard := func() bool { return hasMember(r.exchange(dispatch.Orders{}).Members, want) }

	lease.SetTrouble(want.Trouble)
	r.must(lease.Drain())
	testkit.Eventually(t, "both", heard)
	troubled := r.rdb.HGet(r.Context(), "heed:members", lease.Holder()).Val()

	want.Trouble = dispatch.Trouble{}
	lease.SetTrouble(want.Trouble)
	testkit.Eventually(t, "the drain alone", heard)

	r.must(r.rdb.HSet(r.Context(), "heed:members", lease.Holder(), troubled).Err())
	testkit.Eventually(t, "a rewound description to be put right", heard)
}

func TestAFullRedisHearsOfWorkInFlightAndCanBeDrained(t *testing.T) {
	r := newRig(t, testkit.Redis(t))
	ctx := r.Context()
	r.tune(func(*dispatch.Tuning) {})
	running := r.passes(r.release())
	r.must(r.rdb.ConfigSet(ctx, "maxmemory", "1").Err())

	r.must(r.lease.Renew())
	r.lease.Pause(shop, time.Minute)
	r.must(r.lease.Report(&ticket.Report{Token: running.Token}))
	r.stopped(r.release(), ticket.Paused, time.Minute)
	if err := r.lease.Renew(); err == nil {
		t.Error("an idle worker's lease was renewed")
	}

	r.lead()
	r.must(r.term.Settle(ctx, false))
	r.must(r.Publish(ctx, []byte("user_agent: ours")))
	r.term.Forget(len(r.exchange(dispatch.Orders{}).Reports))
	r.exchange(dispatch.Orders{})
	if len(r.term.Reported) != 1 || r.rdb.LLen(ctx, "heed:reports").Val() != 0 {
		t.Errorf("the next term inherited %+v, and must have trimmed it", r.term.Reported)
	}
}

func hasMember(members []dispatch.Member, want dispatch.Member) bool {
	return slices.ContainsFunc(members, func(m dispatch.Member) bool { return reflect.DeepEqual(m, want) })
}
