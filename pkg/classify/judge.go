// Package classify says what an HTTP attempt came to.
package classify

// Judge classifies a final response.
func Judge(r Response) Verdict { return JudgeHead(r) }

// JudgeHead classifies a response by its status and headers alone.
func JudgeHead(r Response) Verdict {
	if r.Status/100 == 2 {
		return Verdict{Class: OK}
	}
	return Verdict{Class: Permanent, Scope: ScopeRequest, Code: StatusCode(r.Status)}
}

// JudgeError classifies an error by its type.
func JudgeError(err error) Verdict {
	return Verdict{Class: Transport, Scope: ScopeRequest, Code: CodeTransport, Reason: err.Error()}
}
