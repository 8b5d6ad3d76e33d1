package xlsx

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
)

const maxDepth = 100

// An element is the start of an XML element, during a walk.
type element struct {
	xml.StartElement
	// decode reads the whole element, so the walk does not enter it.
	decode func(into any) error
}

func (e element) attr(name string) string {
	for _, a := range e.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// visitors say what to do with the elements of some names.
type visitors map[string]func(element) error

// walk visits the elements of one file of the archive, in order.
func (b *Book) walk(part string, byName visitors) error {
	file, ok := b.parts[part]
	if !ok {
		return fmt.Errorf("the workbook is damaged: it lacks %s", part)
	}
	// archive/zip fails a part that is larger than it claims.
	if err := b.limits.Part(file.CompressedSize64, file.UncompressedSize64); err != nil {
		return err
	}
	content, err := file.Open()
	if err != nil {
		return damaged(part, err)
	}
	defer func() { _ = content.Close() }()

	budget := &io.LimitedReader{R: content}
	decoder := xml.NewDecoder(budget)
	explain := func(err error) error {
		switch {
		case err == nil:
			return nil
		case budget.N == 0:
			return fmt.Errorf("a row is longer than the limit of %d MiB", b.limits.Row>>20)
		}
		return damaged(part, err)
	}
	depth := 0
	for depth <= maxDepth {
		budget.N = int64(b.limits.Row)
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) && budget.N > 0 {
			return nil
		}
		if err != nil {
			return explain(err)
		}
		switch token := token.(type) {
		case xml.EndElement:
			depth--
		case xml.StartElement:
			depth++
			visit := byName[token.Name.Local]
			if visit == nil {
				continue
			}
			decode := func(into any) error {
				depth--
				return explain(decoder.DecodeElement(into, &token))
			}
			if err := visit(element{token, decode}); err != nil {
				return err
			}
		}
	}
	return fmt.Errorf("%s is nested deeper than the limit of %d levels", part, maxDepth)
}

func damaged(part string, err error) error {
	return fmt.Errorf("the workbook is damaged: %s: %w", part, err)
}

// A relation points from one part to another, or to a URL.
type relation struct{ Kind, Target string }

// relations returns those of part, by id. The archive's own belong to "".
func (b *Book) relations(part string) (map[string]relation, error) {
	dir, name := path.Split(part)
	list := dir + "_rels/" + name + ".rels"
	related := map[string]relation{}
	if b.parts[list] == nil {
		return related, nil
	}
	return related, b.walk(list, visitors{"Relationship": func(e element) error {
		related[e.attr("Id")] = relation{path.Base(e.attr("Type")), e.attr("Target")}
		return b.hold(e.attr("Id") + e.attr("Type") + e.attr("Target"))
	}})
}

func (r relation) part(from string) string {
	if strings.HasPrefix(r.Target, "/") {
		return partName(r.Target)
	}
	return partName(path.Join(path.Dir(from), r.Target))
}

// partName is the one spelling of a name, which writers differ on.
func partName(name string) string {
	return strings.ToLower(strings.TrimPrefix(strings.ReplaceAll(name, `\`, "/"), "/"))
}
