package content_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/web/content"
	"github.com/heed/heed/pkg/classify"
)

const followSitemaps = `follow: {sitemaps: true, exclude: [/private]}`

func gzipped(t testing.TB, text string) string {
	t.Helper()
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // the level is valid
	if _, err := io.WriteString(w, text); err != nil || w.Close() != nil {
		t.Fatal("cannot gzip into memory")
	}
	return packed.String()
}

// named serves a sitemap that robots.txt or an index has named.
func named(t testing.TB, body string) content.Page {
	t.Helper()
	to := listed("/sitemap")
	to.Trail.Sitemap = true
	return serve(t, to, body, "Content-Type: application/octet-stream")
}

func urlset(n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, "<url><loc>/%d</loc></url>", i)
	}
	return "<urlset>" + b.String() + "</urlset>"
}

var sitemaps = []struct{ name, body, want string }{
	{"XML", "\uFEFF\n" + `<?xml version="1.0" encoding="UTF-8"?><?xml-stylesheet href="s.xsl"?><urlset xmlns="urn:s" xmlns:i="urn:i">
		<url><loc> ` + site + `/a?x=1&amp;y=2 </loc><i:image><i:loc>/a.png</i:loc></i:image></url>
		<url><loc><![CDATA[/b?x&y]]></loc></url><url><loc>/c?x=1&copy=2</loc></url>
		<url><loc>/private</loc></url><url><loc/></url></urlset><!-- 3 ms`, "/a?x=1&y=2 /b?x&y /c?x=1&copy=2"},
	{"a prefix", `<s:urlset xmlns:s="urn:s"><s:url><s:loc>/a</s:loc></s:url></s:urlset>`, "/a"},
	{"Latin-1", "<?xml version='1.0' encoding='ISO-8859-1'?><urlset><url><loc>/th\xe9</loc></url></urlset>", "/th%C3%A9"},
	{"empty", `<urlset/>`, ""},
	{"text", site + "/a\r\n\r\nnot a URL\r" + site + "/b", "/a /b"},
	{"stray bytes", "<urlset><url><i:title>a\x0b\xe9 < 5 <b&nbsp;</i:title><loc>/a</loc></url><url><title><loc>/b</loc></url></urlset>", "/a /b"},
	{"a script's warnings first", "<br />\n<b>Warning</b>: no such key<br />\n<?xml version='1.0'?>" + urlset(2), "/0 /1"},
	{"two documents", urlset(1) + "\n<?xml version='1.0'?><urlset><url><loc>/b</loc></url></urlset>", "/0 /b"},
	{"an extension with the same name", `<urlset><url><image xmlns="urn:i"><loc>/a.png</loc></image><loc>/a</loc></url></urlset>`, "/a"},
	{"a heading in text", "Our pages\n" + site + "/a\n", "/a"},
	{"RSS", `<rss><channel><link>/</link><item><link>/a</link></item></channel></rss>`, "/a"},
	{"Atom", `<feed><entry><link rel="edit" href="/e"/><link href="/a"/></entry></feed>`, "/a"},
}

func TestSitemaps(t *testing.T) {
	p := policy(t, followSitemaps+`, expect: {css: [h1]}`) // a contract is for pages
	for _, s := range sitemaps {
		t.Run(s.name, func(t *testing.T) {
			for _, body := range []string{s.body, gzipped(t, s.body) + "\n", gzipped(t, gzipped(t, s.body)), gzipped(t, s.body[:5]) + gzipped(t, s.body[5:])} {
				found := content.Inspect(p, named(t, body))
				wantVerdict(t, found, classify.OK, "", "")
				wantLinks(t, found.Links, s.want)
				wantWarnings(t, found, "")
			}
		})
	}
}

func TestWhichPagesAreSitemaps(t *testing.T) {
	p := policy(t, followSitemaps)
	var loads int
	links := content.Inspect(p, large(page(t, urlset(3), "Content-Type: text/xml"), 20, &loads)).Links
	wantLinks(t, links, "/0 /1 /2")
	if links[0].Trail != (journal.Trail{Depth: 1}) {
		t.Errorf("a sitemap's page has the trail %+v", links[0].Trail)
	}
	wantLinks(t, content.Inspect(p, page(t, "<html><a href=/a>")).Links, "/a")
	wantLinks(t, content.Inspect(p, serve(t, links[0], site+"/a", "Content-Type: text/plain")).Links, "")
	wantLinks(t, content.Inspect(policy(t, `follow: {sitemaps: false}`), page(t, urlset(3), "Content-Type: text/xml")).Links, "")
}

func TestEndlessIndexesEnd(t *testing.T) {
	p, at := policy(t, followSitemaps), listed("/0.xml")
	for level := range 6 {
		index := fmt.Sprintf("<sitemapindex><sitemap><loc>/%d.xml</loc></sitemap><sitemap><loc>/%d.xml</loc></sitemap></sitemapindex>", level, level+1)
		found := content.Inspect(p, serve(t, at, index, "Content-Type: text/xml"))
		if level == 5 {
			wantVerdict(t, found, classify.Invalid, content.CodeBadSitemap, "more than 5 deep")
			break
		}
		if len(found.Links) != 1 || !found.Links[0].Trail.Sitemap || found.Links[0].Trail.Depth != 0 {
			t.Fatalf("level %d came to %+v", level, found)
		}
		at = found.Links[0]
	}
}

func TestBadSitemaps(t *testing.T) {
	p := policy(t, followSitemaps)
	if got := len(content.Inspect(p, named(t, urlset(50_000))).Links); got != 50_000 {
		t.Errorf("got %d links from a full sitemap", got)
	}
	for _, c := range []struct {
		name, body string
		class      classify.Class
		reason     string
	}{
		{"an endless URL", "<urlset><url><loc>" + strings.Repeat("x", 2<<20), classify.Invalid, "1 MiB"},
		{"an endless line", site + strings.Repeat("x", 2<<20), classify.Invalid, "1 MiB"},
		{"nested entities", `<!DOCTYPE u [<!ENTITY a "x"><!ENTITY b "&a;&a;">]><urlset><url><loc>/&b;</loc></url></urlset>`, classify.Invalid, "entities"},
		{"an external entity", `<!DOCTYPE u [<!ENTITY a SYSTEM "other.xml">]><urlset><url><loc>/&a;</loc></url></urlset>`, classify.Invalid, "entities"},
		{"a web page", "<html><title>Home</title>", classify.Invalid, `titled "Home"`},
		{"endless nesting", "<urlset>" + strings.Repeat("<a>", 100_000), classify.Corrupt, "before its first URL"},
	} {
		t.Run(c.name, func(t *testing.T) {
			found := content.Inspect(p, named(t, c.body))
			wantVerdict(t, found, c.class, content.CodeBadSitemap, c.reason)
			checkSound(t, found)
		})
	}
}

func TestWhatCanBeReadOfASitemapCounts(t *testing.T) {
	packed := gzipped(t, urlset(5000))
	for _, c := range []struct {
		name, body  string
		least, most int
		warning     string
	}{
		{"too many URLs", urlset(50_001), 50_000, 50_000, content.CodeSitemapPartlyRead},
		{"too large once unpacked", gzipped(t, site+"/a"+strings.Repeat("\n"+strings.Repeat("#", 1<<19), 101)), 1, 1, content.CodeSitemapPartlyRead},
		{"cut inside a URL", urlset(3)[:68], 2, 2, content.CodeSitemapPartlyRead},
		{"a cut archive", packed[:len(packed)/2], 1000, 4999, content.CodeSitemapPartlyRead},
		{"an entry that is no URL", `<urlset><url><loc>http://[x</loc></url><url><loc>/a</loc></url></urlset>`, 1, 1, content.CodeSitemapBadEntry},
		{"a quote that swallows entries", `<urlset><url><t>a<b c="</t></url><url><loc>/a</loc><t>"</t></url><url><loc>/b</loc></url></urlset>`, 1, 1, content.CodeSitemapBadEntry},
	} {
		t.Run(c.name, func(t *testing.T) {
			found := content.Inspect(policy(t, followSitemaps), named(t, c.body))
			wantWarnings(t, found, c.warning)
			if n := len(found.Links); n < c.least || n > c.most {
				t.Errorf("got %d links and %+v", n, found.Verdict)
			}
		})
	}
}

func FuzzSitemap(f *testing.F) {
	p := policy(f, followSitemaps)
	for _, s := range sitemaps {
		f.Add(s.body)
	}
	f.Add(gzipped(f, urlset(2)))
	f.Fuzz(func(t *testing.T, body string) { checkSound(t, content.Inspect(p, named(t, body))) })
}
