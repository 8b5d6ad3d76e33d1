package simulate

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
)

// The shop's paths, besides its products.
const (
	// CatalogPath is the first of some pages of products, each with a link to the next.
	CatalogPath = "/catalog"
	// OrdersPath is JSON, for those who bring a token from TokenPath.
	OrdersPath = "/api/orders"
	// TokenPath grants OAuth 2 client credentials, to any client.
	TokenPath = "/oauth/token"
	// PrivatePath starts the paths that robots.txt forbids.
	PrivatePath = "/private/"

	robotsPath = "/robots.txt"
)

const (
	catalogPages = 5
	pageSize     = 4
	htmlType     = "text/html; charset=utf-8"
)

func newShop() http.Handler {
	token := rand.Text()
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+robotsPath, func(w http.ResponseWriter, _ *http.Request) {
		send(w, "text/plain", "User-agent: *\nDisallow: "+PrivatePath+"\n")
	})
	mux.HandleFunc("GET /product/{number}", serveProduct)
	mux.HandleFunc("GET "+CatalogPath, serveCatalog)
	mux.HandleFunc("POST "+TokenPath, func(w http.ResponseWriter, _ *http.Request) {
		send(w, "application/json", fmt.Sprintf(`{"access_token":%q,"token_type":"Bearer","expires_in":3600}`, token))
	})
	mux.HandleFunc("GET "+OrdersPath, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			http.Error(w, "a token is needed", http.StatusUnauthorized)
			return
		}
		serveOrders(w)
	})
	return mux
}

func send(w http.ResponseWriter, contentType, body string) {
	w.Header().Set("Content-Type", contentType)
	_, _ = io.WriteString(w, body)
}

// A product follows from its number alone.
type product int

func (p product) name() string {
	materials := []string{"Oak", "Brass", "Linen", "Walnut", "Glass", "Copper", "Wool"}
	things := []string{"lamp", "stool", "shelf", "clock", "tray", "mirror", "vase", "bench", "basket"}
	return materials[int(p)%len(materials)] + " " + things[int(p)%len(things)]
}

func (p product) price() string { return fmt.Sprintf("%d.90", 9+p*37%140) }

func (p product) html() string {
	return fmt.Sprintf("<div class=\"product\"><h2>%s</h2> <span class=\"price\">%s</span> <span class=\"stock\">%d</span></div>\n",
		p.name(), p.price(), p*11%23)
}

func serveProduct(w http.ResponseWriter, r *http.Request) {
	n, err := strconv.ParseUint(r.PathValue("number"), 10, 16)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	send(w, htmlType, "<!doctype html>\n<title>"+product(n).name()+"</title>\n"+product(n).html())
}

func serveCatalog(w http.ResponseWriter, r *http.Request) {
	page, err := strconv.Atoi(cmp.Or(r.URL.Query().Get("page"), "1"))
	if err != nil || page < 1 || page > catalogPages {
		http.NotFound(w, r)
		return
	}
	var b strings.Builder
	b.WriteString("<!doctype html>\n<title>Catalog</title>\n")
	for i := range pageSize {
		b.WriteString(product((page-1)*pageSize + i + 1).html())
	}
	if page < catalogPages {
		fmt.Fprintf(&b, "<a rel=\"next\" href=\"?page=%d\">Next</a>\n", page+1)
	}
	send(w, htmlType, b.String())
}

func serveOrders(w http.ResponseWriter) {
	var orders []string
	for p := product(1); p <= pageSize; p++ {
		orders = append(orders, fmt.Sprintf(`{"item":%q,"total":%s}`, p.name(), p.price()))
	}
	send(w, "application/json", `{"orders":[`+strings.Join(orders, ",")+"]}\n")
}
