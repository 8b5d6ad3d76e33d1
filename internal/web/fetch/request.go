package fetch

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/pkg/classify"
)

// A field is one header line of a request. The first is always Host.
type field struct{ name, value string }

// prepare checks the request, and works out what to send and where.
func (x *exchange) prepare() error {
	u, err := weburl.Parse(x.req.URL)
	if err != nil {
		return fail(classify.Permanent, classify.CodeBadURL, err.Error())
	}
	x.resp.URL, x.target = u, weburl.Target(x.req.URL)

	x.req.Method = cmp.Or(x.req.Method, http.MethodGet)
	if !httpguts.ValidHeaderFieldName(x.req.Method) || x.req.Method == http.MethodConnect {
		return fail(classify.Permanent, CodeBadRequest, fmt.Sprintf("the method %.40q cannot be sent", x.req.Method))
	}
	x.path = path{host: u.Host, secure: u.Scheme == "https"}
	x.path.http2 = x.path.secure && !x.client.http2.isBroken(u.Host)
	if x.req.Proxy != nil {
		x.path.proxy = x.req.Proxy.String()
		if err := x.req.Guard.CheckName(u.Hostname()); err != nil {
			return err
		}
	}
	if err := x.copyFields(); err != nil {
		return err
	}
	x.addDefaultFields()
	return nil
}

// copyFields takes the caller's headers, sorted so that every request has them
// in one order. Those that describe the connection are not the caller's to set.
func (x *exchange) copyFields() error {
	x.fields = append(make([]field, 0, len(x.req.Header)+5), field{"Host", x.resp.URL.Host})
	for name, values := range x.req.Header {
		if !httpguts.ValidHeaderFieldName(name) {
			name, _, _ = strings.Cut(name, ":") // what follows is a value, perhaps a secret
			return fail(classify.Permanent, CodeBadRequest, fmt.Sprintf("the header name %.40q is not valid", name))
		}
		name = http.CanonicalHeaderKey(name)
		for _, value := range values {
			value = strings.Trim(value, " \t\r\n")
			if !httpguts.ValidHeaderFieldValue(value) || name == "Host" && !httpguts.ValidHostHeader(value) {
				return fail(classify.Permanent, CodeBadRequest, "the value of the header "+name+" holds a character that cannot be sent")
			}
			switch name {
			case "Host":
				x.fields[0].value = cmp.Or(value, x.resp.URL.Host)
			case "Connection", "Content-Length", "Expect", "Keep-Alive", "Proxy-Authorization",
				"Proxy-Connection", "Te", "Trailer", "Transfer-Encoding", "Upgrade":
			case "Cookie": // RFC 6265, 5.4 allows only one
				if own := x.field(name); own != nil {
					own.value += "; " + value
				} else {
					x.fields = append(x.fields, field{name, value})
				}
			default:
				x.fields = append(x.fields, field{name, value})
			}
		}
	}
	slices.SortStableFunc(x.fields[1:], func(a, b field) int { return strings.Compare(a.name, b.name) })
	return nil
}

func (x *exchange) addDefaultFields() {
	x.addDefault("Accept", "*/*")
	x.addResumeFields()
	if x.field("Range") == nil { // part of a packed body cannot be unpacked
		x.addDefault("Accept-Encoding", "gzip, deflate, br, zstd")
	}
	if user := x.resp.URL.User; user != nil {
		x.addDefault("Authorization", basicAuth(user))
	}
	if len(x.req.Cookies) == 0 {
		return
	}
	if own := x.field("Cookie"); own != nil {
		own.value = x.req.Cookies.Header(x.resp.URL, own.value, time.Now())
	} else if line := x.req.Cookies.Header(x.resp.URL, "", time.Now()); line != "" {
		x.fields = append(x.fields, field{"Cookie", line})
	}
}

func (x *exchange) addDefault(name, value string) {
	if x.field(name) == nil {
		x.fields = append(x.fields, field{name, value})
	}
}

func (x *exchange) field(name string) *field {
	for i := range x.fields {
		if x.fields[i].name == name {
			return &x.fields[i]
		}
	}
	return nil
}

func basicAuth(user *url.Userinfo) string {
	password, _ := user.Password()
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password))
}
