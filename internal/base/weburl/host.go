package weburl

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

const maxNameLength = 254 // 253 and a final dot

var (
	errNoHost  = errors.New("the URL has no host")
	errName    = errors.New("the URL's host is not a valid name")
	errAddress = errors.New("the URL's host is not a valid IP address")
	errPort    = errors.New("the URL's port is not a number from 1 to 65535")
)

// international maps names as browsers do, which allow "_" and "--" in them.
var international = idna.New(idna.MapForLookup(), idna.BidiRule(), idna.StrictDomainName(false), idna.CheckHyphens(false))

// parseHost returns the one spelling of a host and its optional port.
func parseHost(scheme, given string) (string, error) {
	name, port := given, ""
	if i := strings.LastIndexByte(given, ':'); i > strings.LastIndexByte(given, ']') {
		name, port = given[:i], given[i+1:]
	}
	host, err := parseName(name)
	if err != nil || port == "" {
		return host, err
	}
	n, err := strconv.ParseUint(port, 10, 16)
	switch {
	case err != nil || n == 0:
		return "", errPort
	case n == 80 && scheme == "http", n == 443 && scheme == "https":
		return host, nil
	case host == name && port[0] != '0':
		return given, nil
	}
	return host + ":" + strconv.FormatUint(n, 10), nil
}

func parseName(name string) (string, error) {
	if name == "" {
		return "", errNoHost
	}
	if name[0] == '[' {
		inner, closed := strings.CutSuffix(name[1:], "]")
		addr, err := netip.ParseAddr(inner)
		if !closed || err != nil || !addr.Is6() || addr.Zone() != "" {
			return "", errAddress
		}
		return "[" + addr.String() + "]", nil
	}
	if !isPlainName(name) {
		var err error
		name, err = international.ToASCII(Unescape(name))
		if err != nil || !isPlainName(name) {
			return "", errName
		}
	}
	if bare := strings.TrimSuffix(name, "."); endsInNumber(bare) {
		return parseIPv4(bare)
	}
	return name, nil
}

// isPlainName reports whether name is lower-case ASCII with no empty label.
func isPlainName(name string) bool {
	previous := byte('.')
	for i := range len(name) {
		c := name[i]
		fits := 'a' <= c && c <= 'z' || isDigit(c) || c == '-' || c == '_' || c == '.' && previous != '.'
		if !fits {
			return false
		}
		previous = c
	}
	return name != "" && len(name) <= maxNameLength
}

func endsInNumber(name string) bool {
	last := name[strings.LastIndexByte(name, '.')+1:]
	if !isDigit(last[0]) {
		return false
	}
	if digits, ok := strings.CutPrefix(last, "0x"); ok {
		return strings.TrimLeft(digits, "0123456789abcdef") == ""
	}
	return strings.TrimLeft(last, "0123456789") == ""
}

// parseIPv4 reads every spelling that resolvers take for an address, such as
// 127.1 and 0x7f000001, so that none of them passes for a name.
func parseIPv4(name string) (string, error) {
	if _, err := netip.ParseAddr(name); err == nil {
		return name, nil
	}
	parts := strings.Split(name, ".")
	if len(parts) > 4 || strings.ContainsAny(name, "_o") {
		return "", errAddress
	}
	var value uint64
	for i, part := range parts {
		bits := 8
		if i == len(parts)-1 {
			bits = 32 - 8*i // the last part fills what is left
		}
		n, err := strconv.ParseUint(part, 0, bits)
		if err != nil {
			return "", errAddress
		}
		value = value<<bits | n
	}
	var octets [4]byte
	binary.BigEndian.PutUint32(octets[:], uint32(value))
	return netip.AddrFrom4(octets).String(), nil
}
