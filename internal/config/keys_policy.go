package config

import (
	"slices"
	"strconv"
	"time"

	"github.com/heed/heed/pkg/breaker"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

const maxConcurrency = 100_000

var (
	defaultRate    = Rate{N: 2, Per: time.Second}
	defaultMaxRate = Rate{N: 10, Per: time.Second}
)

// policyKeys declares what may be set under defaults or for a source.
func policyKeys() []key[Policy] {
	retry := retryForm()
	return slices.Concat([]key[Policy]{
		field("rate", rate().or(defaultRate.String()), func(p *Policy) *Rate { return &p.Rate },
			"The pace to start at. Given without max_rate, it is also the max rate."),
		field("max_rate", rate().or(defaultMaxRate.String()), func(p *Policy) *Rate { return &p.MaxRate },
			"The highest pace."),
		field("concurrency", integer(1, maxConcurrency).or("4"), func(p *Policy) *int { return &p.Concurrency },
			"Requests in flight for the source, across the fleet."),
		field("volume", scalar(textLike("auto|"+volumeSyntax), parseVolume).or("auto/1h"), func(p *Policy) *Volume { return &p.Volume },
			"A rolling budget of requests, such as 200/1h. With auto, it is learned from a block."),
		field("bandwidth", scalar(textLike(sizeSyntax+` ?/ ?`+periodSyntax), parseBandwidth), func(p *Policy) *int64 { return &p.Bandwidth },
			"A limit on the bytes received, such as 5MiB/s."),
		field("hours", scalar(textLike(hoursSyntax), parseHours), func(p *Policy) **Hours { return &p.Hours },
			"When the source may be fetched, such as 22:00-06:00 Europe/Berlin."),
		field("pace_jitter", percent().or("0%"), func(p *Policy) *float64 { return &p.PaceJitter },
			"Spreads the gaps between requests. The average pace stays under max_rate."),
		field("quota_share", scalar(textLike(percentSyntax), parseShare).or("100%"), func(p *Policy) *float64 { return &p.QuotaShare },
			"How much of an advertised quota to use, for a key that others use too."),
		field("robots", flag("obey", "ignore").or("obey"), func(p *Policy) *bool { return &p.ObeyRobots },
			"Whether to obey robots.txt."),
		field("timeout", timeoutForm(), func(p *Policy) *Timeout { return &p.Timeout },
			"Bounds on one request."),
		field("max_body", size(ParseLimit).or("32MiB"), func(p *Policy) *int64 { return &p.MaxBody },
			"The largest body, after decoding."),
		field("idempotent", boolean().or("false"), func(p *Policy) *bool { return &p.Retry.Idempotent },
			"The source's POSTs only read, so any request may be retried."),
		section("retry", retry, retry.fill,
			"How failed attempts are retried."),
		field("breaker", breakerForm(), func(p *Policy) *breaker.Settings { return &p.Breaker },
			"When the source's circuit opens and closes."),
		field("refusal", refusalForm(), func(p *Policy) *Refusal { return &p.Refusal },
			"What to do when the source blocks."),
		field("classify", list(signalForm()), func(p *Policy) *[]Signal { return &p.Classify },
			"The source's own signals, tried in order before the built-in ones."),
	}, identityKeys(), embed(ruleKeys(), func(p *Policy) *Rules { return &p.Rules }))
}

// checkPolicy applies the rules between the keys of one level.
func checkPolicy(n *node, p *Policy) {
	if n.get("rate") != nil || n.get("max_rate") != nil {
		var start, limit Rate
		if n.gives("rate") {
			start = p.Rate
		}
		if n.gives("max_rate") {
			limit = p.MaxRate
		}
		p.Rate, p.MaxRate = completeRates(start, limit)
		if p.Rate.PerSecond() > p.MaxRate.PerSecond() {
			n.get("rate").failf("%s is above max_rate, %s", start, limit)
		}
	}
	if p.Refusal.Action == Reroute && p.Pool == "" {
		at := n
		if n.gives("refusal") {
			at = n.get("refusal")
		}
		at.fail("the action reroute needs a pool, for routes to turn to")
	}
	checkRules(n, &p.Rules)
}

// completeRates takes both rates from one level, and fills in any that is zero for not given.
func completeRates(start, limit Rate) (Rate, Rate) {
	switch {
	case start == Rate{} && limit == Rate{}:
		return defaultRate, defaultMaxRate
	case limit == Rate{}:
		return start, start
	case start == Rate{} && limit.PerSecond() < defaultRate.PerSecond():
		return limit, limit
	case start == Rate{}:
		return defaultRate, limit
	}
	return start, limit
}

func timeoutForm() form[Timeout] {
	return object[Timeout]{keys: []key[Timeout]{
		field("connect", duration().or("10s"), func(t *Timeout) *time.Duration { return &t.Connect }, "For making the connection."),
		field("read", duration().or("30s"), func(t *Timeout) *time.Duration { return &t.Read }, "For each silence of the server."),
		field("total", duration().or("2m"), func(t *Timeout) *time.Duration { return &t.Total }, "For the whole request."),
	}}.form()
}

func retryForm() form[Policy] {
	budget := scalar(textLike(percentSyntax+"|"+rateSyntax), parseBudget)
	jitter := choice(tasks.FullJitter, tasks.EqualJitter, tasks.DecorrelatedJitter)
	return object[Policy]{keys: []key[Policy]{
		field("deadline", duration().or("6h"), func(p *Policy) *time.Duration { return &p.Retry.Deadline },
			"How long after a task's first attempt it may still be retried."),
		field("location_deadline", duration(), func(p *Policy) *time.Duration { return &p.Retry.LocationDeadline },
			"Replaces deadline for a task that has a location."),
		field("budget", budget.or("20%"), func(p *Policy) *RetryBudget { return &p.RetryBudget },
			"Retries as a share of the pace, or as a rate such as 100/1h. Past it, retries wait."),
		field("jitter", jitter.or("full"), func(p *Policy) *tasks.Jitter { return &p.Retry.Jitter },
			"How delays are spread."),
		field("transport", backoffForm(3, "250ms", "5s"), func(p *Policy) *tasks.Backoff { return &p.Retry.Transport },
			"For timeouts, resets, DNS and TLS handshakes."),
		field("server", backoffForm(3, "1s", "30s"), func(p *Policy) *tasks.Backoff { return &p.Retry.Server },
			"For a server's errors."),
		field("corrupt", backoffForm(2, "1s", "5s"), func(p *Policy) *tasks.Backoff { return &p.Retry.Corrupt },
			"For cut bodies and broken JSON."),
		field("throttled", backoffForm(8, "5s", "2m"), func(p *Policy) *tasks.Backoff { return &p.Retry.Throttled },
			"For requests to slow down. A wait that the server names is never capped."),
	}}.form()
}

func backoffForm(attempts int, base, limit string) form[tasks.Backoff] {
	return object[tasks.Backoff]{
		keys: []key[tasks.Backoff]{
			field("attempts", count(1).or(strconv.Itoa(attempts)), func(b *tasks.Backoff) *int { return &b.Attempts },
				"How many attempts may fail in this class; 1 is no retry."),
			field("base", duration().or(base), func(b *tasks.Backoff) *time.Duration { return &b.Base },
				"The first delay, which doubles with each failure."),
			field("cap", duration().or(limit), func(b *tasks.Backoff) *time.Duration { return &b.Cap },
				"The longest delay."),
		},
		check: func(n *node, b *tasks.Backoff) { order(n, "base", "cap", &b.Base, &b.Cap) },
	}.form()
}

func breakerForm() form[breaker.Settings] {
	type settings = breaker.Settings
	return object[settings]{
		keys: []key[settings]{
			field("failures", count(0).or("5"), func(s *settings) *int { return &s.Failures },
				"First attempts failing in a row that open it; 0 turns this rule off."),
			field("ratio", percent().or("50%"), func(s *settings) *float64 { return &s.Ratio },
				"The failing share of recent first attempts that opens it; 0% turns this rule off."),
			field("successes", count(1).or("3"), func(s *settings) *int { return &s.Successes },
				"Good probes in a row that close it."),
			field("cooldown", duration().or("5s"), func(s *settings) *time.Duration { return &s.Cooldown },
				"The wait before the first probe, which doubles with each that fails."),
			field("max_cooldown", duration().or("5m"), func(s *settings) *time.Duration { return &s.MaxCooldown },
				"The longest wait between probes."),
		},
		check: func(n *node, s *settings) { order(n, "cooldown", "max_cooldown", &s.Cooldown, &s.MaxCooldown) },
	}.form()
}

func refusalForm() form[Refusal] {
	return object[Refusal]{keys: []key[Refusal]{
		field("action", choice(Hold, Slow, Reroute).or("hold"), func(r *Refusal) *Action { return &r.Action },
			"hold waits and probes; slow also resumes at a much lower pace; reroute turns to the pool's other routes."),
		field("cooldown", duration().or("10m"), func(r *Refusal) *time.Duration { return &r.Cooldown },
			"The wait before a probe."),
	}}.form()
}

func signalForm() form[Signal] {
	equals := scalar(anyText(), func(text string) (string, error) { return text, nil })
	return object[Signal]{
		keys: slices.Concat([]key[Signal]{
			field("status", list(integer(100, 999)), func(s *Signal) *[]int { return &s.Status },
				"The status, or a list of them."),
		}, embed(locatorKeys(), func(s *Signal) *Locator { return &s.Locator }), []key[Signal]{
			field("equals", optional(equals), func(s *Signal) **string { return &s.Equals },
				"The text of the value that json, css or header points at."),
			field("contains", plainText(), func(s *Signal) *string { return &s.Contains },
				"Text within that value or, with none, within the body."),
			field("class", choice(classify.Classes()...), func(s *Signal) *classify.Class { return &s.Class },
				"The class of a response that meets all the conditions."),
			field("wait", duration(), func(s *Signal) *time.Duration { return &s.Wait },
				"How long to pause if the response names no wait."),
		}),
		needs: [][]string{{"class"}},
		check: checkSignal,
	}.form()
}

func checkSignal(n *node, s *Signal) {
	located := s.Locator != Locator{}
	switch {
	case s.Equals != nil && !located:
		n.get("equals").fail("it needs a locator such as json, css or header, to point at the value")
	case s.Equals != nil && s.Contains != "":
		n.fail("give equals or contains, not both")
	case len(s.Status) == 0 && !located && s.Contains == "":
		n.fail("a signal needs a condition: status, json, css, header or contains")
	default:
		checkLocator(n, &s.Locator)
	}
}
