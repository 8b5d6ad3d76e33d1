// Package botauth signs requests as Web Bot Auth asks, so that a site can tell which bot is calling.
// A signature is one of RFC 9421, in Ed25519, over the site's authority and the bot's Signature-Agent.
// It is built here, since that one form takes a few lines, and a worker has no http.Request to give a library.
package botauth

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/config"
)

const (
	label = "sig1"
	// life covers a slow connection and a site's clock that is a little ahead. Whoever sees a signature
	// can show it to the same site for that long, so it is no longer.
	life      = 5 * time.Minute
	nonceSize = 64
)

// A Signer signs as one bot. It is safe for concurrent use.
type Signer struct {
	key   Key
	agent string // as a structured field's string
}

// NewSigner reads the key from the environment that lookup gives, which is usually [os.LookupEnv].
func NewSigner(c config.Signature, lookup func(string) (string, bool)) (*Signer, error) {
	text, err := c.Key.Expand(lookup)
	if err != nil {
		return nil, fmt.Errorf("signature.key: %w", err)
	}
	key, err := ParseKey(text)
	if err != nil {
		return nil, fmt.Errorf("signature.key, %s: %w", c.Key, err)
	}
	return &Signer{key, strconv.Quote(c.Agent)}, nil // for printable ASCII, Go quotes as RFC 8941 does
}

// Sign adds a signature to the headers of a request to u that is about to be sent. A request with a
// Signature of its own, as some APIs want, is left as it is.
func (s *Signer) Sign(h http.Header, u *url.URL, now time.Time) {
	if h.Get("Signature") != "" {
		return
	}
	if host := h.Get("Host"); host != "" {
		u = &url.URL{Scheme: u.Scheme, Host: host}
	}
	nonce := make([]byte, nonceSize)
	_, _ = rand.Read(nonce) // it never fails
	parameters := fmt.Sprintf(`;created=%d;expires=%d;keyid=%q;alg="ed25519";nonce=%q;tag="web-bot-auth"`,
		now.Unix(), now.Add(life).Unix(), s.key.ID(), base64.StdEncoding.EncodeToString(nonce))
	input, signature := s.key.sign([]component{{"@authority", weburl.Host(u)}, {"signature-agent", s.agent}}, parameters)
	h.Set("Signature-Agent", s.agent)
	h.Set("Signature-Input", label+"="+input)
	h.Set("Signature", label+"="+signature)
}

// A component is one part of a message that a signature covers.
type component struct{ name, value string }

// sign builds and signs the signature base (RFC 9421, 2.5). It returns the values for the
// Signature-Input and Signature headers.
func (k Key) sign(covered []component, parameters string) (input, signature string) {
	var base []byte
	var names []string
	for _, c := range covered {
		base = fmt.Appendf(base, "%q: %s\n", c.name, c.value)
		names = append(names, strconv.Quote(c.name))
	}
	input = "(" + strings.Join(names, " ") + ")" + parameters
	base = fmt.Appendf(base, `"@signature-params": %s`, input)
	return input, ":" + base64.StdEncoding.EncodeToString(ed25519.Sign(k.private, base)) + ":"
}
