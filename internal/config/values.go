package config

import (
	"errors"
	"fmt"
	"mime"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"regexp/syntax"
	"strings"
	"time"

	"github.com/andybalholm/cascadia"
	"github.com/antchfx/xpath"
	"github.com/google/jsonschema-go/jsonschema"
	"golang.org/x/net/html/charset"
	"golang.org/x/net/http/httpguts"
)

// The forms of single values that several keys share.

func duration() form[time.Duration] { return scalar(textLike(durationSyntax), ParseDuration) }
func rate() form[Rate]              { return scalar(textLike(rateSyntax), ParseRate) }
func percent() form[float64]        { return scalar(textLike(percentSyntax), parsePercent) }
func count(least int) form[int]     { return integer(least, maxCount) }
func plainText() form[string]       { return scalar(anyText(), parseText) }
func template() form[Template]      { return single(anyText(), parseTemplate) }
func jsonPath() form[string]        { return scalar(anyText(), parseJSONPath) }
func selector() form[*Selector]     { return scalar(anyText(), parseSelector) }
func xPath() form[string]           { return scalar(anyText(), parseXPath) }
func pattern() form[*regexp.Regexp] { return scalar(anyText(), parsePattern) }
func webURL() form[string]          { return scalar(anyText(), parseWebURL) }

func size(parse func(string) (int64, error)) form[int64] {
	schema := textLike(sizeSyntax)
	schema.Types = append(schema.Types, "number")
	return scalar(schema, parse)
}

func price() form[float64] {
	amount := whole(numberSyntax)
	return scalar(jsonschema.Schema{Types: []string{"number"}, Minimum: new(0.0)}, func(text string) (float64, error) {
		if !amount.MatchString(text) || number(text) > maxCount {
			return 0, fmt.Errorf("%s is not a price: want a plain number, such as 4.5", show(text))
		}
		return number(text), nil
	})
}

func parseText(text string) (string, error) {
	if text == "" {
		return "", errors.New("the text is empty")
	}
	return text, nil
}

// otherPathSyntax matches the marks of JSONPath and jq, with which gjson would find nothing.
var otherPathSyntax = regexp.MustCompile(`^\$($|[.\[])|^\.($|[^.])|\w\[(\d*|\*)\]`)

func parseJSONPath(text string) (string, error) {
	if otherPathSyntax.MatchString(text) {
		return "", fmt.Errorf("%s is not in gjson syntax: want a path such as data.items.0.id, or @this for the whole", show(text))
	}
	return parseText(text)
}

func parseSelector(text string) (*Selector, error) {
	group, err := cascadia.ParseGroup(text)
	if err != nil {
		return nil, fmt.Errorf("%s is not a CSS selector", show(text))
	}
	return &Selector{Matcher: group, Text: text}, nil
}

func parseXPath(text string) (string, error) {
	// The library ignores whatever follows a whole expression, but cannot inside brackets.
	for _, expression := range []string{text, "(" + text + ")", "*[" + text + "]"} {
		if _, err := xpath.Compile(expression); err != nil {
			return "", fmt.Errorf("%s is not an XPath 1.0 expression", show(text))
		}
	}
	return text, nil
}

func parsePattern(text string) (*regexp.Regexp, error) {
	if _, err := parseText(text); err != nil {
		return nil, err
	}
	re, err := regexp.Compile(text)
	if cause, ok := errors.AsType[*syntax.Error](err); ok {
		return nil, fmt.Errorf("%s is not a regular expression: %s; write .* for any text", show(text), cause.Code)
	}
	return re, err
}

func parseMediaType(text string) (string, error) {
	mediaType, _, err := mime.ParseMediaType(text)
	if err != nil || !strings.Contains(mediaType, "/") || strings.Contains(mediaType, "*") {
		return "", fmt.Errorf("%s is not a media type: want one such as application/json or text/html", show(text))
	}
	return mediaType, nil
}

// parseCharset takes any label that browsers know, and returns the standard name.
func parseCharset(text string) (string, error) {
	_, name := charset.Lookup(text)
	if name == "" || name == "replacement" {
		return "", fmt.Errorf("%s is not a charset that browsers read: want one such as shift_jis, gbk or windows-1251", show(text))
	}
	return name, nil
}

var errNoWebURL = errors.New("want a whole URL that starts with http:// or https://")

func isWebURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" && validPort(u.Port())
}

// parseWebURL reads a URL that may be shown, and so holds no password.
func parseWebURL(text string) (string, error) {
	u, err := url.Parse(text)
	if err != nil || !isWebURL(text) {
		return "", errNoWebURL
	}
	if u.User != nil {
		return "", errors.New("this URL takes no user name or password")
	}
	return text, nil
}

// parseLinkTemplate refuses a {} through which a site's value could choose the host.
func parseLinkTemplate(text string) (string, error) {
	before, _, has := strings.Cut(text, "{}")
	u, err := url.Parse(before)
	switch {
	case !has:
		return "", errors.New("want {} where the value goes, as in /items/{}")
	case err != nil, u.Scheme != "" && !isWebURL(before):
		return "", errors.New("want a path, or a URL that starts with http:// or https://, with {} in its path or query")
	case strings.Contains(before, "#"), strings.Trim(before, `/\`) == "" && len(before) > 1, strings.HasPrefix(text, "{}:"),
		u.Host != "" && u.Path == "" && !strings.Contains(before, "?"):
		return "", errors.New("{} must stand in the URL's path or query")
	}
	return text, nil
}

func parseTraceURL(text string) (string, error) {
	if !strings.Contains(text, "{id}") {
		return "", errors.New("want {id} where the trace id goes, as in http://jaeger:16686/trace/{id}")
	}
	return parseWebURL(text)
}

// parseWebhook checks as much as can be known without the variables.
func parseWebhook(text string) (Template, error) {
	t, err := parseTemplate(text)
	if err == nil && !strings.HasPrefix(text, "${") && !isWebURL(placeholder.ReplaceAllString(text, "1")) {
		return "", errNoWebURL
	}
	return t, err
}

// parseNetwork takes a lone address for a range of one.
func parseNetwork(text string) (netip.Prefix, error) {
	if address, err := netip.ParseAddr(text); err == nil && address.Zone() == "" {
		return netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen()), nil
	}
	prefix, err := netip.ParsePrefix(text)
	if err != nil {
		return prefix, fmt.Errorf("%s is not a range of addresses: want one such as 10.0.0.0/8", show(text))
	}
	return prefix.Masked(), nil
}

func parseHeaderName(text string) (string, error) {
	if !httpguts.ValidHeaderFieldName(text) {
		return "", errors.New("a header's name has only letters, digits and marks such as - and _")
	}
	return http.CanonicalHeaderKey(text), nil
}

// parseRequestHeaderName refuses the headers that frame a body.
func parseRequestHeaderName(text string) (string, error) {
	name, err := parseHeaderName(text)
	if name == "Content-Length" || name == "Transfer-Encoding" {
		return "", errors.New("heed sets this header itself")
	}
	return name, err
}

var errHeaderValue = errors.New("a header's value is one line, with no control characters")

func parseHeaderValue(text string) (Template, error) {
	text = strings.TrimSpace(text)
	if !httpguts.ValidHeaderFieldValue(text) {
		return "", errHeaderValue
	}
	return parseTemplate(text)
}

func parseUserAgent(text string) (string, error) {
	text = strings.TrimSpace(text)
	if !httpguts.ValidHeaderFieldValue(text) {
		return "", errHeaderValue
	}
	return parseText(text)
}
