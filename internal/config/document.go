package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the size in bytes of the largest config that is read.
const MaxSize = 4 << 20

// A document is one file being read, and the faults found in it so far.
type document struct {
	name string
	// text is UTF-8, with no byte order mark and with lines that end in LF.
	text []byte
	// garbled says that U+FFFD in text stands for bytes that were not UTF-8.
	garbled bool
	// expanded is the size of the nodes made so far. See maxExpanded.
	expanded int
	// failures counts the faults, including those that are not kept.
	failures int
	faults   []*Error
}

// read reads a file into a value that already holds its defaults, and returns
// the file's text in UTF-8.
func read[T any](name string, raw []byte, f form[T], into *T) ([]byte, error) {
	d := &document{name: name}
	if root := d.parse(raw); root != nil && len(d.faults) == 0 && !root.null() {
		f.read(root, into)
	}
	return d.text, d.err()
}

// parse returns the file's tree, or nil if it is empty or is not YAML.
func (d *document) parse(raw []byte) *node {
	if len(raw) > MaxSize {
		d.fail(0, "", fmt.Sprintf("the file is larger than %d MiB, the limit", MaxSize>>20))
		return nil
	}
	d.decode(raw)
	d.checkCharacters()
	if len(d.faults) > 0 {
		return nil
	}
	loader, err := yaml.NewLoader(bytes.NewReader(d.text))
	if err != nil {
		d.failSyntax(err)
		return nil
	}
	var root *node
	for len(d.faults) == 0 {
		var next yaml.Node
		if err := loader.Load(&next); err != nil {
			if !errors.Is(err, io.EOF) {
				d.failSyntax(err)
			}
			break
		}
		for _, content := range next.Content {
			switch n := d.expand(content, nil, "", 0); {
			case n.blank():
			case root == nil:
				root = n
			default:
				n.fail("a second document starts here: a config is one, so remove the ---")
			}
		}
	}
	return root
}

// decode takes UTF-8 and UTF-16, with or without a byte order mark, and any line end.
func (d *document) decode(raw []byte) {
	unmarked := transform.Transformer(transform.Nop)
	// With no mark, YAML (section 5.2) knows UTF-16 by the zero in its first character.
	if zero := bytes.IndexByte(raw[:min(len(raw), 2)], 0); zero >= 0 {
		order := [...]unicode.Endianness{unicode.BigEndian, unicode.LittleEndian}[zero]
		unmarked = unicode.UTF16(order, unicode.IgnoreBOM).NewDecoder()
	}
	raw, _, _ = transform.Bytes(unicode.BOMOverride(unmarked), raw) // it replaces what is malformed, and so does not fail
	d.garbled = !utf8.Valid(raw)
	text := strings.ToValidUTF8(strings.TrimLeft(string(raw), "\ufeff"), string(utf8.RuneError))
	d.text = []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text))
}

// checkCharacters finds what YAML would misread, or refuse without naming a line.
func (d *document) checkCharacters() {
	control := func(r rune) bool { return r < ' ' && r != '\t' && r != '\n' || r == 0x7f }
	number := 0
	for line := range bytes.Lines(d.text) {
		number++
		switch {
		case bytes.ContainsFunc(line, control):
			d.fail(number, "", "the line holds a control character: want a text file in YAML")
			return
		case bytes.HasPrefix(bytes.TrimLeft(line, " "), []byte("\u00a0")):
			d.fail(number, "", "the line is indented with no-break spaces, as text copied from a page can be: use plain spaces")
			return
		}
	}
}

var (
	tabIndent        = regexp.MustCompile(`^ *\t`)
	unquotedVariable = regexp.MustCompile(`[\[{][^"']*\$\{`)
	unquotedStar     = regexp.MustCompile(`(^|[\s\[{,])\*`)
)

// failSyntax explains the usual slips, and withholds those of the library's
// messages that quote the file. The library has one type for them all, so those
// about depth and tags can be told only by their text.
func (d *document) failSyntax(err error) {
	syntax, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		d.fail(0, "", "the file is not valid YAML")
		return
	}
	number, message := syntax.Mark.Line, syntax.Message
	if syntax.Stage == yaml.ScannerStage && syntax.ContextMark.Line > 0 && !tabIndent.Match(d.line(number)) {
		number = syntax.ContextMark.Line // where the unfinished text starts
	}
	switch line := d.line(number); {
	case tabIndent.Match(line):
		message = "the line is indented with a tab: YAML wants spaces"
	case strings.Contains(message, "depth"):
		message = tooDeep
	case unquotedVariable.Match(line):
		message = `within {…} or […], put a value that holds a variable in quotes: "${NAME}"`
	case syntax.Stage == yaml.ComposerStage, syntax.Stage == yaml.ScannerStage && unquotedStar.Match(line):
		message = "an alias names no anchor above it: if this is text that starts with *, put it in quotes"
	case syntax.Stage == yaml.ResolverStage, strings.Contains(message, " tag"):
		message = noTags
	default:
		message = "not valid YAML: " + message
		if syntax.ContextMark.Line > 0 && syntax.ContextMark.Line != number {
			message += fmt.Sprintf(", in what starts on line %d", syntax.ContextMark.Line)
		}
	}
	d.fail(number, "", message)
}

// line returns the line of that number, counted from 1, or nil.
func (d *document) line(number int) []byte {
	for line := range bytes.Lines(d.text) {
		number--
		if number == 0 {
			return line
		}
	}
	return nil
}
