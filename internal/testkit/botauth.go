package testkit

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// VerifyBot checks a request's Web Bot Auth signature as a site would, by the steps of RFC 9421, 3.2.
// It shares no code with the signer, and knows only the agent and the directory that it publishes.
func VerifyBot(h http.Header, authority, agent string, directory []byte, now time.Time) error {
	label, input, _ := strings.Cut(h.Get("Signature-Input"), "=")
	encoded, labelled := strings.CutPrefix(h.Get("Signature"), label+"=:")
	signature, err := base64.StdEncoding.DecodeString(strings.TrimSuffix(encoded, ":"))
	if !labelled || err != nil {
		return fmt.Errorf("no signature has the label %q", label)
	}
	list, rest, _ := strings.Cut(strings.TrimPrefix(input, "("), ");")
	covered, parameters := strings.Fields(list), map[string]string{}
	for pair := range strings.SplitSeq(rest, ";") {
		name, value, _ := strings.Cut(pair, "=")
		parameters[name] = value
	}
	created, _ := strconv.ParseInt(parameters["created"], 10, 64)
	expires, _ := strconv.ParseInt(parameters["expires"], 10, 64)
	switch {
	case parameters["tag"] != `"web-bot-auth"` || parameters["alg"] != `"ed25519"`:
		return fmt.Errorf("the parameters are %s", rest)
	case created == 0 || now.Unix() < created || now.Unix() > expires:
		return errors.New("the signature does not hold at this time")
	case !slices.Contains(covered, `"@authority"`) || !slices.Contains(covered, `"signature-agent"`):
		return fmt.Errorf("only %s is covered", list)
	case h.Get("Signature-Agent") != `"`+agent+`"`:
		return fmt.Errorf("the agent is %s", h.Get("Signature-Agent"))
	}

	var lines []string
	for _, name := range covered {
		value := h.Get(strings.Trim(name, `"`))
		if name == `"@authority"` {
			value = authority
		}
		lines = append(lines, name+": "+value)
	}
	base := strings.Join(append(lines, `"@signature-params": `+input), "\n")
	key := keyByThumbprint(directory, strings.Trim(parameters["keyid"], `"`))
	if key == nil || !ed25519.Verify(key, []byte(base), signature) {
		return errors.New("no key of the directory made the signature")
	}
	return nil
}

func keyByThumbprint(directory []byte, thumbprint string) ed25519.PublicKey {
	var set struct {
		Keys []struct{ Kty, Crv, X string }
	}
	if json.Unmarshal(directory, &set) != nil {
		return nil
	}
	for _, k := range set.Keys {
		sum := sha256.Sum256([]byte(`{"crv":"` + k.Crv + `","kty":"` + k.Kty + `","x":"` + k.X + `"}`))
		if key, err := base64.RawURLEncoding.DecodeString(k.X); err == nil && base64.RawURLEncoding.EncodeToString(sum[:]) == thumbprint {
			return key
		}
	}
	return nil
}
