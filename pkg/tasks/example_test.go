package tasks_test

import (
	"fmt"
	"time"

	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

func ExamplePolicy_Decide() {
	policy, task := tasks.DefaultPolicy(), tasks.Task{URL: "https://example.com/"}
	verdict := classify.Verdict{Class: classify.Server, Code: "http_502", Reason: "bad gateway"}

	var progress tasks.Progress
	for {
		var decision tasks.Decision
		progress, decision = policy.Decide(task, progress, tasks.Attempt{Verdict: verdict}, 0.5) // a program passes rand.Float64()
		if decision.Outcome != tasks.Deferred {
			fmt.Printf("%s: %s\n", decision.Outcome, decision.Reason)
			break
		}
		fmt.Println("retry in", decision.Delay)
		progress.Spent += decision.Delay
	}
	// Output:
	// retry in 500ms
	// retry in 1s
	// failed: bad gateway; gave up after attempt 3
}

// A POST whose answer was lost may have been acted on, so only a key lets it be sent again.
func ExamplePolicy_Decide_unsafe() {
	order := tasks.Task{Method: "POST", URL: "https://example.com/orders"}
	lost := classify.Verdict{Class: classify.Transport, Code: classify.CodeReset, Reason: "connection reset"}

	_, decision := tasks.DefaultPolicy().Decide(order, tasks.Progress{}, tasks.Attempt{Verdict: lost}, 0.5)
	fmt.Println(decision.Outcome, decision.Code)

	order.IdempotencyKey = "order-17"
	_, decision = tasks.DefaultPolicy().Decide(order, tasks.Progress{}, tasks.Attempt{Verdict: lost}, 0.5)
	fmt.Println(decision.Outcome, decision.Delay)
	// Output:
	// failed outcome_unknown
	// deferred 125ms
}

// What fails in an outage of the whole source is counted, but not charged.
func ExampleAttempt() {
	down := tasks.Attempt{Verdict: classify.Verdict{Class: classify.Server, Code: "http_502"}, Free: true}
	progress, decision := tasks.DefaultPolicy().Decide(tasks.Task{NoRetry: true}, tasks.Progress{}, down, 0.5)
	fmt.Println(decision.Outcome, progress.Attempts, progress.Charged.Server)
	// Output: deferred 1 0
}

func ExampleTask_Repeatable() {
	search := tasks.Task{Method: "POST", URL: "https://example.com/search"}
	fmt.Println(search.Repeatable(false), search.Repeatable(true))
	// Output: false true
}

func ExampleBackoff_Delay() {
	backoff := tasks.Backoff{Base: time.Second, Cap: 6 * time.Second}
	for failures := 1; failures <= 4; failures++ {
		fmt.Println(backoff.Delay(tasks.EqualJitter, failures, 0, 0.5))
	}
	// Output:
	// 750ms
	// 1.5s
	// 3s
	// 4.5s
}

func ExampleTask_ID() {
	listed := tasks.Task{URL: "https://example.com/a"}
	linked := tasks.Task{URL: "https://example.com/a#reviews", Priority: 1}
	fmt.Println(listed.ID() == linked.ID())
	// Output: true
}

// A line of results.jsonl is matched to its task by the id's text.
func ExampleParseID() {
	task := tasks.Task{URL: "https://example.com/a"}
	id, err := tasks.ParseID(task.ID().String())
	fmt.Println(id == task.ID(), err)
	// Output: true <nil>
}
