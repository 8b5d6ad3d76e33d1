package audit

import (
	"regexp"
	"strings"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/pkg/tasks"
)

// CodeSpaceInURL is the code of the warning about a listed URL that may have been sent with its title.
const CodeSpaceInURL = "space_in_url"

var (
	// searchTerm matches a URL that stops in the words of a search.
	searchTerm = regexp.MustCompile(`(?i)[?&](q|s|k|query|search\w*|keywords?|terms?|text|name|title)=[^&]*$`)
	// urlEnding matches a last word that can only be the end of a URL.
	urlEnding = regexp.MustCompile(`\S[/=]|\.[a-zA-Z]\w{1,4}$`)
)

// titleInURL warns of a listed URL in which what follows a space reads like a title. A URL may hold
// spaces, so it was sent whole, and many sites answer whatever follows an id.
func titleInURL(t journal.Task) (w journal.Warning, doubtful bool) {
	before, after, spaced := strings.Cut(t.URL, " ")
	if !spaced || t.Parent != (tasks.ID{}) {
		return w, false
	}
	lastWord := after[strings.LastIndexByte(after, ' ')+1:]
	if urlEnding.MatchString(lastWord) || searchTerm.MatchString(before) && !strings.HasPrefix(after, "- ") {
		return w, false
	}
	return journal.Warning{
		Code: CodeSpaceInURL, Count: 1,
		Reason: "a listed URL has words after a space, which were sent as part of it. If they are a title, put a tab or \" | \" before it; if not, write the space as %20",
	}, true
}
