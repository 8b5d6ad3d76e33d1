package content

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/heed/heed/pkg/classify"
)

// readJSON returns text as standard JSON, or "" if it is not JSON of any kind
// that the built-in checks let through. Its nesting is then bounded too.
func readJSON(text string) string {
	if strings.HasPrefix(text, "<") {
		return ""
	}
	standard, err := classify.StandardJSON([]byte(text))
	if err != nil {
		return ""
	}
	if string(standard) == text {
		return text // saves a copy
	}
	return string(standard)
}

// lookup returns what is at a gjson path. Where that finds nothing, a dot in
// the path may be part of a key, as in @odata.nextLink.
func lookup(json, path string) gjson.Result {
	found := gjson.Get(json, path)
	if found.Exists() || !strings.Contains(path, ".") {
		return found
	}
	gjson.Parse(json).ForEach(func(key, member gjson.Result) bool {
		rest, starts := strings.CutPrefix(path, key.String())
		switch {
		case starts && rest == "":
			found = member
		case starts && rest[0] == '.' && member.Type == gjson.JSON:
			found = lookup(member.Raw, rest[1:])
		}
		return !found.Exists()
	})
	return found
}
