package simulate

import (
	"time"
)

// The sources that have settings of their own in the config.
const (
	catalog = "catalog"
	api     = "api"
)

// A demoPart is a site with what is asked of it.
type demoPart struct {
	DemoSite
	trouble  Trouble
	products int
	paths    []string
}

func (p demoPart) list(site *Site) []string {
	urls := site.Products(p.products)
	for _, path := range p.paths {
		urls = append(urls, site.URL(path))
	}
	return urls
}

// demoParts returns the sites. They are sized to take some fifteen seconds under the default limits.
func demoParts() []demoPart {
	return []demoPart{{
		DemoSite: DemoSite{Source: "throttling", Trouble: "429 above 4 a second", Response: "finds the limit"},
		trouble:  Limit(4), products: 50,
	}, {
		DemoSite: DemoSite{Source: "flaky", Trouble: "a 500 now and then", Response: "retries"},
		trouble:  Flaky(), products: 40,
	}, {
		DemoSite: DemoSite{Source: "outage", Trouble: "down for 4 seconds", Response: "waits, then probes"},
		trouble:  Outage(4 * time.Second), products: 30,
	}, {
		DemoSite: DemoSite{Source: "refusing", Trouble: "403 for two pages", Response: "does not retry them"},
		trouble:  Refuse("/product/3", "/product/7"), products: 10,
	}, {
		DemoSite: DemoSite{Source: "challenge", Trouble: "a bot check in a 200", Response: "reports it as refused"},
		trouble:  Challenge("/product/4"), products: 10,
	}, {
		DemoSite: DemoSite{Source: "robots", Trouble: "forbids two pages", Response: "leaves them alone"},
		products: 8, paths: []string{PrivatePath + "staff", PrivatePath + "sales"},
	}, {
		DemoSite: DemoSite{Source: catalog, Trouble: "is paginated", Response: "follows each next link"},
		paths:    []string{CatalogPath},
	}, {
		DemoSite: DemoSite{Source: api, Trouble: "wants an OAuth token", Response: "gets one"},
		paths:    []string{OrdersPath},
	}}
}
