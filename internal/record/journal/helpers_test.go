package journal

import (
	"fmt"
	"iter"
	"net/http"
	"testing"
	"time"

	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

const job = "job"

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func collect[T any](t testing.TB, items iter.Seq2[T, error]) []T {
	t.Helper()
	var all []T
	for item, err := range items {
		check(t, err)
		all = append(all, item)
	}
	return all
}

func firstError[T any](items iter.Seq2[T, error]) error {
	for _, err := range items {
		if err != nil {
			return err
		}
	}
	return nil
}

func newWriter(t testing.TB, s store.Store) *Writer {
	t.Helper()
	w, err := NewWriter(t.Context(), s, job)
	check(t, err)
	return w
}

func task(n int) Task {
	t := tasks.Task{URL: fmt.Sprint("https://shop.example/item/", n)}
	return Task{ID: t.ID(), Source: "shop.example", Task: t, Line: n}
}

// found is an event that a Tally always counts, and that numbers can tell from any other.
func found(n int) Event { return Event{Found: new(task(n))} }

func numbers(events []Event) []int {
	var all []int
	for _, e := range events {
		if e.Found != nil {
			all = append(all, e.Found.Line)
		}
	}
	return all
}

// fetched is what a typical page adds to a journal.
func fetched(n int) []Event {
	t, at := task(n), time.Date(2026, 1, 2, 3, 4, 5, n, time.UTC)
	return []Event{
		{Attempt: &Attempt{
			ID: t.ID, URL: t.URL, Source: t.Source, Number: 1, At: at, Duration: time.Second, Worker: "worker-1", Status: 200,
			Bytes: 2048, Verdict: classify.Verdict{Class: classify.OK}, Decision: "complete", Progress: tasks.Progress{Attempts: 1},
		}},
		{End: &End{Task: t, At: at, Outcome: tasks.Completed, Class: classify.OK, Attempts: 1, Answer: Answer{
			Status: 200, FetchedAt: at, Body: "bodies/ab/abcdefabcdefabcdefabcdef-12345678.html 2048", Size: 2048, SHA256: fmt.Sprintf("%064x", n),
			Header: http.Header{"Content-Type": {"text/html"}, "Content-Length": {"2048"}, "Date": {at.Format(http.TimeFormat)}},
		}}},
	}
}
