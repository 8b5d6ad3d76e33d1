package classify

import "strconv"

// Codes for an attempt that got no usable answer.
const (
	CodeTimeout     = "timeout"          // connected, but the answer came too slowly
	CodeConnect     = "connect_failed"   // refused, unreachable, or a connect timeout
	CodeDNS         = "dns_failed"       // the name has no address
	CodeReset       = "connection_reset" // closed before an answer
	CodeTLS         = "tls_failed"       // the handshake failed
	CodeCertificate = "bad_certificate"  // it cannot be trusted
	CodeBadURL      = "bad_url"          // nothing can be sent to it
	CodeTransport   = "transport_error"  // any other error
	CodeProxy       = "proxy_failed"     // the proxy could not be used
	CodeCancelled   = "cancelled"        // the sender gave the request up
	CodeNoNetwork   = "no_network"       // this machine has no route, or no resolver
	CodeResources   = "out_of_resources" // this machine ran out of files, ports, memory or disk
)

// Codes for an answer that is not what its status says. One that is judged by
// its status alone has the code that [CodeForStatus] gives.
const (
	CodeChallenge   = "challenge"    // a bot check or a block page
	CodeConsentWall = "consent_wall" // redirected to a host that collects consent
	CodeLoginWall   = "login_wall"   // redirected to a login form
	CodeSoft404     = "soft_404"     // a 2xx that says the page is missing
	CodeErrorBody   = "error_body"   // an error inside a 2xx
	CodeRateLimited = "rate_limited" // a throttle under a status that means something else
	CodeQuotaSpent  = "quota_spent"  // an advertised quota has nothing left
	CodeBackoff     = "backoff"      // good data, and then a wait
	CodeCutBody     = "cut_body"     // it ends early, or cannot be unpacked
	CodeBrokenJSON  = "broken_json"  // labelled JSON, and it does not parse
	CodeNotReady    = "not_ready"    // a 202 to a GET: the server is still working on the answer
)

// CodeForStatus returns the code of a verdict that rests on an HTTP status, such
// as "http_404".
func CodeForStatus(status int) string { return "http_" + strconv.Itoa(status) }
