package worker

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/output/previous"
	"github.com/heed/heed/internal/web/botauth"
	"github.com/heed/heed/internal/web/cookies"
	"github.com/heed/heed/internal/web/fetch"
	"github.com/heed/heed/internal/web/robots"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/internal/worker/login"
	"github.com/heed/heed/pkg/tasks"
)

// A request is a ticket made ready to send.
type request struct {
	fetch.Request
	ticket *ticket.Ticket
	config *config.Config
	source string         // the task's own
	policy *config.Policy // that source's, under the job's rules and the page's kind
	asked  *url.URL       // the task's URL
	target *url.URL       // this hop's

	withheld cookies.Jar // of the jar, but not for this hop
	secrets  secrets
	signer   *botauth.Signer // nil with no signature
	before   *previous.Page  // what a 304 would stand for
}

// prepare builds a ticket's request. What this worker lacks is a reason to hand the ticket back,
// and never a failure of the task.
func (s *shift) prepare(t *ticket.Ticket) (*request, *ticket.Stop) {
	cfg, err := s.configs.get(s.open, t.Config)
	var rules parsed[*config.JobRules]
	if err == nil && t.Rules != "" {
		rules, err = s.jobRules.get(s.open, t.Rules)
	}
	if err != nil {
		return nil, &ticket.Stop{Cause: ticket.Leaving, Detail: err.Error()}
	}
	var r *request
	if err = cmp.Or(cfg.err, rules.err); err == nil {
		r, err = newRequest(t, cfg.value, rules.value, s.opts.Proxy)
	}
	if err != nil {
		return nil, &ticket.Stop{Cause: ticket.Unfit, Detail: err.Error()}
	}
	if t.Browser {
		return r, s.startBrowser()
	}
	return r, nil
}

func newRequest(t *ticket.Ticket, cfg *config.Config, rules *config.JobRules, ambient func(*url.URL) (*url.URL, error)) (*request, error) {
	r := &request{ticket: t, config: cfg, source: cmp.Or(t.Home, t.Source), asked: parseURL(t.Task.URL)}
	r.Method, r.URL, r.Body = t.Request()
	r.target = r.asked
	if t.Chain != nil {
		r.target = parseURL(r.URL)
	}
	r.policy = cfg.Policy(r.source).With(rules.For(r.asked)).ForPage(t.Task.URL, t.Trail.Sitemap)
	r.Timeout, r.MaxBody = r.policy.Timeout, r.policy.MaxBody
	r.allowForSitemap(rules)
	r.Guard = fetch.Guard{Allow: cfg.AllowNetworks, Trusted: t.Trusted}
	r.Once = !r.repeatable(r.Method)

	if err := cmp.Or(r.setHeaders(), r.setProxy(ambient), r.setSigner()); err != nil {
		return nil, err
	}
	r.setCookies()
	r.secrets.addPassword(r.target)

	switch t.Kind {
	case ticket.Page, ticket.HealthCheck:
	case ticket.Robots:
		r.MaxBody, r.KeepStart = robots.MaxSize, true
	case ticket.Login:
		return r, r.setLogin()
	default:
		return nil, fmt.Errorf("this worker knows no ticket of kind %q; upgrade it", t.Kind)
	}
	return r, nil
}

// parseURL returns an empty URL for a bad one. Sending it then fails, with the reason.
func parseURL(raw string) *url.URL {
	if u, err := weburl.Parse(raw); err == nil {
		return u
	}
	return &url.URL{}
}

// repeatable reports whether the task's request, made with method, may be sent twice.
func (r *request) repeatable(method string) bool {
	return tasks.Task{Method: method, IdempotencyKey: r.ticket.Task.IdempotencyKey}.Repeatable(r.policy.Retry.Idempotent)
}

func (r *request) setProxy(ambient func(*url.URL) (*url.URL, error)) (err error) {
	switch route := r.ticket.Identity.Route; {
	case route != "":
		proxy, ok := r.config.Proxy(route)
		if !ok {
			return fmt.Errorf("the config has no proxy named %s", route)
		}
		r.Proxy, err = proxy.Resolve(r.secrets.lookup)
	case r.policy.Pool != "":
		return fmt.Errorf("source %s must go through pool %s, and the ticket names no route", r.source, r.policy.Pool)
	case ambient != nil:
		r.Proxy, err = ambient(r.target)
	}
	if r.Proxy != nil {
		r.secrets.addPassword(r.Proxy)
	}
	return err
}

func (r *request) setSigner() (err error) {
	if c := r.config.Signature; c != nil {
		r.signer, err = botauth.NewSigner(*c, os.LookupEnv)
	}
	return err
}

func (r *request) login() login.Step {
	return login.Step{Config: r.config, Source: r.source, Start: r.asked, Chain: r.ticket.Chain}
}

func (r *request) setLogin() error {
	m, err := r.login().Message(r.secrets.lookup)
	if err != nil {
		return err
	}
	r.Method, r.Body, r.Once = m.Method, m.Body, m.Method != http.MethodGet
	r.Header.Del("Content-Type")
	maps.Copy(r.Header, m.Header)
	for _, secret := range m.Secrets {
		r.secrets.add(secret)
	}
	return nil
}
