package scheduler_test

import (
	"slices"
	"testing"

	"github.com/heed/heed/internal/redis/queue"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/testkit"
)

func TestQueueThatAnEarlierLeaderLeftIsDeleted(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	rdb := r.ledger.Redis()
	check(t, queue.NewSender(rdb).Send(ctx, "reaped", nil))
	r.scheduler(brisk)
	testkit.Eventually(t, "the queue's deletion", func() bool {
		return len(must(rdb.Keys(ctx, "*reaped*").Result())) == 0
	})
}

func TestRedisKeepsOnlyTheDocumentsInUse(t *testing.T) {
	const reloaded, first, second = brisk + "retention: 1h", "defaults: {expect: {not_contains: [sorry]}}", "defaults: {expect: {not_contains: [oops]}}"
	r, site, ctx := newRig(t), testkit.NewSite(t, nil), t.Context()
	holds := func(what string, want ...string) {
		t.Helper()
		slices.Sort(want)
		testkit.Eventually(t, what, func() bool {
			got := must(r.ledger.Redis().HVals(ctx, "heed:documents").Result())
			slices.Sort(got)
			return slices.Equal(got, want)
		})
	}
	check(t, r.ledger.Publish(ctx, []byte("an earlier term's")))
	s, _ := r.scheduler(brisk)
	check(t, s.Wait(ctx))
	holds("the config alone", string(parse(brisk).Text()))

	s.Reload(parse(reloaded), nil)
	config := string(parse(reloaded).Text())
	holds("the new config alone", config)

	for _, rules := range []string{first, second} {
		_, _, err := s.Open(ctx, scheduler.Spec{Name: "job", Rules: rules})
		check(t, err)
		holds("the job's latest rules", config, rules)
	}
	check(t, s.Seal(ctx, "job"))
	holds("a finished job's rules to go", config)

	r.submit(s, site.URLs("/p", 2)) // the worker has yet to read the rules
	r.finished(s, 2, 0)
}
