package frontier

import (
	"cmp"
	"crypto/sha256"
	"net/http"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/pkg/tasks"
)

// Identify returns the fingerprints of a page of a crawl, and reports whether another task has had one
// of them. A page is the same as another if it has the same records and also
//   - the same final URL, as when a link redirects to a page that is linked too; or
//   - the same next page, as /list and /list?page=1 have; or
//   - the same path, if it is a listing of one page.
//
// The records must agree because a site that keeps its state in a session serves many pages at one URL.
func (f Frontier) Identify(p Page) (fingerprints []tasks.ID, duplicate bool) {
	if !p.Rules.Follows() || len(p.Answer.Records) == 0 || cmp.Or(p.Method, http.MethodGet) != http.MethodGet {
		return nil, false
	}
	records := sha256.New()
	for _, record := range p.Answer.Records {
		records.Write(record)
	}
	origin, route := weburl.Origin(p.Answered), weburl.HashRoute(p.Answer.FinalURL)
	places := []string{origin + p.Answered.RequestURI() + route}
	switch {
	case p.Next != nil:
		places = append(places, "before "+p.Next.ID.String())
	case p.Rules.Paginate != nil && p.Rules.Expect != nil && p.Rules.Expect.Records != nil:
		places = append(places, "at "+origin+p.Answered.Path+route)
	}
	for _, place := range places {
		fingerprint := tasks.Task{Method: "PAGE", URL: place, Body: string(records.Sum(nil)), Header: p.Header, Location: p.Location}.ID()
		first, known := f.Tasks.Row(fingerprint)
		duplicate = duplicate || known && first.ID != p.ID
		fingerprints = append(fingerprints, fingerprint)
	}
	return fingerprints, duplicate
}
