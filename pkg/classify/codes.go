package classify

import "strconv"

// Codes for an attempt that got no usable answer.
const (
	CodeTimeout     = "timeout"          // connected, but the answer came too slowly
	CodeConnect     = "connect_failed"   // refused, unreachable, or a connect timeout
	CodeDNS         = "dns_failed"       // the name has no address
	CodeReset       = "connection_reset" // closed before an answer
	CodeTLS         = "tls_failed"       // the handshake failed
	CodeCertificate = "bad_certificate"
	CodeBadURL      = "bad_url"
	CodeTransport   = "transport_error" // any other error
	CodeProxy       = "proxy_failed"
	CodeCancelled   = "cancelled"        // we gave the request up ourselves
	CodeNoNetwork   = "no_network"       // this machine has no route, or no resolver
	CodeResources   = "out_of_resources" // this machine ran out of files, ports, memory or disk
)

// Codes for an answer that is not what its status says. One that is judged by
// its status alone has the code that [CodeForStatus] gives.
const (
	CodeChallenge   = "challenge"
	CodeConsentWall = "consent_wall"
	CodeLoginWall   = "login_wall"
	CodeSoft404     = "soft_404"
	CodeErrorBody   = "error_body"   // an error inside a 2xx
	CodeRateLimited = "rate_limited" // a throttle under a status that means something else
	CodeQuotaSpent  = "quota_spent"
	CodeBackoff     = "backoff" // good data, and then a wait
	CodeCutBody     = "cut_body"
	CodeBrokenJSON  = "broken_json"
)

// CodeForStatus returns the code of a verdict that rests on an HTTP status, such
// as "http_404".
func CodeForStatus(status int) string { return "http_" + strconv.Itoa(status) }
