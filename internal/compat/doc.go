// Package compat holds the exported Go API to its record, testdata/api.txt. It has only tests.
//
// A line of the record is a promise: once released, it stays. After adding to the API, run
//
//	go test ./internal/compat -update
package compat
