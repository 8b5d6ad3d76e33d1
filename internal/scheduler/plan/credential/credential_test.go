package credential_test

import (
	"testing"
	"time"

	"github.com/heed/heed/internal/scheduler/plan/credential"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
)

var noon = time.Date(2030, 1, 7, 12, 0, 0, 0, time.UTC)

func want(t *testing.T, what string, got, want credential.Action) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: action %d, want %d", what, got, want)
	}
}

func logIn(t *testing.T, c *credential.Credential, at time.Time, life time.Duration) {
	t.Helper()
	want(t, "the first request", c.Authorize(at), credential.LogIn)
	want(t, "the second", c.Authorize(at), credential.Wait)
	d := c.LoggedIn(at, &ticket.Report{Sent: at, Grant: &ticket.Grant{Bearer: "token", ExpiresIn: life}}, time.Hour)
	want(t, "the login", d.Action, credential.Send)
	want(t, "a request after it", c.Authorize(at), credential.Send)
}

func TestAGrantIsRenewedBeforeItExpires(t *testing.T) {
	c := &credential.Credential{}
	logIn(t, c, noon, time.Hour)
	want(t, "with two minutes left", c.Authorize(noon.Add(58*time.Minute)), credential.Send)
	want(t, "with one", c.Authorize(noon.Add(59*time.Minute)), credential.LogIn)
}

func TestManyRejectionsCauseOneLogin(t *testing.T) {
	c := &credential.Credential{}
	logIn(t, c, noon, 0)
	old := c.Generation()
	c.Served(old)
	want(t, "the first 401", c.Rejected(noon, old, false), credential.Renew)
	want(t, "another, before the login", c.Rejected(noon, old, false), credential.Send)
	logIn(t, c, noon, 0)
	want(t, "another, after it", c.Rejected(noon, old, false), credential.Send)
}

func TestPrivatePagesDoNotCauseALoginEach(t *testing.T) {
	c := &credential.Credential{}
	logIn(t, c, noon, 0)
	c.Served(c.Generation())
	want(t, "a page that has had its login", c.Rejected(noon, c.Generation(), true), credential.None)
	want(t, "another page", c.Rejected(noon, c.Generation(), false), credential.None)
}

func TestAGrantThatNeverWorkedIsReplacedOnceForItsAge(t *testing.T) {
	c := &credential.Credential{}
	logIn(t, c, noon, 0)
	later := noon.Add(time.Hour)
	want(t, "an old grant", c.Rejected(later, c.Generation(), false), credential.Renew)
	logIn(t, c, later, 0)
	want(t, "the next, as old", c.Rejected(later.Add(time.Hour), c.Generation(), false), credential.None)
}

func TestOnlyALoginThatWasNotJudgedIsRepeated(t *testing.T) {
	c := &credential.Credential{}
	outage := &ticket.Report{Verdict: classify.Verdict{Class: classify.Server}}
	want(t, "the first 500", c.LoggedIn(noon, outage, time.Hour).Action, credential.LogIn)
	want(t, "the second", c.LoggedIn(noon, outage, time.Hour).Action, credential.LogIn)
	if d := c.LoggedIn(noon, outage, time.Hour); d.Action != credential.Fail || !d.At.Equal(noon.Add(time.Hour)) {
		t.Errorf("the third gives %+v, want a failure until the cooldown is over", d)
	}

	d := c.LoggedIn(noon, &ticket.Report{Verdict: classify.Verdict{Class: classify.Auth}}, time.Hour)
	if d.Action != credential.Fail || !d.At.IsZero() {
		t.Errorf("a wrong password gives %+v, want a failure until a person has looked", d)
	}
	c.Fail(noon, status.Sample{}, d.Reason, d.At)
	want(t, "a request a day later", c.Authorize(noon.Add(24*time.Hour)), credential.Wait)
	c.Resume()
	want(t, "one after Resume", c.Authorize(noon), credential.LogIn)
}
