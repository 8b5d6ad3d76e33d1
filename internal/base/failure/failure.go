// Package failure has the codes that fetching raises and the planner acts on. They stand here so that
// the planner need not import the code that does I/O.
package failure

const (
	// CodeGuarded means that the address guard stopped the request. Its task is excluded.
	CodeGuarded = "private_address"
	// CodeHTTP2 means that HTTP/2 failed. That worker's next attempt uses HTTP/1.1.
	CodeHTTP2 = "http2_failed"
)
