package api

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/permit"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

// longestReported bounds the times in a report.
const longestReported = 24 * time.Hour

// rule returns the ruling on a report, less the permit's state, and the facts that its source is
// to learn, which hold no header, body or URL. draw is uniform in [0,1). An error is the report's fault.
// It keeps no state: what a request has used of its retries travels with the request.
func rule(c *config.Config, r permit.Report, draw float64) (permit.Ruling, ticket.Report, error) {
	request, err := readRequest(r.Request)
	if err != nil {
		return permit.Ruling{}, ticket.Report{}, err
	}
	final, err := checkReport(r, request.URL)
	if err != nil {
		return permit.Ruling{}, ticket.Report{}, err
	}
	policy := c.Policy(c.SourceOf(request.URL)).ForPage(request.URL.String(), false)
	v := judgeReport(policy, request, final, r)
	facts := ticket.Report{Verdict: v, Answer: journal.Answer{Status: r.Status}, Latency: fromMilliseconds(r.LatencyMS), Bytes: r.Bytes}
	request.progress.Spent += fromMilliseconds(max(r.DurationMS, r.LatencyMS))
	return decide(policy.Retry, request, v, draw), facts, nil
}

func checkReport(r permit.Report, asked *url.URL) (final *url.URL, err error) {
	switch _, known := errorsByCode[r.Error]; {
	case r.Status == 0 && r.Error == "":
		return nil, errors.New("want a status, or an error")
	case r.Status != 0 && (r.Status < 100 || r.Status > 999):
		return nil, fmt.Errorf("status: %d is no HTTP status", r.Status)
	case r.Error != "" && !known:
		return nil, fmt.Errorf("error: want one of %v", slices.Sorted(maps.Keys(errorsByCode)))
	case min(r.LatencyMS, r.DurationMS) < 0 || max(r.LatencyMS, r.DurationMS) > float64(longestReported.Milliseconds()):
		return nil, fmt.Errorf("latency_ms and duration_ms: want 0 to %d", longestReported.Milliseconds())
	case r.Bytes < 0:
		return nil, errors.New("bytes: want 0 or more")
	case r.FinalURL == "":
		return asked, nil
	}
	final, err = weburl.Parse(r.FinalURL)
	if err != nil {
		return nil, fmt.Errorf("final_url: %w", err)
	}
	return final, nil
}

func fromMilliseconds(ms float64) time.Duration { return time.Duration(ms * float64(time.Millisecond)) }

func decide(p tasks.Policy, request permitRequest, v classify.Verdict, draw float64) permit.Ruling {
	ruling := permit.Ruling{Decision: permit.GiveUp, Class: v.Class, Code: v.Code, Reason: v.Reason, RetryAfterMS: clock.Milliseconds(v.Wait)}
	if v.Code == classify.CodeCancelled {
		return ruling
	}
	// A task is let off these, since the fleet has other routes and workers to try. A program has not.
	if v.Class == classify.Route || v.Scope == classify.ScopeWorker {
		v.Class, v.Scope = classify.Transport, classify.ScopeRequest
	}
	progress, d := p.Decide(request.Task, request.progress, tasks.Attempt{Verdict: v}, draw)
	ruling.Code, ruling.Reason = cmp.Or(d.Code, v.Code), cmp.Or(d.Reason, v.Reason)
	switch d.Outcome {
	case tasks.Completed:
		ruling.Decision = permit.Accept
	case tasks.Deferred:
		progress.Spent += max(d.Delay-v.Wait, 0)
		ruling.Decision, ruling.RetryAfterMS, ruling.Progress = permit.Retry, clock.Milliseconds(d.Delay), encodeProgress(progress)
	default:
	}
	return ruling
}
