package content

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/url"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"golang.org/x/net/html"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

// maxCursor is the longest cursor, in bytes, that is carried into a request.
const maxCursor = 64 << 10

// nextTask returns the request for the next page, or nil if this one offers none.
func (l *listing) nextTask() (*tasks.Task, *fault) {
	switch p := l.rule; {
	case p.Next != nil:
		return nextByLink(*p.Next, l.page)
	case p.Cursor != nil:
		return l.nextByCursor()
	case p.Offset != nil:
		return l.nextByCounter(len(l.records.all))
	default:
		return l.nextByCounter(p.Page.Step)
	}
}

// pagingKey is the config key of the way in which a listing goes on.
func pagingKey(p *config.Paginate) string {
	switch {
	case p.Next != nil:
		return "paginate.next"
	case p.Cursor != nil:
		return "paginate.cursor"
	case p.Offset != nil:
		return "paginate.offset"
	}
	return "paginate.page"
}

// nextLocator returns where a page gives its next link or cursor; zero for numbers.
func nextLocator(p *config.Paginate) config.Locator {
	switch {
	case p.Next != nil:
		return *p.Next
	case p.Cursor != nil:
		return p.Cursor.Locator
	}
	return config.Locator{}
}

func nextByLink(l config.Locator, d pager) (*tasks.Task, *fault) {
	v := d.find(l, record{})
	ref, base := strings.TrimSpace(v.text), d.URL
	switch {
	case !v.truthy():
		return nil, nil
	case l.Header == "Link":
		ref = linkInHeader(ref, "next", d.URL)
	case d.control(l) != nil && isDisabled(d.control(l)):
		return nil, nil
	case v.element != nil && d.tree().xml:
		ref = xmlReference(v.element)
	case l.InMarkup() && v.raw == "":
		ref, base = pagerReference(v, d.policy.InBrowser()), d.base()
	case v.raw != "" && v.raw[0] != '"':
		return nil, breach(CodeBrokenNext, "paginate.next: want a URL at %s, found %s", describe(l), shape(gjson.Parse(v.raw)))
	}
	if ref == "" {
		return nil, nil
	}
	u, err := d.resolve(base, ref)
	if err != nil {
		return nil, breach(CodeBrokenNext, "paginate.next: want a URL at %s, found %s", describe(l), quote(weburl.Redact(ref)))
	}
	next := d.linkTo(u)
	return &next, nil
}

// pagerReference returns the link that a selector found: an attribute, the
// element's own link, or the first link inside it. It is "" for a disabled one.
func pagerReference(v value, inBrowser bool) string {
	ref := v.text
	if v.element != nil {
		ref = reference(v.element, true)
		eachReference(v.element, nil, func(inner string, _ *html.Node) { ref = cmp.Or(ref, inner) })
	}
	isRoute := inBrowser && weburl.HashRoute(ref) != ""
	if strings.HasPrefix(ref, "#") && !isRoute || strings.HasPrefix(strings.ToLower(ref), "javascript:") {
		return ""
	}
	return ref
}

func (l *listing) nextByCursor() (*tasks.Task, *fault) {
	c := l.rule.Cursor
	v := l.page.find(c.Locator, record{})
	switch {
	case v.text == "" || v.text == "0" || v.raw == "false" || v.raw == "[]" || v.raw == "{}":
		return nil, nil
	case len(v.text) > maxCursor:
		return nil, breach(CodeBrokenNext, "paginate.cursor: %s has %d bytes, and the limit is %d", describe(c.Locator), len(v.text), maxCursor)
	}
	return l.again(slot(c.Slot), v)
}

// A counter is a number in the request: a page number or an offset.
type counter struct {
	slot
	start int // in a request that has none
}

func counterOf(p *config.Paginate) counter {
	if o := p.Offset; o != nil {
		return counter{slot(o.Slot), o.Start}
	}
	return counter{slot(p.Page.Slot), p.Page.Start}
}

func (c counter) read(t tasks.Task) (int, error) {
	text := c.get(t).text
	if text == "" {
		return c.start, nil
	}
	return strconv.Atoi(text)
}

func (l *listing) nextByCounter(by int) (*tasks.Task, *fault) {
	c := counterOf(l.rule)
	current := c.get(l.page.Task)
	number, err := c.read(l.page.Task)
	if err != nil || number > math.MaxInt-by {
		return nil, failure(classify.Invalid, CodeBrokenNext, "%s: want a number in the request, found %s", pagingKey(l.rule), quote(current.text))
	}
	v := value{found: true, text: strconv.Itoa(number + by)}
	if !strings.HasPrefix(current.raw, `"`) {
		v.raw = v.text // a JSON number, unless the request wrote it as a string
	}
	return l.again(c.slot, v)
}

// again returns the page's own request with one value changed. A listing whose
// first page was redirected goes on from where it arrived, since a redirect
// often drops the query.
func (l *listing) again(at slot, v value) (*tasks.Task, *fault) {
	p, t := l.page, l.page.Task
	if p.Trail.Page == 0 && p.isGet() && p.wasRedirected() && p.sameSite(p.URL) {
		t.URL = p.URL.String()
	}
	if at.Param != "" && !p.policy.InBrowser() {
		t.URL, _, _ = strings.Cut(t.URL, "#")
	}
	if err := at.set(&t, v); err != nil {
		return nil, failure(classify.Invalid, CodeBrokenNext, "%s: %v", pagingKey(l.rule), err)
	}
	return &t, nil
}

// A slot is where a request carries its cursor or number: a query parameter,
// or else a dotted path in its JSON body.
type slot config.Slot

func (s slot) get(t tasks.Task) value {
	if s.Param == "" {
		return jsonValue(gjson.Get(t.Body, s.Into))
	}
	_, pairs, i, _ := s.split(t.URL)
	if i < 0 {
		return value{}
	}
	_, text, _ := strings.Cut(pairs[i], "=")
	return value{found: true, text: text}
}

// set puts v in the slot, and leaves every other byte of the request as it was.
func (s slot) set(t *tasks.Task, v value) error {
	if s.Param == "" {
		if !json.Valid([]byte(t.Body)) {
			return errors.New("`into` needs a task with a JSON body")
		}
		body, err := sjson.SetRaw(t.Body, s.Into, string(appendValue(nil, v)))
		if err != nil {
			return fmt.Errorf("setting %s in the task's body: %w", s.Into, err)
		}
		t.Body = body
		return nil
	}
	escaped := strings.ReplaceAll(url.QueryEscape(v.text), "+", "%20")
	path, pairs, i, after := s.split(t.URL)
	if i < 0 {
		pairs = append(pairs, url.QueryEscape(s.Param)+"="+escaped)
	} else {
		name, _, _ := strings.Cut(pairs[i], "=")
		pairs[i] = name + "=" + escaped
	}
	t.URL = path + "?" + strings.Join(pairs, "&") + after
	return nil
}

// split is splitQuery for the query that holds the slot, and also returns what follows that. A hash
// route has a query of its own, which is the one unless the request's has the parameter.
func (s slot) split(rawURL string) (before string, pairs []string, index int, after string) {
	address, _, _ := strings.Cut(rawURL, "#")
	route := weburl.HashRoute(rawURL)
	before, pairs, index = s.splitQuery(address)
	if route == "" || index >= 0 {
		return before, pairs, index, route
	}
	before, pairs, index = s.splitQuery(route)
	return address + before, pairs, index, ""
}

// splitQuery cuts a URL into what precedes its query and the query's pairs, as
// written. It also returns the index of the slot's last pair, or -1.
func (s slot) splitQuery(rawURL string) (path string, pairs []string, index int) {
	path, query, _ := strings.Cut(rawURL, "?")
	if query != "" {
		pairs = strings.Split(query, "&")
	}
	index = -1
	for i, pair := range pairs {
		written, _, _ := strings.Cut(pair, "=")
		if name, err := url.QueryUnescape(written); written == s.Param || err == nil && name == s.Param {
			index = i
		}
	}
	return path, pairs, index
}
