package weburl

import "strings"

// Match reports whether text starts with pattern or, if whole is set, is all of it. A * stands for any text.
//
// Taking the earliest place for each piece between stars never rules out a
// match, so there is no backtracking: text is read once, left to right.
func Match(pattern, text string, whole bool) bool {
	piece, pattern, starred := strings.Cut(pattern, "*")
	rest, ok := strings.CutPrefix(text, piece)
	for ok && starred {
		piece, pattern, starred = strings.Cut(pattern, "*")
		if whole && !starred {
			return strings.HasSuffix(rest, piece)
		}
		_, rest, ok = strings.Cut(rest, piece)
	}
	return ok && (!whole || rest == "")
}
