package history

import (
	"fmt"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/ui/progress"
	"github.com/heed/heed/pkg/tasks"
)

// A Pattern is a short, stable name for a cause.
type Pattern string

// The patterns.
const (
	RateLimit        Pattern = "rate_limit"
	ConcurrencyLimit Pattern = "concurrency_limit"
	SharedLimit      Pattern = "shared_limit"
	Window           Pattern = "window"
	RetriesInStep    Pattern = "retries_in_step"
	VolumeBudget     Pattern = "volume_budget"
	NotThePace       Pattern = "not_the_pace"
	FutileRetries    Pattern = "futile_retries"
	LateRetries      Pattern = "late_retries"
	BadRoute         Pattern = "route"
	BadPool          Pattern = "pool"
	Credential       Pattern = "credential"
	Contract         Pattern = "contract"
	Outage           Pattern = "outage"
	Deadline         Pattern = "deadline"
	TooLittle        Pattern = "too_little_evidence"
)

// A Finding is one pattern, as it shows in one source.
type Finding struct {
	Pattern   Pattern `json:"pattern"`
	Tentative bool    `json:"tentative,omitzero"`
	Title     string  `json:"title"`
	Evidence  string  `json:"evidence"`
	Advice    string  `json:"advice"`
	// Setting is a line of YAML for the source's entry in the config.
	Setting string `json:"setting,omitzero"`
	// Limit is the pattern's number: requests a second, in flight, in a window or in a budget.
	Limit float64 `json:"limit,omitzero"`
}

// Diagnose names the patterns in a source's failures, the most telling first, each with its evidence and a
// suggested setting. A source in good health has none.
//
// The same history always gives the same findings. It says that there is too little evidence rather than guess,
// and marks as tentative what has another explanation.
func Diagnose(s *Source) []Finding {
	findings, explained := routes(s)
	if f, ok := sharedLimit(s); ok {
		findings, explained = append(findings, f), explained || !f.Tentative
	}
	refusals, overloads := s.Loads()
	if refusals.Rejected > 0 && !explained {
		findings = append(findings, explainRefusals(s, refusals))
	}
	if f, ok := overload(overloads, "503s and timeouts"); ok && !f.Tentative {
		findings = append(findings, f)
	}
	findings = append(findings, incidents(s)...)
	if late := s.overdue(); late > 0 {
		findings = append(findings, Finding{
			Pattern: Deadline, Title: "Tasks ran out of time",
			Evidence: progress.Plural(late, "task") + " failed because a deadline passed.",
			Advice:   "Allow more time with --deadline, or with retry.deadline for one task's retries, and retry the failed tasks.",
		})
	}
	for _, r := range s.ByClass() {
		if f, ok := retries(r); ok {
			findings = append(findings, f)
		}
	}
	if len(findings) > 1 && findings[0].Pattern == TooLittle {
		return findings[1:]
	}
	return findings
}

// sharedLimit says that the source was throttled together with others, and offers the group if none was learned.
func sharedLimit(s *Source) (Finding, bool) {
	f := Finding{Pattern: SharedLimit, Title: "It shares a limit with other hosts"}
	if t := s.Changed(journal.ChangeGroup); t.Count > 0 {
		f.Evidence = sentence(t.Last.Reason)
		f.Advice = "Nothing needs changing. To spare each host its first refusal, declare the group under groups, with a max_rate."
		return f, true
	}
	t := s.Changed(journal.ChangeTogether)
	f.Tentative, f.Evidence = true, sentence(t.Last.Reason)
	f.Advice = fmt.Sprintf("If one server is behind them, list them all at the top of the config, and heed will find their limit: groups: {shared: {hosts: [%q, ...]}}", s.Name)
	return f, t.Count > 0
}

// overdue counts the tasks that failed because a deadline passed.
func (s *Source) overdue() int {
	for _, r := range s.Reasons() {
		if r.Outcome == tasks.Failed && r.Code == tasks.CodeDeadline {
			return r.Count
		}
	}
	return 0
}

// incidents are what the scheduler had already made out.
func incidents(s *Source) (findings []Finding) {
	if t := s.Changed(journal.ChangeAuthFailed); t.Count > 0 {
		findings = append(findings, Finding{
			Pattern: Credential, Title: "The credential failed",
			Evidence: fmt.Sprintf("%s succeeded and %s failed. The last: %s.", progress.Plural(s.Logins, "login"), progress.Count(t.Count), t.Last.Reason),
			Advice:   "Check the source's auth, and the variables that it reads on the workers.",
		})
	}
	if t := s.Changed(journal.ChangeContract); t.Count > 0 {
		findings = append(findings, Finding{
			Pattern: Contract, Title: "The pages stopped matching what is expected",
			Evidence: sentence(t.Last.Reason),
			Advice:   "Read a failed page's evidence. If the site has changed, change the source's expect to match.",
		})
	}
	if t := s.Changed(journal.ChangeUnreachable); t.Count > 0 {
		return append(findings, Finding{
			Pattern: Outage, Title: "It could not be reached", Evidence: sentence(t.Last.Reason),
			Advice: "Check the host's name and port, and that it answers from where the workers are.",
		})
	}
	if t := s.Changed(journal.ChangeCircuitOpen); t.Count > 0 {
		closed := s.Changed(journal.ChangeCircuitClosed)
		title, outages := "An outage, now over", closed.Count
		if !closed.Last.At.After(t.Last.At) {
			title, outages = "An outage", outages+1
		}
		advice := "Nothing needs changing: tasks wait while the circuit is open, and lose no attempts to it."
		switch {
		case s.overdue() > 0:
			advice = "Tasks wait while the circuit is open, but a job's deadline does not. Retry them once the source is back."
		case s.Ended.Failed > 0:
			advice = "Tasks wait while the circuit is open. Once the source is back, retry those that failed before it opened."
		}
		findings = append(findings, Finding{
			Pattern: Outage, Title: title,
			Evidence: fmt.Sprintf("The circuit opened %s. The last cause: %s.", times(outages), t.Last.Reason),
			Advice:   advice,
		})
	}
	return findings
}
