package view

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/heed/heed/internal/ui/progress"
)

var plainWord = regexp.MustCompile(`^[\w./:@%+-]+$`)

// Command writes a heed command that is safe to paste into a POSIX shell, whatever its arguments hold.
func Command(args ...string) string {
	words := []string{"heed"}
	for _, arg := range args {
		words = append(words, Quote(arg))
	}
	return strings.Join(words, " ")
}

// Quote makes text one word of a shell command.
func Quote(text string) string {
	text = progress.Line(text)
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// Commands writes commands that work from any folder, and with no HEED_SERVER.
type Commands struct {
	Server string // the fleet's URL; empty for a local run
	Dir    string // the delivery, if there is one
}

// OnFleet is a command for the fleet, or empty for a local run.
func (c Commands) OnFleet(args ...string) string {
	if c.Server == "" {
		return ""
	}
	return Command(append(args, "--server", c.Server)...)
}

// Explain is the command that explains something of a job, or empty if no job is known.
func (c Commands) Explain(job string, what ...string) string {
	args := append([]string{"explain"}, what...)
	if c.Dir != "" {
		args = append(args, "--out", c.Path("."))
	}
	switch {
	case c.Server == "" && c.Dir != "":
		return Command(args...)
	case job == "":
		return ""
	}
	return c.OnFleet(append(args, "--job", job)...)
}

// Path is the absolute path of a file of the delivery. With no delivery, it is only the file's name.
func (c Commands) Path(file string) string {
	path, err := filepath.Abs(filepath.Join(c.Dir, file))
	if err != nil || c.Dir == "" {
		return filepath.Join(c.Dir, file)
	}
	return path
}
