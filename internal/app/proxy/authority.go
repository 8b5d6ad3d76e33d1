package proxy

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	authorityLife = 10 * 365 * 24 * time.Hour
	leafLife      = 30 * 24 * time.Hour
	// clockSlack allows for a client whose clock is not this machine's.
	clockSlack = 24 * time.Hour
	keptLeaves = 1024

	authorityFile   = "authority.key" // the key and the certificate, so that one write makes both
	certificateFile = "certificate.pem"
)

// An Authority certifies the proxy as whichever site a client asks for. Whoever has its key can pose
// as any site to those clients.
type Authority struct {
	pair    tls.Certificate
	leafKey *ecdsa.PrivateKey
	leaves  *lru.Cache[string, *tls.Certificate]
}

// NewAuthority makes one that lives only in memory.
func NewAuthority() (*Authority, error) {
	text, err := generateAuthority()
	if err != nil {
		return nil, err
	}
	return parseAuthority(text)
}

// OpenAuthority reads the one in dir, or makes it, so that clients need to be told of it only once.
// It also returns the path of the certificate.
func OpenAuthority(dir string) (a *Authority, certificate string, err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, "", err
	}
	path := filepath.Join(dir, authorityFile)
	text, err := readPrivate(path)
	if errors.Is(err, fs.ErrNotExist) {
		text, err = createAuthority(path)
	}
	if err != nil {
		return nil, "", err
	}
	a, err = parseAuthority(text)
	if err != nil {
		return nil, "", fmt.Errorf("%s cannot be used, so remove it and have clients trust the next one: %w", path, err)
	}
	certificate, err = filepath.Abs(filepath.Join(dir, certificateFile))
	if err != nil {
		return nil, "", err
	}
	if old, _ := os.ReadFile(certificate); string(old) == string(a.Certificate()) {
		return a, certificate, nil // a running proxy's clients may be reading it
	}
	return a, certificate, os.WriteFile(certificate, a.Certificate(), 0o644)
}

func readPrivate(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
		return nil, fmt.Errorf("other users can read the key in %s: remove it, or chmod 600 it if none has", path)
	}
	return os.ReadFile(path)
}

// createAuthority links a whole file into place, so that proxies which start together agree on one.
func createAuthority(path string) ([]byte, error) {
	text, err := generateAuthority()
	if err != nil {
		return nil, err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".draft-") // for its user alone
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	_, err = draft.Write(text)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return nil, err
	}
	if err := os.Link(draft.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return readPrivate(path)
}

func generateAuthority() ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "heed proxy " + rand.Text()[:8]},
		NotBefore: time.Now().Add(-clockSlack), NotAfter: time.Now().Add(authorityLife),
		KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageCRLSign, IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	return append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), certificatePEM(certificate)...), nil
}

func parseAuthority(text []byte) (a *Authority, err error) {
	a = &Authority{}
	a.pair, err = tls.X509KeyPair(text, text)
	if err != nil {
		return nil, err
	}
	if time.Now().After(a.pair.Leaf.NotAfter) {
		return nil, errors.New("it has expired")
	}
	a.leafKey, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	a.leaves, err = lru.New[string, *tls.Certificate](keptLeaves)
	return a, err
}

// Certificate is what clients must trust, in PEM.
func (a *Authority) Certificate() []byte { return certificatePEM(a.pair.Leaf.Raw) }

func certificatePEM(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

// certify returns a certificate for a host's name or address.
func (a *Authority) certify(host string) (*tls.Certificate, error) {
	if kept, ok := a.leaves.Get(host); ok && time.Until(kept.Leaf.NotAfter) > clockSlack {
		return kept, nil
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{Organization: []string{"heed proxy"}},
		NotBefore: time.Now().Add(-clockSlack), NotAfter: time.Now().Add(leafLife),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{host}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, a.pair.Leaf, a.leafKey.Public(), a.pair.PrivateKey)
	if err != nil {
		return nil, err
	}
	leaf := &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: a.leafKey}
	leaf.Leaf, err = x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	a.leaves.Add(host, leaf)
	return leaf, nil
}
