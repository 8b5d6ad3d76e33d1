package redisconn

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

// A Target is a Redis to connect to. Printing one never shows a password.
type Target struct {
	name    string
	options redis.UniversalOptions
}

// String names the target without its credentials.
func (t Target) String() string { return t.name }

// Parse reads one of
//
//	redis://[USER:PASSWORD@]HOST[:PORT][/DB]
//	redis+sentinel://[USER:PASSWORD@]HOST[:PORT],HOST[:PORT]/MASTER[/DB]
//
// or the same with rediss for TLS. The query may hold ca, cert and key (PEM
// files), and sentinel_username and sentinel_password. No error quotes any part
// of raw, since a mistyped URL can have its password anywhere.
func Parse(raw string) (Target, error) {
	scheme, rest, _ := strings.Cut(raw, "://")
	base, sentinel := strings.CutSuffix(scheme, "+sentinel")
	if base != "redis" && base != "rediss" {
		return Target{}, errors.New("the URL must start with redis://, rediss://, redis+sentinel:// or rediss+sentinel://")
	}

	// net/url refuses a list of hosts, so it is given everything but that.
	end := strings.IndexAny(rest+"/", "/?#")
	start := strings.LastIndex(rest[:end], "@") + 1
	hosts := rest[start:end]
	u, err := url.Parse("//" + rest[:start] + "host" + rest[end:])
	if err != nil || u.Fragment != "" || strings.Contains(u.Path, "@") {
		return Target{}, errors.New("the URL is malformed; special characters in a password need percent-encoding")
	}

	t := Target{name: scheme + "://" + hosts + u.Path}
	o := &t.options
	o.Username = u.User.Username()
	o.Password, _ = u.User.Password()
	db, port := strings.Trim(u.Path, "/"), "6379"
	if sentinel {
		port = "26379"
		o.MasterName, db, _ = strings.Cut(db, "/")
		if o.MasterName == "" {
			return Target{}, errors.New("the URL names no master: write redis+sentinel://HOST,HOST/MASTER")
		}
	}
	if db != "" {
		o.DB, err = strconv.Atoi(db)
		if err != nil || o.DB < 0 {
			return Target{}, errors.New("the URL's path must end in a database number, such as /0")
		}
	}
	o.Addrs, err = addresses(hosts, port)
	if err != nil {
		return Target{}, err
	}
	if len(o.Addrs) > 1 && !sentinel {
		return Target{}, errors.New("several hosts need redis+sentinel://; Redis Cluster is not supported")
	}
	if err := readQuery(o, u.RawQuery, base == "rediss"); err != nil {
		return Target{}, err
	}
	return t, nil
}

func addresses(hosts, defaultPort string) ([]string, error) {
	var addrs []string
	for addr := range strings.SplitSeq(hosts, ",") {
		host, port, err := net.SplitHostPort(addr)
		if err != nil {
			host, port = strings.Trim(addr, "[]"), defaultPort
		}
		if _, err := strconv.ParseUint(port, 10, 16); err != nil || host == "" {
			return nil, errors.New("the URL needs a HOST or HOST:PORT")
		}
		addrs = append(addrs, net.JoinHostPort(host, port))
	}
	return addrs, nil
}

func readQuery(o *redis.UniversalOptions, raw string, secure bool) error {
	query, err := url.ParseQuery(raw)
	take := func(key string) string {
		defer query.Del(key)
		return query.Get(key)
	}
	o.SentinelUsername, o.SentinelPassword = take("sentinel_username"), take("sentinel_password")
	ca, cert, key := take("ca"), take("cert"), take("key")
	switch {
	case err != nil || len(query) > 0:
		return errors.New("the URL's query may hold only ca, cert, key, sentinel_username and sentinel_password")
	case secure:
		o.TLSConfig, err = tlsConfig(ca, cert, key)
		return err
	case ca+cert+key != "":
		return errors.New("ca, cert and key need rediss://")
	}
	return nil
}

func tlsConfig(ca, cert, key string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if ca != "" {
		pem, err := os.ReadFile(ca)
		if err != nil {
			return nil, fmt.Errorf("ca: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("ca: %s holds no PEM certificate", ca)
		}
	}
	if cert != "" || key != "" {
		pair, err := tls.LoadX509KeyPair(cert, key)
		if err != nil {
			return nil, fmt.Errorf("cert and key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
