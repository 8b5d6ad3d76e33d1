package content

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/pkg/classify"
)

const (
	maxSitemapSize = 50 << 20 // the protocol's, once unpacked
	maxSitemapURLs = 50_000   // the protocol's
	maxIndexLevels = 5        // the protocol allows one, and sites use more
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
	index bool
	urls  []string
}

func (s *sitemap) add(ref string) error {
	if len(s.urls) == maxSitemapURLs {
		return errTooMany
	}
	s.urls = append(s.urls, strings.TrimSpace(ref))
	return nil
}

// sitemapLinks returns a sitemap's links, and reports whether the page is a
// sitemap or was meant to be one. Its pages are one link deeper than it. An
// index adds no depth, and counts its levels in the trail's Page.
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
	case errors.Is(err, errTooLarge), errors.Is(err, errTooMany), errors.Is(err, errLongItem), errors.Is(err, errEntities):
		return nil, true, failure(classify.Invalid, CodeBadSitemap, "follow.sitemaps: the sitemap is refused: %v", err)
	case err != nil:
		return nil, true, failure(classify.Corrupt, CodeBadSitemap, "follow.sitemaps: the sitemap breaks off after %d URLs: %s", len(s.urls), quote(err.Error()))
	case s.index && d.Trail.Page >= maxIndexLevels:
		return nil, true, failure(classify.Invalid, CodeBadSitemap, "follow.sitemaps: indexes are nested more than %d deep", maxIndexLevels)
	}
	found := newLinkSet(d)
	for _, ref := range s.urls {
		switch u, err := weburl.Resolve(d.URL, ref); {
		case err != nil:
		case s.index:
			found.add(u, journal.Trail{Depth: d.Trail.Depth, Page: d.Trail.Page + 1, Sitemap: true})
		case wanted(f, u):
			found.add(u, journal.Trail{Depth: d.Trail.Depth + 1})
		}
	}
	return found.links, true, nil
}

// readSitemap streams an XML or text sitemap, gzipped or not. Any page may be
// an XML sitemap, since its root says so. A text file counts only if it was
// listed or named as a sitemap, and a feed only if it was named as one.
func readSitemap(body []byte, trail journal.Trail) (sitemap, error) {
	var packed io.Reader = bytes.NewReader(body)
	if bytes.HasPrefix(body, []byte("\x1f\x8b")) {
		unpacked, err := gzip.NewReader(packed)
		if err != nil {
			return sitemap{}, errNoSitemap
		}
		unpacked.Multistream(false) // servers append stray bytes
		packed = unpacked
	}
	whole := &boundedReader{packed, maxSitemapSize, errTooLarge}
	r := bufio.NewReader(transform.NewReader(whole, unicode.BOMOverride(transform.Nop)))

	start, err := r.Peek(r.Size())
	start = bytes.TrimSpace(start)
	switch {
	case bytes.HasPrefix(start, []byte("<")):
		return readXMLSitemap(r, trail.Sitemap)
	case len(start) == 0 && trail.Sitemap && errors.Is(err, io.EOF):
		return sitemap{}, nil
	case isWebURL(string(start)) && (trail.Sitemap || trail.Depth == 0):
		return readTextSitemap(r)
	}
	return sitemap{}, errNoSitemap
}

func readTextSitemap(r io.Reader) (sitemap, error) {
	var s sitemap
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxSitemapItem)
	for lines.Scan() {
		for line := range strings.SplitSeq(lines.Text(), "\r") {
			if !isWebURL(strings.TrimSpace(line)) {
				continue
			}
			if err := s.add(line); err != nil {
				return s, err
			}
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return s, errLongItem
	case err != nil:
		return s, fmt.Errorf("unpacking: %w", err)
	}
	return s, nil
}

func isWebURL(text string) bool {
	scheme, _, ok := strings.Cut(text, "://")
	return ok && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https"))
}

// A boundedReader fails with past once it has read more than it had left.
type boundedReader struct {
	io.Reader
	left int
	past error
}

func (b *boundedReader) Read(p []byte) (int, error) {
	if b.left < 0 {
		return 0, b.past
	}
	n, err := b.Reader.Read(p)
	if b.left -= n; b.left < 0 {
		return 0, b.past
	}
	return n, err
}
