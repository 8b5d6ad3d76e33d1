package input

import (
	"regexp"
	"strings"
)

var bullet = regexp.MustCompile(`^([-*+•]|\d+[.)]) +`)

// readText reads a list of one URL a line.
func (p *parser) readText(lines *lineReader) error {
	title := ""
	for l, ok := lines.peek(0); ok; l, ok = lines.peek(0) {
		lines.skip(1)
		text := entry(l.text)
		url, name := p.cutTitle(text)
		var err error
		switch {
		case text == "":
		case isTaskLine(text):
			err = p.jsonTask(l.number, trim(l.text))
		case (p.rows == 0 || text == title || strings.HasSuffix(text, ":")) && isHeading(url):
			p.heading(l.number, text)
			title = text // files that were joined each bring theirs
		default:
			err = p.url(l.number, url, titleMeta(name))
		}
		if err != nil {
			return err
		}
	}
	return lines.err
}

// entry returns what a line of text lists, less its bullet and its comment.
func entry(text string) string {
	text = trim(text)
	if isComment(text) || isRule(text) {
		return ""
	}
	if strings.Contains(text, " ") || strings.Contains(text, "\t") {
		start := max(strings.Index(text, "]("), 0) // a link's title may hold a #
		rest, _, _ := strings.Cut(text[start:], " #")
		rest, _, _ = strings.Cut(rest, "\t#")
		text = text[:start+len(rest)]
		text = trim(text[len(bullet.FindString(text)):])
	}
	return text
}

// isComment also takes the fence around a list that was pasted from Markdown.
func isComment(text string) bool {
	return strings.HasPrefix(text, "#") || strings.HasPrefix(text, "// ") || strings.HasPrefix(text, "```")
}

// isRule reports whether text is blank, an underline or a row of empty cells.
func isRule(text string) bool { return strings.TrimLeft(text, "-=_*:+,;|\" \t") == "" }

// isTaskLine reports whether text starts like a JSON task, not like a GUID.
func isTaskLine(text string) bool {
	rest, ok := strings.CutPrefix(text, "{")
	return ok && strings.HasPrefix(trim(rest), `"`)
}

func isHeading(text string) bool {
	_, err := readURL(text)
	return err != nil && !attempt.MatchString(text)
}
