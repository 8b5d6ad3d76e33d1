package worker

import (
	"cmp"
	"io"
	"net/http"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/redis/ledger"
	"github.com/heed/heed/internal/web/content"
	"github.com/heed/heed/internal/web/cookies"
	"github.com/heed/heed/internal/web/fetch"
	"github.com/heed/heed/internal/web/judge"
	"github.com/heed/heed/internal/web/robots"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/internal/worker/login"
	"github.com/heed/heed/pkg/classify"
)

// judge fills in the report with all but the stored body.
func (x *exchange) judge() {
	t, report := x.ticket, x.report
	if x.response != nil {
		report.Answer.Status = x.response.Status
		if x.restored {
			report.Answer.Status = http.StatusNotModified
		}
		report.Verdict = x.verdict()
		x.noteAnswer()
	}
	v := &report.Verdict
	*v = judge.WithHead(*v, x.head)
	// A redirect that drops the method is the answer of a server that has acted.
	if !x.keepsBody() && !x.repeatable(t.Task.Method) {
		v.NotActedOn = false
	}
}

func (x *exchange) verdict() classify.Verdict {
	if x.err != nil && !x.enoughOfRobots() {
		return fetch.Judge(x.err)
	}
	if kind := x.ticket.Kind; kind == ticket.Login || kind == ticket.Robots {
		return x.errandVerdict()
	}
	if x.isOversizedPage() {
		return tooLarge("the body is no sitemap, and is larger than max_body, " + humanize.IBytes(uint64(x.policy.MaxBody)))
	}
	var next *fetch.Hop
	found := x.shift.budget.inspect(x.shift.flight, x.page(), x.response.Body, func(page content.Page) (found content.Findings) {
		release := x.shift.judging.Acquire(x.response.Body.Size())
		defer release()
		found, next = judge.Answer(x.policy, page, x.response)
		return found
	})
	if next != nil {
		if v, stop := content.StopRedirect(x.policy, x.ticket.Task, x.ticket.Trail, next.URL); stop {
			return v
		}
		return x.follow(*next)
	}
	if x.ticket.Kind == ticket.Page {
		x.noteFindings(found)
	}
	return found.Verdict
}

// errandVerdict judges a step of a login, or robots.txt. The source's rules are not for these.
func (x *exchange) errandVerdict() classify.Verdict {
	hop, redirected, err := fetch.Redirect(x.Method, x.response)
	switch {
	case err != nil:
		return fetch.Judge(err)
	case x.ticket.Kind == ticket.Login:
		return x.advanceLogin(hop, redirected)
	case redirected:
		return x.follow(hop)
	}
	return x.readRobots()
}

func (x *exchange) page() content.Page {
	page := content.Page{Response: x.describe(x.response.Status, x.response.Header), Task: x.ticket.Task, Trail: x.ticket.Trail}
	page.RuleSet, page.LeftSource = content.RuleSet(x.config, x.source), content.LeftSource(x.config, x.asked, x.target)
	page.Body, page.Partial = x.response.Body.Head()
	if page.Partial {
		page.Full = x.response.Body.Bytes
	}
	return page
}

func (x *exchange) follow(hop fetch.Hop) classify.Verdict {
	if x.ticket.Browser {
		hop.URL += weburl.HashRoute(x.response.Header.Get("Location"))
	}
	return x.redirect(hop.URL, ticket.Chain{Method: hop.Method, KeepBody: hop.KeepBody && x.keepsBody()})
}

// redirect reports that the attempt goes on at address. next says how, and gains the chain so far.
func (x *exchange) redirect(address string, next ticket.Chain) classify.Verdict {
	before := x.ticket.Chain
	if len(before.Redirects()) >= fetch.MaxRedirects {
		return fetch.Judge(fetch.ErrTooManyRedirects)
	}
	next.Hops = append(slices.Clip(before.Redirects()), address)
	next.Cookies, next.Began, next.Bytes = x.jar(), x.report.Sent, x.report.Bytes
	if before != nil {
		next.Began, next.Bytes = before.Began, before.Bytes+x.report.Bytes
	}
	x.report.Redirect = &next
	return classify.Verdict{Class: classify.OK}
}

// jar is the attempt's cookies after this answer.
func (x *exchange) jar() cookies.Jar {
	if len(x.withheld) == 0 {
		return x.response.Cookies
	}
	return x.response.Cookies.Merge(x.withheld)
}

func (x *exchange) advanceLogin(hop fetch.Hop, redirected bool) classify.Verdict {
	var result login.Result
	if redirected {
		result = x.login().Redirected(hop)
	} else {
		result = x.login().Answered(x.page().Response, x.jar())
	}
	if result.Next != "" {
		return x.redirect(result.Next, result.How)
	}
	x.report.Grant = result.Grant
	return result.Verdict
}

// enoughOfRobots reports whether all of a robots.txt that will be read has come.
func (x *exchange) enoughOfRobots() bool {
	return x.ticket.Kind == ticket.Robots && x.response.Body.Size() > robots.MaxSize
}

// readRobots takes a challenge, or a 202, for no answer: it says nothing of what is allowed.
func (x *exchange) readRobots() classify.Verdict {
	if v := classify.Judge(x.page().Response); v.Code == classify.CodeChallenge || v.Code == classify.CodeNotReady {
		return v
	}
	if x.response.Status/100 == 2 {
		text, err := io.ReadAll(io.LimitReader(x.response.Body.Reader(), robots.MaxSize+1))
		if err != nil {
			return ownFault(classify.CodeResources, "reading robots.txt back: "+err.Error())
		}
		x.report.Robots = robots.Parse(text, cmp.Or(x.config.RobotsAgent, x.Header.Get("User-Agent")))
	}
	return x.head
}

func (x *exchange) noteFindings(found content.Findings) {
	task := func(l content.Link) journal.Task {
		return journal.Task{ID: content.TaskID(x.policy, l.Task), Task: l.Task, Trail: l.Trail, Parent: x.ticket.Token.Task}
	}
	report := x.report
	report.Answer.Records, report.Answer.Coverage, report.ListingEnd = found.Records, found.Coverage, found.ListingEnd
	report.Links = slices.Grow(report.Links, len(found.Links))
	for _, link := range found.Links {
		report.Links = append(report.Links, task(link))
	}
	if found.Next != nil {
		report.Next = new(task(*found.Next))
	}
}

func (x *exchange) noteAnswer() {
	t, report := x.ticket, x.report
	if x.response.Status == 0 || t.Kind == ticket.Login {
		return
	}
	// What an earlier hop changed is given again, so the last report of a chain is enough.
	if jar := x.jar(); t.Identity.Session != "" && !slices.Equal(jar, t.Identity.Cookies) {
		report.Cookies = jar
	}
	if t.Kind == ticket.Page && report.Redirect == nil {
		answer := &report.Answer
		answer.FetchedAt, answer.FinalURL, answer.Header = report.Answered(), x.target.Redacted(), x.response.Header
		answer.Unchanged = answer.Status == http.StatusNotModified && report.Verdict.Class == classify.OK
	}
}

// sign is what the gate may count toward stopping the source by itself. A failure that may belong
// to one page, a route or a credential is left to the scheduler.
func (x *exchange) sign() ledger.Sign {
	t, v := x.ticket, x.report.Verdict
	if x.report.Answer.Status != 0 && x.report.Served() {
		return ledger.Well
	}
	if t.Kind != ticket.Page || v.Scope == classify.ScopeWorker || x.response == nil ||
		t.Identity.Route != "" || x.config.Policy(t.Source).Auth != nil {
		return ledger.Neutral
	}
	switch v.Class {
	case classify.Server, classify.Transport:
		if t.Token.Attempt <= 1 && !t.Retry && !t.Probe {
			return ledger.Failure
		}
	case classify.Refused, classify.Auth:
		return ledger.Refusal
	}
	return ledger.Neutral
}
