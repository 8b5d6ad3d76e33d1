package content_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/web/content"
)

// wantLinks takes URLs between spaces, those of the site without their origin.
func wantLinks(t *testing.T, links []content.Link, want string) {
	t.Helper()
	var urls []string
	for _, l := range links {
		urls = append(urls, strings.TrimPrefix(l.Task.URL, site))
	}
	if got := strings.Join(urls, " "); got != want {
		t.Errorf("got the links %q, want %q", got, want)
	}
}

func TestLinks(t *testing.T) {
	const all = `follow: {depth: 2}`
	for _, c := range []struct{ name, keys, body, want string }{
		{"as browsers read them", all, "<a href=a><A HREF=' ../b\n'><a href='//SHOP.example.com:443/c?y=1&amp;x=%2f'><a href='/d é'><area href=?p=2><iframe src=/f></iframe>",
			"/lamps/a /b /c?y=1&x=%2f /d%20%C3%A9 /lamps/?p=2 /f"},
		{"once each, and not the page itself", all, `<a href=a#x><a href=./a><a href=#top><a href=""><a href=/lamps/><a href=/><a href=` + site + `>`, "/lamps/a /"},
		{"only pages", all, `<a href=mailto:a@example.com><a href=javascript:go()><a href=ftp://example.com/><a href="http://[x"><img src=a.png><!-- <a href=c> --><template><a href=t></template>`, ""},
		{"other sites, for the caller to sort out", all, `<a href=http://other.example/x>`, "http://other.example/x"},
		{"base", all, `<base target=_top><base href=/new/><base href=/old/><a href=a>`, "/new/a"},
		{"a query in the page's charset", all, "<meta charset=windows-1252><a href='/th\xe9?q=th\xe9'>", "/th%C3%A9?q=th%E9"},
		{"css", `follow: {css: "main, link[rel=alternate]"}`, `<link rel=alternate href=/de><a href=/out></a><main><p><a href=/in>`, "/de /in"},
		{"include and exclude", `follow: {include: [/p/], exclude: ["print$"]}`, `<a href=/p/1><a href=/p/1/print><a href=/cart>`, "/p/1"},
		{"not the next page", all + `, paginate: {next: {css: .next}}`, `<a href=/2 class=next><a href=/p>`, "/p"},
		{"not from JSON", all, `{"html":"<a href=/a>"}`, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			wantLinks(t, content.Inspect(policy(t, c.keys), page(t, c.body)).Links, c.want)
		})
	}
}

func TestWhatALinkInherits(t *testing.T) {
	from := listed("/search")
	from.Trail = journal.Trail{Depth: 1, Page: 3, Previous: "x"}
	from.Task.Method, from.Task.Body, from.Task.IdempotencyKey = http.MethodPost, "q=lamp", "k"
	from.Task.Header = http.Header{"X-Key": {"hush"}, "Content-Type": {"text/plain"}}
	from.Task.Location, from.Task.Meta = "de", []byte(`{"row":7}`)

	body := `<a href=/a><a href=https://other.example/><a href=http://shop.example.com/plain>`
	links := content.Inspect(policy(t, `follow: {depth: 2}`), serve(t, from, body)).Links
	if len(links) != 3 {
		t.Fatalf("got %+v", links)
	}
	own := links[0].Task
	if own.Method+own.Body+own.IdempotencyKey != "" || len(own.Header) != 1 || own.Header.Get("X-Key") != "hush" ||
		own.Location != "de" || string(own.Meta) != `{"row":7}` || links[0].Trail != (journal.Trail{Depth: 2}) {
		t.Errorf("got %+v", links[0])
	}
	for _, l := range links[1:] {
		if l.Task.Header != nil {
			t.Errorf("the task's headers go to %s", l.Task.URL)
		}
	}
}

func TestLinksInXML(t *testing.T) {
	const (
		rss  = `<rss><channel><link>/</link><item><link> /a </link><enclosure url="/a.mp3"/></item><item><link><![CDATA[/b]]></link></item></channel></rss>`
		atom = `<feed><entry><link rel="edit" href="/edit"/><link href="/a"/></entry></feed>`
	)
	for _, c := range []struct{ css, body, want string }{
		{"item", rss, "/a /b"}, {"item link", rss, "/a /b"}, {"enclosure", rss, "/a.mp3"}, {"entry", atom, "/a"}, {"link", atom, "/edit /a"},
	} {
		wantLinks(t, content.Inspect(policy(t, "follow: {css: "+c.css+"}"), page(t, c.body, "Content-Type: application/xml")).Links, c.want)
	}
}

func TestAListingInXML(t *testing.T) {
	p := policy(t, `paginate: {next: {css: next}}`)
	first := content.Inspect(p, page(t, `<rows><next>/2</next></rows>`, "Content-Type: text/xml"))
	if first.Next == nil || first.Next.Task.URL != site+"/2" {
		t.Fatalf("got %+v", first)
	}
	if last := content.Inspect(p, serve(t, *first.Next, `<rows><next/></rows>`, "Content-Type: text/xml")); last.ListingEnd != content.EndLastPage {
		t.Errorf("got %+v", last)
	}
}
