package botauth

import (
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"regexp"
	"strings"
)

// DirectoryName is the file, in /.well-known/ at the agent's origin, in which sites look for its keys.
const DirectoryName = "http-message-signatures-directory"

// A Key is a bot's Ed25519 key.
type Key struct{ private ed25519.PrivateKey }

// GenerateKey makes a new one.
func GenerateKey() (Key, error) {
	_, private, err := ed25519.GenerateKey(nil)
	return Key{private}, err
}

// armour is all of a PEM file but its base64. On its way into a variable, a line break often becomes a
// space or the two characters \n.
var armour = regexp.MustCompile(`-----[A-Z ]+-----|\\[rn]|[\s\x{FEFF}]`)

// ParseKey reads a key in PKCS #8: a PEM file, or its base64 alone. The error never quotes text.
func ParseKey(text string) (Key, error) {
	switch {
	case strings.Contains(text, "ENCRYPTED"):
		return Key{}, errors.New("the key has a passphrase: remove that with openssl pkey")
	case strings.Contains(text, "PUBLIC KEY"):
		return Key{}, errors.New("it is a public key: want the private one")
	}
	errNoKey := errors.New("want the content of an Ed25519 private key's PEM file, as heed keygen writes it")
	der, err := base64.StdEncoding.DecodeString(armour.ReplaceAllString(text, ""))
	if err != nil {
		return Key{}, errNoKey
	}
	parsed, _ := x509.ParsePKCS8PrivateKey(der)
	private, ok := parsed.(ed25519.PrivateKey)
	if !ok {
		return Key{}, errNoKey
	}
	return Key{private}, nil
}

// PEM is the private key, as a file holds it.
func (k Key) PEM() []byte {
	der, _ := x509.MarshalPKCS8PrivateKey(k.private) // it fails only for an unknown type
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})
}

// A jwk is a public key. With no Kid it has the fields of a thumbprint, in their order (RFC 7638).
type jwk struct {
	Crv string `json:"crv"`
	Kty string `json:"kty"`
	X   string `json:"x"`
	Kid string `json:"kid,omitzero"`
}

func (k Key) public() jwk {
	return jwk{Crv: "Ed25519", Kty: "OKP", X: base64.RawURLEncoding.EncodeToString(k.private.Public().(ed25519.PublicKey))}
}

// ID is the key's JWK thumbprint, by which a signature names it.
func (k Key) ID() string {
	text, _ := json.Marshal(k.public()) // strings never fail
	sum := sha256.Sum256(text)
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

// Directory is the file to publish: a JWK set with the public key.
func (k Key) Directory() []byte {
	public := k.public()
	public.Kid = k.ID()
	text, _ := json.MarshalIndent(map[string][]jwk{"keys": {public}}, "", "  ")
	return append(text, '\n')
}
