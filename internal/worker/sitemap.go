package worker

import (
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/web/content"
	"github.com/heed/heed/internal/wire/ticket"
)

// allowForSitemap gives a sitemap the rules of the site that named it, and room for the largest that
// the protocol allows. A listed URL gets that room too, since only its body shows what it is.
func (r *request) allowForSitemap(job *config.JobRules) {
	t := r.ticket
	if rules := content.SiteRules(r.config, job, t.Trail); rules != nil {
		policy := *r.policy
		policy.Rules = *rules
		r.policy = &policy
	}
	if r.mayBeSitemap() {
		r.MaxBody = max(r.MaxBody, content.MaxSitemapSize)
	}
}

// isSitemapElsewhere reports whether a site has sent this request for its sitemap to another source, by
// naming it or by a redirect. That source's secrets are not the site's to use.
func (r *request) isSitemapElsewhere() bool {
	return r.ticket.Trail.Foreign || r.ticket.Trail.Site != "" && r.away()
}

func (r *request) mayBeSitemap() bool {
	return r.ticket.Kind == ticket.Page && !r.ticket.Browser && content.MayBeSitemap(r.policy.Follow, r.ticket.Trail)
}

// isOversizedPage reports whether a body is past max_body, and was let through as a sitemap that it is not.
func (x *exchange) isOversizedPage() bool {
	if !x.mayBeSitemap() || x.response.Status/100 != 2 || x.response.Body.Size() <= x.policy.MaxBody {
		return false
	}
	start, _ := x.response.Body.Head()
	return !content.IsSitemap(start, x.ticket.Trail)
}
