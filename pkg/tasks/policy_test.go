package tasks_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

func failure(class classify.Class) classify.Verdict {
	return classify.Verdict{Class: class, Scope: class.Scope(), Code: "code", Reason: "reason"}
}

func TestAttemptsOfEachClass(t *testing.T) {
	for class, attempts := range map[classify.Class]int{
		classify.Transport: 3, classify.Server: 3, classify.Corrupt: 2, classify.Throttled: 8,
		classify.Auth: 1, classify.Refused: 1, classify.Invalid: 1, classify.Permanent: 1,
	} {
		var progress tasks.Progress
		d := tasks.Decision{Outcome: tasks.Deferred}
		for d.Outcome == tasks.Deferred && progress.Attempts < 100 {
			progress, d = tasks.DefaultPolicy().Decide(tasks.Task{}, progress, tasks.Attempt{Verdict: failure(class)}, 0.5)
		}
		if progress.Attempts != attempts || d.Outcome != tasks.Failed || d.Code != "code" || d.Exhausted != (attempts > 1) {
			t.Errorf("%s: %+v after %d attempts, want a failure after %d", class, d, progress.Attempts, attempts)
		}
	}
}

func TestDecide(t *testing.T) {
	var (
		post     = tasks.Task{Method: "post"}
		server   = failure(classify.Server)
		lost     = failure(classify.Transport)
		unsent   = classify.Verdict{Class: classify.Transport, Code: "code", NotActedOn: true}
		ours     = classify.Verdict{Class: classify.Transport, Scope: classify.ScopeWorker, Code: "code"}
		comeBack = func(wait time.Duration) classify.Verdict {
			return classify.Verdict{Class: classify.Throttled, Code: "code", Wait: wait}
		}
		spent = tasks.Progress{Charged: tasks.Charges{Transport: 2, Server: 2}}
		retry = func(delay time.Duration) tasks.Decision {
			return tasks.Decision{Outcome: tasks.Deferred, Delay: delay, Code: "code"}
		}
		fail    = func(code string) tasks.Decision { return tasks.Decision{Outcome: tasks.Failed, Code: code} }
		tooLate = tasks.Decision{Outcome: tasks.Failed, Code: tasks.CodeDeadline, Exhausted: true}
	)
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		task             tasks.Task
		before           tasks.Progress
		verdict          classify.Verdict
		free, idempotent bool
		want             tasks.Decision
	}{
		"success":                   {verdict: classify.Verdict{Class: classify.OK}, want: tasks.Decision{Outcome: tasks.Completed}},
		"classes count apart":       {before: spent, verdict: failure(classify.Corrupt), want: retry(500 * ms)},
		"an incident is free":       {before: spent, verdict: server, free: true, want: retry(1000 * ms)},
		"a route's fault is free":   {before: spent, verdict: failure(classify.Route), want: retry(250 * ms)},
		"our own fault is free":     {before: spent, verdict: ours, want: retry(250 * ms)},
		"a free refusal fails":      {verdict: failure(classify.Refused), free: true, want: fail("code")},
		"retry: false":              {task: tasks.Task{NoRetry: true}, verdict: server, want: fail("code")},
		"retry: false, but free":    {task: tasks.Task{NoRetry: true}, verdict: server, free: true, want: retry(500 * ms)},
		"a wait past cap, deadline": {verdict: comeBack(24 * time.Hour), want: retry(24 * time.Hour)},
		"a wait under the backoff":  {verdict: comeBack(ms), want: retry(ms)},

		"a POST, answer lost":        {task: post, verdict: lost, want: fail(tasks.CodeOutcomeUnknown)},
		"a POST, answer lost, free":  {task: post, verdict: ours, free: true, want: fail(tasks.CodeOutcomeUnknown)},
		"a POST, answered":           {task: post, verdict: server, want: fail("code")},
		"a POST, never sent":         {task: post, verdict: unsent, want: retry(125 * ms)},
		"a POST with a key":          {task: tasks.Task{Method: "POST", IdempotencyKey: "k"}, verdict: lost, want: retry(125 * ms)},
		"a POST, idempotent source":  {task: post, verdict: lost, idempotent: true, want: retry(125 * ms)},
		"the policy's deadline":      {before: tasks.Progress{Spent: 6*time.Hour - 100*ms}, verdict: server, want: tooLate},
		"the location's deadline":    {task: tasks.Task{Location: "de"}, before: tasks.Progress{Spent: time.Minute}, verdict: server, want: tooLate},
		"the task's own comes first": {task: tasks.Task{Location: "de", Deadline: time.Hour}, before: tasks.Progress{Spent: time.Minute}, verdict: server, want: retry(500 * ms)},
	} {
		p := tasks.DefaultPolicy()
		p.LocationDeadline, p.Idempotent = time.Minute, c.idempotent
		_, got := p.Decide(c.task, c.before, tasks.Attempt{Verdict: c.verdict, Free: c.free}, 0.5)
		if got.Reason = ""; got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestPromisesHoldInAnyHistory(t *testing.T) {
	for seed := range uint64(3000) {
		random := rand.New(rand.NewPCG(seed, 0))
		sometimes := func() bool { return random.IntN(3) == 0 }
		p := tasks.DefaultPolicy()
		p.Jitter, p.Deadline = jitters[random.IntN(len(jitters))], time.Duration(1+random.IntN(300))*time.Second
		task := tasks.Task{NoRetry: seed%7 == 0}
		if sometimes() {
			task.Method = "POST"
		}

		var before tasks.Progress
		for {
			retried := []classify.Class{classify.Transport, classify.Server, classify.Corrupt, classify.Throttled, classify.Route}
			v, free := failure(retried[random.IntN(len(retried))]), sometimes()
			if v.NotActedOn = sometimes(); sometimes() {
				v.Wait = time.Duration(random.Int64N(int64(time.Hour)))
			}
			after, d := p.Decide(task, before, tasks.Attempt{Verdict: v, Free: free}, random.Float64())
			again, c := d.Outcome == tasks.Deferred, after.Charged
			for promise, broken := range map[string]bool{
				"every attempt is counted":          after.Attempts != before.Attempts+1,
				"a failure has a code and a reason": d.Outcome == tasks.Completed || d.Code == "" || d.Reason == "",
				"a free attempt is not charged":     (free || v.Class == classify.Route) && c != before.Charged,
				"never early":                       again && d.Delay < v.Wait,
				"only a server's wait passes a cap": again && d.Delay > max(v.Wait, p.Throttled.Cap),
				"no retry past the deadline":        again && before.Spent+d.Delay-v.Wait >= p.Deadline,
				"a POST is not acted on twice":      again && !task.Repeatable(false) && !v.NotActedOn,
				"retry: false allows one charge":    again && task.NoRetry && c != tasks.Charges{},
				"no retry past an allowance":        again && (c.Transport >= 3 || c.Server >= 3 || c.Corrupt >= 2 || c.Throttled >= 8),
			} {
				if broken {
					t.Fatalf("seed %d breaks %q: %+v after %+v gave %+v", seed, promise, v, before, d)
				}
			}
			if !again {
				break
			}
			before = after
			before.Spent += d.Delay - v.Wait
		}
	}
}

func TestAnAnswerThatIsNotReadyHasAsManyAttemptsAsAThrottle(t *testing.T) {
	policy, attempt := tasks.DefaultPolicy(), tasks.Attempt{Verdict: classify.Judge(classify.Response{Status: 202})}
	progress, d := policy.Decide(tasks.Task{}, tasks.Progress{}, attempt, 0.5)
	for d.Outcome == tasks.Deferred {
		progress, d = policy.Decide(tasks.Task{}, progress, attempt, 0.5)
	}
	if progress.Attempts != policy.Throttled.Attempts || d.Code != classify.CodeNotReady {
		t.Errorf("got %+v after %d attempts", d, progress.Attempts)
	}
}
