package config

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// Template is text in which ${NAME} stands for an environment variable, and
// $${ for a plain ${. It is expanded only where it is used, so that a secret
// is stored nowhere.
type Template string

var placeholder = regexp.MustCompile(`\$\$\{|\$\{[A-Za-z_][A-Za-z0-9_]*\}`)

func parseTemplate(text string) (Template, error) {
	if strings.Contains(placeholder.ReplaceAllString(text, " "), "${") {
		return "", errors.New("want ${NAME}, with a name of letters, digits and _; write $${ for a plain ${")
	}
	return Template(text), nil
}

// Expand fills in the variables from lookup, which is usually [os.LookupEnv].
// The error names the first that is not set. Values are not expanded again.
func (t Template) Expand(lookup func(string) (string, bool)) (string, error) {
	if !strings.Contains(string(t), "${") {
		return string(t), nil
	}
	var err error
	text := placeholder.ReplaceAllStringFunc(string(t), func(match string) string {
		name, ok := variableName(match)
		if !ok {
			return "${"
		}
		value, ok := lookup(name)
		if !ok && err == nil {
			err = fmt.Errorf("the environment variable %s is not set", name)
		}
		return value
	})
	if err != nil {
		return "", err
	}
	return text, nil
}

// Variables returns the names that t reads, in order.
func (t Template) Variables() []string {
	var names []string
	for _, match := range placeholder.FindAllString(string(t), -1) {
		if name, ok := variableName(match); ok {
			names = append(names, name)
		}
	}
	return names
}

func variableName(match string) (string, bool) {
	return strings.CutPrefix(strings.TrimSuffix(match, "}"), "${")
}
