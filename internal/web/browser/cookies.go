package browser

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/storage"

	"github.com/heed/heed/internal/web/cookies"
)

// setCookies gives them one by one, since Chromium refuses a whole batch for one that it dislikes.
func (t *Tab) setCookies(ctx context.Context) error {
	for _, c := range t.page.Cookies {
		param := &network.CookieParam{
			Name: c.Name, Value: c.Value, Domain: c.Domain, Path: cmp.Or(c.Path, "/"),
			Secure: c.Secure, HTTPOnly: c.HTTPOnly, Expires: cdp.TimeSinceEpoch(c.Expires),
		}
		if c.Subdomains {
			param.Domain = "." + c.Domain
		} else if strings.Contains(c.Domain, ":") {
			param.Domain = "[" + c.Domain + "]"
		}
		err := call(ctx, t.process.cdp, storage.SetCookies, storage.SetCookiesParams{Cookies: []*network.CookieParam{param}, BrowserContextID: t.context})
		if _, refused := errors.AsType[*cdproto.Error](err); err != nil && !refused {
			return err
		}
	}
	return nil
}

// Cookies returns jar as the page has left it. Of the cookies that are new to it, it takes only
// those that go to one of hosts, so that other parties' cannot crowd out the session's own.
func (t *Tab) Cookies(jar cookies.Jar, hosts []string) (cookies.Jar, error) {
	ctx, cancel := context.WithTimeout(t.open, t.process.callTimeout)
	defer cancel()
	held, err := cdp.Call(ctx, t.process.cdp, storage.GetCookies, storage.GetCookiesParams{BrowserContextID: t.context})
	if err != nil {
		return jar, t.explain(err)
	}
	var now cookies.Jar
	for _, c := range jar { // deleted, unless Chromium still has it
		c.Value, c.Expires = "", 1
		now = append(now, c)
	}
	for _, h := range held.Cookies {
		c := cookies.Cookie{Name: h.Name, Value: h.Value, Path: h.Path, Secure: h.Secure, HTTPOnly: h.HTTPOnly, Expires: max(int64(h.Expires), 0)}
		c.Domain, c.Subdomains = strings.CutPrefix(strings.Trim(h.Domain, "[]"), ".")
		known := slices.ContainsFunc(jar, func(k cookies.Cookie) bool { return k.Domain == c.Domain && k.Name == c.Name })
		if h.PartitionKey == nil && (known || slices.ContainsFunc(hosts, c.GoesTo)) {
			now = append(now, c)
		}
	}
	return jar.Merge(now), nil
}
