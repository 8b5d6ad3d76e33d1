// Command colly fetches a list with Colly, tries each page up to three times,
// and saves each body in a file, or else the products that it holds.
package main

import (
	"flag"
	"log"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/gocolly/colly/v2"
)

func main() {
	list := flag.String("list", "", "a file of URLs")
	out := flag.String("out", "", "the folder for bodies")
	records := flag.String("records", "", "a file for each page's products, in place of the bodies")
	parallel := flag.Int("parallel", 8, "requests in flight for each host")
	delay := flag.Duration("delay", 0, "the wait after each request")
	flag.Parse()
	text, err := os.ReadFile(*list)
	if err != nil {
		log.Fatal(err)
	}
	urls := strings.Fields(string(text))

	c := colly.NewCollector(colly.Async())
	c.DisableCookies()
	c.WithTransport(&http.Transport{MaxIdleConnsPerHost: *parallel})
	// A rule's limits are shared by all the hosts that it matches, so each gets its own.
	limited := map[string]bool{}
	for _, raw := range urls {
		u, err := url.Parse(raw)
		if err != nil {
			log.Fatal(err)
		}
		if limited[u.Host] {
			continue
		}
		limited[u.Host] = true
		if err := c.Limit(&colly.LimitRule{DomainGlob: u.Host, Parallelism: *parallel, Delay: *delay}); err != nil {
			log.Fatal(err)
		}
	}
	finish := func() error { return nil }
	if *records != "" {
		finish = saveProducts(c, *records)
	} else {
		saveBodies(c, *out)
	}
	c.OnError(func(r *colly.Response, _ error) {
		if retries, _ := r.Ctx.GetAny("retries").(int); retries < 2 {
			r.Ctx.Put("retries", retries+1)
			_ = r.Request.Retry() // a page that is given up shows as a missing file
		}
	})
	for _, raw := range urls {
		if err := c.Visit(raw); err != nil {
			log.Fatal(err)
		}
	}
	c.Wait()
	if err := finish(); err != nil {
		log.Fatal(err)
	}
}

func saveBodies(c *colly.Collector, folder string) {
	c.OnResponse(func(r *colly.Response) {
		if err := r.Save(filepath.Join(folder, path.Base(r.Request.URL.Path))); err != nil {
			log.Fatal(err)
		}
	})
}
