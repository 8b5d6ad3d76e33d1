package main

import (
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/testkit"
)

// shop fits examples/shop and the README.
func shop(t *testing.T) *testkit.Site {
	return staticSite(t, map[string]string{
		"/":               `<a href=/c/lamps>Lamps</a><a href=/c/oil>Oil</a><a href=/cart>Cart</a>`,
		"/c/lamps":        `<h1>Lamps</h1><li class=card><a href=/p/7>Lantern</a></li><a rel=next href=?page=2>More</a>`,
		"/c/lamps?page=2": `<h1>Lamps</h1><li class=card><a href=/p/8>Wick</a></li>`,
		"/c/oil":          `<h1>Oil</h1><li class=card><a href=/p/9>Paraffin</a></li>`,
		"/p/7": `<h1>Lantern</h1><i class=sku>007</i><b class=price>$1,221.99</b><div class=gallery><img src=a.jpg></div>` +
			`<table class=specs><tr><th>Weight<td>2 kg</table>`,
		"/p/8": `<h1>Wick</h1><i class=sku>008</i><b class=price>$1.20</b>`,
		"/p/9": `<h1>Paraffin</h1><i class=sku>009</i><b class=price>$5</b>`,
	})
}

// wantIn checks that a file holds some texts.
func (u *user) wantIn(name string, texts ...string) {
	u.t.Helper()
	got, err := os.ReadFile(u.path(name))
	for _, text := range texts {
		if !strings.Contains(string(got), text) {
			u.t.Errorf("%s lacks %q, %v:\n%s", name, text, err, got)
		}
	}
}

func TestTheShopExample(t *testing.T) {
	u, site := newUser(t), shop(t)
	u.example("shop", "shop.example.com", hostOf(site))

	u.run("heed run "+site.URL+"/ --out shop --records csv,parquet"+configured, exit.OK, "7 completed", "2 listings reached the last page", "records-product.parquet")
	u.wantRecords("shop",
		`{"sku":"007","name":"Lantern","price":1221.99,"images":["`+site.URL+`/p/a.jpg"],"specs":{"Weight":"2 kg"}}`,
		`{"sku":"008","name":"Wick","price":1.20}`, `{"sku":"009","name":"Paraffin","price":5}`)
	u.wantIn("shop/records-product.csv", "id,url,category,sku,name,price,images,specs", "/p/8,Lamps,008,Wick,1.20", "/p/9,Oil,009")
	u.run("heed recheck --config heed.yaml --out shop", exit.OK, "records-product.csv", "records-product.parquet")
}

func TestTheShopInTheREADME(t *testing.T) {
	u, site := newUser(t), shop(t)
	text, err := os.ReadFile("../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```\\s*```sh\n(.*?)```").FindStringSubmatch(string(text))
	if blocks == nil {
		t.Fatal("the README has no config with commands after it")
	}
	u.write("heed.yaml", blocks[1], loopback)
	for line := range strings.Lines(strings.ReplaceAll(blocks[2], "https://shop.example.com", site.URL)) {
		command, _, _ := strings.Cut(line, "#")
		u.run(command, exit.OK)
	}
	u.wantIn("products/records-product.csv", "/p/7,Lamps,007,Lantern,1221.99", "/p/8,Lamps,008", "/p/9,Oil,009")
}

func TestTheDetailsExample(t *testing.T) {
	u := newUser(t)
	site := siteOf(t, map[string]http.HandlerFunc{
		"/orders/{$}": func(w http.ResponseWriter, r *http.Request) {
			if r.FormValue("page") == "2" {
				sendAs(w, "application/json", `{"count":2,"next":null,"results":[{"id":2,"customer":"Mill"}]}`)
				return
			}
			sendAs(w, "application/json", `{"count":2,"next":"http://%s/orders/?page=2","results":[{"id":1,"customer":"Forge"}]}`, r.Host)
		},
		"/orders/{id}/": func(w http.ResponseWriter, r *http.Request) {
			sendAs(w, "application/json", `{"id":%s,"total":"12.50","paid":true,"lines":[{"sku":"007","quantity":3,"tax":1}]}`, r.PathValue("id"))
		},
	})
	u.example("details", "api.example.com", hostOf(site))

	u.run("heed run "+site.URL+"/orders/ --out orders --records parquet"+configured, exit.OK, "4 completed", "1 listing reached the last page", "records-order.parquet")
	const rest = `,"total":12.50,"paid":true,"lines":[{"sku":"007","quantity":3}]}`
	u.wantRecords("orders", `{"number":1`+rest, `{"number":2`+rest)
	u.wantIn("orders/"+delivery.RecordsFile, `"meta":{"customer":"Mill"},"data":{"number":2`)
}

func TestTheMarkdownExample(t *testing.T) {
	u := newUser(t)
	prose := strings.Repeat("Trim the wick before each use, and fill the lamp only when it is cold. ", 9) + "Done."
	page := func(title, more string) string {
		return `<title>` + title + `</title><nav><a href=/care.html>Care</a><a href=/genindex.html>Index</a></nav>` +
			`<main><h1>` + title + `</h1><p>` + prose + `</p>` + more + `</main><footer>All rights reserved</footer>`
	}
	site := staticSite(t, map[string]string{
		"/":          page("Lamps", `<p>See <a href=care.html>care</a> for more on that, and on storing a lamp.</p>`),
		"/care.html": page("Care", `<pre><code class=language-sh>trim --wick</code></pre>`),
	})
	u.example("markdown", "docs.example.com", hostOf(site))

	u.run("heed run "+site.URL+"/ --out manual"+configured, exit.OK, "2 completed")
	u.wantRecords("manual",
		`{"title":"Lamps","text":"# Lamps\n\n`+prose+`\n\nSee [care](`+site.URL+`/care.html) for more on that, and on storing a lamp."}`,
		`{"title":"Care","text":"# Care\n\n`+prose+"\\n\\n```sh\\ntrim --wick\\n```"+`"}`)
}
