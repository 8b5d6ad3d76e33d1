package demo

import (
	"time"

	"github.com/heed/heed/internal/app/simsite"
)

// The sources that have settings of their own in the config.
const (
	catalog = "catalog"
	api     = "api"
)

// A part is a site with what is asked of it.
type part struct {
	Site
	trouble  simsite.Trouble
	products int
	paths    []string
}

func (p part) list(site *simsite.Site) []string {
	urls := site.Products(p.products)
	for _, path := range p.paths {
		urls = append(urls, site.URL(path))
	}
	return urls
}

// newCast returns the sites. They are sized to take some fifteen seconds under the default limits.
func newCast() []part {
	return []part{{
		Site:    Site{Source: "throttling", Trouble: "429 above 4 a second", Response: "finds the limit"},
		trouble: simsite.Limit(4), products: 50,
	}, {
		Site:    Site{Source: "flaky", Trouble: "a 500 now and then", Response: "retries"},
		trouble: simsite.Flaky(), products: 40,
	}, {
		Site:    Site{Source: "outage", Trouble: "down for 4 seconds", Response: "waits, then probes"},
		trouble: simsite.Outage(4 * time.Second), products: 30,
	}, {
		Site:    Site{Source: "refusing", Trouble: "403 for two pages", Response: "asks only once"},
		trouble: simsite.Refuse("/product/3", "/product/7"), products: 10,
	}, {
		Site:    Site{Source: "challenge", Trouble: "a bot check in a 200", Response: "is not fooled"},
		trouble: simsite.Challenge("/product/4"), products: 10,
	}, {
		Site:     Site{Source: "robots", Trouble: "forbids two pages", Response: "leaves them alone"},
		products: 8, paths: []string{simsite.PrivatePath + "staff", simsite.PrivatePath + "sales"},
	}, {
		Site:  Site{Source: catalog, Trouble: "comes in pages", Response: "turns them"},
		paths: []string{simsite.CatalogPath},
	}, {
		Site:  Site{Source: api, Trouble: "wants an OAuth token", Response: "gets one"},
		paths: []string{simsite.OrdersPath},
	}}
}
