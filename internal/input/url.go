package input

import (
	"encoding/json"
	"errors"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/publicsuffix"

	"github.com/heed/heed/internal/base/weburl"
)

var (
	errNoURL    = errors.New("this is not a URL: want one that starts with http:// or https://, or a domain")
	errTrailing = errors.New("other text follows the URL: give one URL a line, and write a space in it as %20")

	quotes = [][2]string{{`"`, `"`}, {"'", "'"}, {"<", ">"}, {"“", "”"}, {"‘", "’"}, {"„", "“"}, {"«", "»"}, {"`", "`"}}

	// attempt matches what was meant as a URL, however badly it was typed.
	attempt = regexp.MustCompile(`(?i)^\W?(\S*:/|ht+ps?\W|www\.|/\S|\S+[.:]\S+/|localhost\b|[^\s,;|]+\.[a-z]{2,}\W?$)`)
)

// readURL returns the URL that text holds, as given but for what encloses it
// and the scheme that a bare domain lacks.
func readURL(text string) (string, error) {
	url := unquote(trim(text))
	if !hasScheme(url) {
		url = strings.TrimPrefix(url, "//")
		if !startsWithDomain(url) {
			return "", errNoURL
		}
		url = "https://" + url
	}
	if _, err := weburl.Parse(url); err != nil {
		return "", err
	}
	// A browser takes single spaces, as in "?q=oak table".
	if strings.Contains(url, "\t") || strings.Contains(url, "\n") || strings.Contains(url, "  ") || strings.Contains(url, " http") && strings.Count(url, "://") > 1 {
		return "", errTrailing
	}
	return url, nil
}

func hasScheme(url string) bool {
	scheme, _, ok := strings.Cut(url, "://")
	return ok && !strings.ContainsAny(scheme, "./?")
}

// startsWithDomain refuses the other things that have a dot: prices, dates,
// abbreviations and mail addresses.
func startsWithDomain(text string) bool {
	if end := strings.IndexAny(text, "/?#"); end >= 0 {
		text = text[:end]
	}
	host, _, _ := strings.Cut(text, ":")
	if _, err := netip.ParseAddr(host); err == nil {
		return true
	}
	host = strings.TrimSuffix(host, ".")
	dot := strings.LastIndexByte(host, '.')
	last := host[dot+1:]
	return dot > 0 && len(last) > 1 && !unicode.IsDigit(rune(last[0])) && !strings.ContainsAny(text, "@ \\")
}

// trim drops the space around text, and the invisible marks that come with
// pasting it or with joining files.
func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool {
		return r <= ' ' || r > unicode.MaxASCII && (unicode.IsSpace(r) || unicode.Is(unicode.Cf, r))
	})
}

// unquote removes what encloses a URL: quotes, brackets or a Markdown link.
func unquote(text string) string {
	if url, _, ok := cutLink(text); ok {
		text = url
	}
	if strings.HasPrefix(text, `"`) && strings.Contains(text, `\`) {
		var unescaped string
		if json.Unmarshal([]byte(text), &unescaped) == nil {
			return trim(unescaped)
		}
	}
	for _, pair := range quotes {
		if rest, opens := strings.CutPrefix(text, pair[0]); opens {
			if inner, closes := strings.CutSuffix(rest, pair[1]); closes {
				return trim(inner)
			}
		}
	}
	return text
}

// likeness is how surely a cell holds a URL.
type likeness int

const (
	noURL      likeness = iota
	bareDomain          // under a real top-level domain, so not "photo.jpg"
	linkedText          // a workbook's cell that links to a URL
	fullURL
)

func likenessOf(text string) likeness {
	url, err := readURL(text)
	if err != nil {
		return noURL
	}
	if hasScheme(unquote(trim(text))) {
		return fullURL
	}
	u, _ := weburl.Parse(url) // readURL has parsed it
	host := strings.TrimSuffix(u.Hostname(), ".")
	suffix, listed := publicsuffix.PublicSuffix(host)
	if _, err := netip.ParseAddr(host); err == nil || listed || strings.Contains(suffix, ".") || slices.Contains(privateDomains, suffix) {
		return bareDomain
	}
	return noURL
}

var privateDomains = []string{"example", "test", "local", "localhost", "internal", "lan"}

var (
	urlWords = []string{"url", "uri", "link", "href", "website", "homepage", "domain"}
	wordGap  = regexp.MustCompile(`[\s_.#:-]+`)
)

// isURLWord reports whether a heading is nothing but a word for URLs.
func isURLWord(heading string) bool {
	word := strings.ToLower(strings.Trim(unquote(trim(heading)), "#: "))
	return slices.Contains(urlWords, strings.TrimSuffix(word, "s"))
}

// mentionsURL reports whether a heading is like "Page URL" or "imageUrl".
func mentionsURL(heading string) bool {
	if len(heading) > 100 || strings.Contains(heading, "/") {
		return false
	}
	return strings.HasSuffix(strings.ToLower(heading), "url") || slices.ContainsFunc(wordGap.Split(heading, -1), isURLWord)
}
