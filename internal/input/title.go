package input

import (
	"regexp"
	"strings"
)

var (
	// markdownLink matches [title](URL "hint") after any checkbox or emphasis, and the words that follow it.
	markdownLink = regexp.MustCompile(`^(?:\[[ xX]\] +)?[*_]*\[(.*?)\]\( *(<[^<>]+>|(?:[^\s()]|\([^\s()]*\))+)(?: +"[^"]*")? *\)(.*)$`)
	// titleAfter has only the gaps that no URL holds. One space, or a dash, may be part of a URL.
	titleAfter  = regexp.MustCompile(`^(\S+)(?: +\|(?: +|$)|\s*\t\s*|  +)(.*)$`)
	titleBefore = regexp.MustCompile(`^(.*?\S)\s*[-–—:|\t]\s*(<?https?://\S+)$`)
)

// cutLink splits a Markdown link. A line with two is none, since the second would be lost.
func cutLink(text string) (url, title string, ok bool) {
	if !strings.Contains(text, "](") {
		return "", "", false
	}
	match := markdownLink.FindStringSubmatch(text)
	if match == nil || strings.Contains(match[3], "://") {
		return "", "", false
	}
	return match[2], match[1], true
}

// cutTitle splits an entry of a text list into its URL and its title, which is "" if it has none.
func (p *parser) cutTitle(text string) (url, title string) {
	if url, title, ok := cutLink(text); ok {
		return url, title
	}
	spaced := plainSpaces(text)
	if !strings.ContainsAny(spaced, " \t") {
		return text, ""
	}
	if match := titleAfter.FindStringSubmatch(spaced); match != nil && isTitled(match[1], match[2]) {
		return match[1], match[2]
	}
	if match := titleBefore.FindStringSubmatch(spaced); p.titlesFirst && match != nil && isTitled(match[2], match[1]) {
		return match[2], match[1]
	}
	return text, ""
}

// plainSpaces replaces the no-break spaces of text that was copied from a page.
func plainSpaces(text string) string { return strings.ReplaceAll(text, "\u00a0", " ") }

// isTitled is false for a title with another URL in it. A page that has no title goes by its own.
func isTitled(url, title string) bool {
	return likenessOf(url) > noURL && (title == url || !strings.Contains(title, "://"))
}

// titlesComeFirst reports whether most lines have a title and then a URL. Among
// plain URLs, such a line is a heading like "Source: https://example.com".
func titlesComeFirst(sample []line) bool {
	titled, entries := 0, 0
	for _, l := range sample {
		text := plainSpaces(entry(l.text))
		if text != "" {
			entries++
		}
		if strings.Contains(text, " ") && titleBefore.MatchString(text) {
			titled++
		}
	}
	return 2*titled > entries
}

func titleMeta(title string) []byte {
	var meta object
	if title != "" {
		meta.add("\"title\"", quoteJSON(title))
	}
	return meta.close()
}
