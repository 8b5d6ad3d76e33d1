package fetch

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"net/netip"
	"net/url"
)

// From RFC 1928 and RFC 1929. The client is written here because x/net's gives
// the reply, which tells a dead origin from a refusing proxy, only as text.
const (
	socksVersion     = 5
	socksAuthVersion = 1
	socksNoAuth      = 0
	socksPassword    = 2
	socksCmdConnect  = 1
	socksIPv4        = 1
	socksName        = 3
	socksIPv6        = 4
)

// socksOriginReplies are the replies that are about the origin. Proxies give
// the general one for a name that does not resolve.
var socksOriginReplies = map[byte]string{
	1: "general failure",
	3: "network unreachable",
	4: "host unreachable",
	5: "connection refused",
	6: "timed out",
}

// socksConnect asks for a connection to the host of to, which the proxy resolves.
func socksConnect(c io.ReadWriter, user *url.Userinfo, to *url.URL) error {
	if err := socksLogin(c, user); err != nil {
		return blameProxy(err)
	}
	request := []byte{socksVersion, socksCmdConnect, 0}
	switch addr, err := netip.ParseAddr(to.Hostname()); {
	case err != nil:
		request = appendCounted(append(request, socksName), to.Hostname())
	case addr.Is4():
		request = append(append(request, socksIPv4), addr.AsSlice()...)
	default:
		request = append(append(request, socksIPv6), addr.AsSlice()...)
	}
	reply, err := ask(c, binary.BigEndian.AppendUint16(request, port(to)), 5)
	if err != nil {
		return awaitingOrigin(err)
	}
	if detail, ok := socksOriginReplies[reply[1]]; ok {
		return blameOrigin(detail)
	}
	if reply[1] != 0 {
		return blameProxy(fmt.Errorf("it refused the connection, with SOCKS reply %d", reply[1]))
	}

	// The reply ends in an address, of which one byte has been read, and a port.
	rest := int64(reply[4])
	switch reply[3] {
	case socksIPv4:
		rest = 4 - 1
	case socksIPv6:
		rest = 16 - 1
	}
	if _, err := io.CopyN(io.Discard, c, rest+2); err != nil {
		return blameProxy(err)
	}
	return nil
}

func socksLogin(c io.ReadWriter, user *url.Userinfo) error {
	offer := []byte{socksVersion, 1, socksNoAuth}
	if user != nil {
		offer = []byte{socksVersion, 2, socksNoAuth, socksPassword}
	}
	reply, err := ask(c, offer, 2)
	switch {
	case err != nil:
		return err
	case reply[0] != socksVersion:
		return errors.New("it does not speak SOCKS5")
	case reply[1] == socksNoAuth:
		return nil
	case reply[1] != socksPassword || user == nil:
		return errProxyPassword
	}
	password, _ := user.Password()
	if max(len(user.Username()), len(password)) > math.MaxUint8 {
		return errors.New("SOCKS5 takes a user name and a password of at most 255 bytes")
	}
	reply, err = ask(c, appendCounted(appendCounted([]byte{socksAuthVersion}, user.Username()), password), 2)
	if err == nil && reply[1] != 0 {
		return errProxyPassword
	}
	return err
}

func ask(c io.ReadWriter, question []byte, replySize int) ([]byte, error) {
	if _, err := c.Write(question); err != nil {
		return nil, err
	}
	reply := make([]byte, replySize)
	_, err := io.ReadFull(c, reply)
	return reply, err
}

func appendCounted(b []byte, s string) []byte { return append(append(b, byte(len(s))), s...) }
