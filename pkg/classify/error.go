package classify

import (
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/url"
	"slices"
	"strings"
	"syscall"
)

// JudgeError classifies an error from sending a request or reading its answer,
// by its type. The reason leaves out the URL, which may hold a secret. A nil
// error is OK.
//
// The verdict has [ScopeWorker] when the fault is this machine's, and says
// nothing about the source.
func JudgeError(err error) Verdict {
	if err == nil {
		return Verdict{Class: OK}
	}
	if u, ok := errors.AsType[*url.Error](err); ok && u.Err != nil {
		if u.Op == "parse" {
			return unsent(verdict(Permanent, CodeBadURL, "the URL cannot be used: "+excerpt(u.Err.Error())))
		}
		err = u.Err
	}
	v := judgeCause(err)
	v.Reason += ": " + excerpt(err.Error())
	return v
}

func judgeCause(err error) Verdict {
	op, _ := errors.AsType[*net.OpError](err)
	if v, ok := ownFault(err, op); ok {
		v.NotActedOn = connecting(op) || has[*net.DNSError](err)
		return v.scoped(ScopeWorker)
	}
	switch {
	case viaProxy(op):
		return unsent(verdict(Route, CodeProxy, "the proxy could not be used"))
	case has[*net.DNSError](err):
		return unsent(verdict(Transport, CodeDNS, "the host name could not be resolved").scoped(ScopeSource))
	case has[*net.AddrError](err):
		return unsent(verdict(Permanent, CodeBadURL, "the URL's address cannot be used"))
	case connecting(op):
		return unsent(verdict(Transport, CodeConnect, "no connection could be made").scoped(ScopeSource))
	case badCertificate(err):
		return unsent(verdict(Permanent, CodeCertificate, "the certificate cannot be trusted").scoped(ScopeSource))
	case has[tls.RecordHeaderError](err), has[tls.AlertError](err), tlsAlert(op):
		return verdict(Transport, CodeTLS, "TLS failed")
	case timedOut(err):
		return verdict(Transport, CodeTimeout, "the answer did not come in time")
	case errors.Is(err, io.ErrUnexpectedEOF), badEncoding(err):
		return verdict(Corrupt, CodeCutBody, "the answer is cut short or damaged")
	case errors.Is(err, io.EOF), errors.Is(err, net.ErrClosed), isErrno(err, resetErrnos):
		return verdict(Transport, CodeReset, "the connection was closed before the answer was complete")
	}
	return verdict(Transport, CodeTransport, "the request failed")
}

// ownFault recognises the errors that any other request from this machine
// would have met as well.
func ownFault(err error, op *net.OpError) (Verdict, bool) {
	dns, _ := errors.AsType[*net.DNSError](err)
	switch {
	case errors.Is(err, context.Canceled):
		return verdict(Transport, CodeCancelled, "the request was cancelled"), true
	case isErrno(err, resourceErrnos):
		return verdict(Transport, CodeResources, "this machine is out of files, memory or disk"), true
	case dns != nil && resolverUnreachable(dns):
		return verdict(Transport, CodeNoNetwork, "this machine cannot reach its resolver"), true
	case toIPv6(op):
		// A machine with only IPv4 gives the errors below for this one host,
		// and no amount of waiting would end them.
	case isErrno(err, portErrnos):
		return verdict(Transport, CodeResources, "this machine is out of ports"), true
	case isErrno(err, networkErrnos):
		return verdict(Transport, CodeNoNetwork, "this machine has no network"), true
	}
	return Verdict{}, false
}

// resolverUnreachable reports whether a lookup failed on the socket to the
// resolver. A timeout does not count, since a dead domain's name servers cause
// one too, and neither does a name that is reserved never to resolve.
//
// No type will do here: package net keeps only the text of the socket's error,
// and gives it the same flags as a SERVFAIL answer.
func resolverUnreachable(e *net.DNSError) bool {
	if e.IsNotFound || e.IsTimeout || strings.HasSuffix(strings.TrimSuffix(e.Name, "."), ".invalid") {
		return false
	}
	operation, _, _ := strings.Cut(e.Err, " ")
	return operation == "dial" || operation == "read" || operation == "write"
}

func connecting(op *net.OpError) bool { return op != nil && op.Op == "dial" || viaProxy(op) }

func viaProxy(op *net.OpError) bool {
	return op != nil && (op.Op == "proxyconnect" || op.Op == "socks connect")
}

func tlsAlert(op *net.OpError) bool {
	return op != nil && (op.Op == "remote error" || op.Op == "local error")
}

func toIPv6(op *net.OpError) bool {
	if op == nil {
		return false
	}
	addr, ok := op.Addr.(*net.TCPAddr)
	return ok && addr != nil && addr.IP != nil && addr.IP.To4() == nil
}

func badCertificate(err error) bool {
	return has[*tls.CertificateVerificationError](err) || has[x509.UnknownAuthorityError](err) ||
		has[x509.HostnameError](err) || has[x509.CertificateInvalidError](err)
}

func badEncoding(err error) bool {
	return has[flate.CorruptInputError](err) ||
		errors.Is(err, gzip.ErrChecksum) || errors.Is(err, gzip.ErrHeader) ||
		errors.Is(err, zlib.ErrChecksum) || errors.Is(err, zlib.ErrHeader)
}

func timedOut(err error) bool {
	e, ok := errors.AsType[net.Error](err)
	return ok && e.Timeout() || errors.Is(err, context.DeadlineExceeded)
}

func isErrno(err error, among []syscall.Errno) bool {
	errno, ok := errors.AsType[syscall.Errno](err)
	return ok && slices.Contains(among, errno)
}

// has reports whether err wraps an error of type E.
func has[E error](err error) bool {
	var target E
	return errors.As(err, &target)
}

func unsent(v Verdict) Verdict {
	v.NotActedOn = true
	return v
}
