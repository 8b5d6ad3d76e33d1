package content

import (
	"bufio"
	"errors"
	"io"
	"strings"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/audit"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/pkg/classify"
)

// MaxSitemapSize is the protocol's limit on a sitemap, once unpacked. It holds whatever max_body is.
const MaxSitemapSize = 50 << 20

const (
	maxSitemapURLs = 50_000 // the protocol's
	maxIndexLevels = 5      // the protocol allows one, and sites use more
	maxSitemapItem = 1 << 20
)

var (
	errNoSitemap = errors.New("not a sitemap")
	errTooLarge  = errors.New("it unpacks to more than 50 MB, the protocol's limit")
	errTooMany   = errors.New("it has more than 50,000 URLs, the protocol's limit")
	errLongItem  = errors.New("it has a line, tag or text of more than 1 MiB")
	errEntities  = errors.New("it declares XML entities, which are never expanded")
)

// A sitemap lists pages or, as an index, other sitemaps.
type sitemap struct {
	index      bool
	urls       []string
	lastmods   map[string]string // by URL, as written
	unreadable int               // entries
}

func (s *sitemap) add(ref string) error {
	if len(s.urls) == maxSitemapURLs {
		return errTooMany
	}
	s.urls = append(s.urls, strings.TrimSpace(ref))
	return nil
}

// SiteRules returns the rules that a sitemap is read by, if a site has named it: those of that
// site, wherever the sitemap is kept. It returns nil for any other task.
func SiteRules(c *config.Config, job *config.JobRules, trail journal.Trail) *config.Rules {
	if trail.Site == "" {
		return nil
	}
	return &policyAt(c, job, trail.Site, true).Rules
}

// MayBeSitemap reports whether a task was named as a sitemap, or is a listed URL that may turn out to be one.
func MayBeSitemap(f *config.Follow, trail journal.Trail) bool {
	return trail.Sitemap || f != nil && f.Sitemaps && trail.Depth == 0 && trail.Page == 0
}

// IsSitemap tells by the start of a body.
func IsSitemap(start []byte, trail journal.Trail) bool {
	_, err := readSitemap(start, trail)
	return !errors.Is(err, errNoSitemap)
}

// sitemapLinks returns a sitemap's links, and reports whether the page is a
// sitemap or was meant to be one. Its pages are one link deeper than it. An
// index adds no depth, and counts its levels in the trail's Page.
//
// What can be read of a damaged sitemap counts, and the rest is a warning. It fails only if nothing can.
func sitemapLinks(f *config.Follow, d *document) (links []Link, is bool, flaw *fault) {
	// The start of the body tells, so that a large file that is no sitemap is not loaded.
	s, err := readSitemap(d.Body, d.Trail)
	if d.Partial && !errors.Is(err, errNoSitemap) {
		s, err = readSitemap(d.bytes(), d.Trail)
	}
	switch {
	case errors.Is(err, errNoSitemap) && !d.Trail.Sitemap:
		return nil, false, nil
	case errors.Is(err, errNoSitemap):
		return nil, true, failure(classify.Invalid, CodeBadSitemap, "follow.sitemaps: want a sitemap, found %s", d.summary())
	case s.index && d.Trail.Page >= maxIndexLevels:
		return nil, true, failure(classify.Invalid, CodeBadSitemap, "follow.sitemaps: indexes are nested more than %d deep", maxIndexLevels)
	case err == nil:
	case len(s.urls) > 0:
		d.warn(CodeSitemapPartlyRead, audit.RuleSitemaps, 1, "only the first %d URLs of a sitemap could be read: %.100s. %s", len(s.urls), err, sitemapAdvice)
	case errors.Is(err, errTooLarge), errors.Is(err, errLongItem), errors.Is(err, errEntities):
		return nil, true, failure(classify.Invalid, CodeBadSitemap, "follow.sitemaps: the sitemap is refused: %v", err)
	default:
		return nil, true, failure(classify.Corrupt, CodeBadSitemap, "follow.sitemaps: the sitemap breaks off before its first URL: %s", quote(err.Error()))
	}
	d.coverage.Tried(audit.RuleSitemaps, true)

	found := newLinkSet(f, d)
	for _, ref := range s.urls {
		switch u, err := weburl.Resolve(d.URL, ref); {
		case err != nil:
			s.unreadable++
		case s.index:
			found.add(u, journal.Trail{Depth: d.Trail.Depth, Page: d.Trail.Page + 1, Sitemap: true})
		default:
			if link := found.addPage(u, nil); link != nil && f.TrustLastmod {
				link.Trail.Lastmod = s.lastmods[ref]
			}
		}
	}
	if s.unreadable > 0 {
		d.warn(CodeSitemapBadEntry, audit.RuleSitemaps, s.unreadable, "an entry of a sitemap holds no URL that can be read. %s", sitemapAdvice)
	}
	return found.links, true, nil
}

const sitemapAdvice = "Look at the stored body, and list the missing pages yourself or let follow reach them by links"

// readSitemap streams an XML or text sitemap, gzipped or not. Any page may be
// an XML sitemap, since its root says so. A text file counts only if it was
// listed or named as a sitemap, and a feed only if it was named as one.
func readSitemap(body []byte, trail journal.Trail) (sitemap, error) {
	text := openSitemap(body)
	start, err := text.Peek(text.Size())
	switch opening := string(start); {
	case strings.TrimSpace(opening) == "" && trail.Sitemap && errors.Is(err, io.EOF):
		return sitemap{}, nil
	case (trail.Sitemap || trail.Depth == 0) && isListOfURLs(opening, trail.Sitemap):
		return readTextSitemap(text)
	case strings.Contains(opening, "<"):
		return readXMLSitemap(text, trail)
	}
	return sitemap{}, errNoSitemap
}

// isListOfURLs reports whether most of a text's first lines are URLs, or any is if it was named as a sitemap.
func isListOfURLs(opening string, named bool) bool {
	var urls, others int
	for line := range strings.FieldsFuncSeq(opening, func(r rune) bool { return r == '\n' || r == '\r' }) {
		switch line = strings.TrimSpace(line); {
		case isWebURL(line):
			urls++
		case strings.Contains(line, "<") && urls == 0:
			return false
		case line != "" && line[0] != '#':
			others++
		}
	}
	return urls > 0 && (named || urls >= others)
}

func readTextSitemap(r io.Reader) (sitemap, error) {
	var s sitemap
	lines := bufio.NewReaderSize(r, maxSitemapItem)
	for more := true; more; {
		text, err := lines.ReadSlice('\n')
		switch {
		case errors.Is(err, io.EOF):
			more = false
		case errors.Is(err, bufio.ErrBufferFull):
			return s, errLongItem
		case err != nil:
			return s, err // a line that an error cuts is not a URL
		}
		for line := range strings.SplitSeq(string(text), "\r") {
			switch line = strings.TrimSpace(line); {
			case isWebURL(line):
				if err := s.add(line); err != nil {
					return s, err
				}
			case strings.Contains(line, "/") && !strings.ContainsAny(line, "# <"):
				s.unreadable++ // it was meant as a URL, unlike a heading or a comment
			}
		}
	}
	return s, nil
}

func isWebURL(text string) bool {
	scheme, _, ok := strings.Cut(text, "://")
	return ok && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https"))
}
