package browser

import (
	"errors"
	"fmt"

	"github.com/heed/heed/pkg/classify"
)

// The codes of what can go wrong in a browser.
const (
	CodeLost       = "browser_lost"     // Chromium crashed, hung or would not start
	CodeTabCrashed = "tab_crashed"      // the page's own process died
	CodeNotShown   = "not_shown"        // Chromium would not display the document
	CodeNeverIdle  = "never_idle"       // the page went past a limit on its time, requests or bytes
	CodeMissing    = "wait_for_missing" // the page went idle without what wait_for names
	CodeSelector   = "bad_selector"     // Chromium cannot read wait_for
)

// A Fault is an error that has been judged.
type Fault struct{ classify.Verdict }

func (f *Fault) Error() string { return f.Reason }

// Judge classifies an error from this package, or one that a Page's Fetch returned.
func Judge(err error) classify.Verdict {
	if f, ok := errors.AsType[*Fault](err); ok {
		return f.Verdict
	}
	return classify.JudgeError(err)
}

func fault(class classify.Class, scope classify.Scope, code, format string, args ...any) error {
	return &Fault{classify.Verdict{Class: class, Scope: scope, Code: code, Reason: fmt.Sprintf(format, args...)}}
}

func lost(why string) error {
	return fault(classify.Transport, classify.ScopeWorker, CodeLost, "%s", why)
}

// neverIdle blames the contract, so that a source whose every page is like this is stopped.
func neverIdle(format string, args ...any) error {
	return fault(classify.Invalid, classify.ScopeContract, CodeNeverIdle, "the page never went idle: "+format, args...)
}
