package tabular

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// Bounds on a Parquet table's columns. A value past the last two is kept as its JSON.
const (
	maxColumns = 1000 // each of meta and of data
	maxNested  = 1000 // members of objects within those
	maxDepth   = 16
)

// A valueType is the narrowest type that holds every value of a column.
type valueType int

const (
	noValues valueType = iota
	boolean
	integer
	decimal
	text // also for values of several types, each as its JSON unless it is a string
	list
	object
	pairs // an object with any keys, and values of one type
)

// A column has the type of the values seen at one place in the records.
type column struct {
	valueType
	item    *column // of a list, or the value of pairs
	names   []string
	members map[string]*column

	depth  int
	nested *int // members of objects so far, in the whole row
}

func newRow() *column { return &column{valueType: object, nested: new(int)} }

func (c *column) child() *column { return &column{depth: c.depth + 1, nested: c.nested} }

// member returns the column of one of an object's members, or nil if there is no room for it.
func (c *column) member(name string) *column {
	switch known := c.members[name]; {
	case known != nil:
		return known
	case c.depth == 0 && len(c.names) == maxColumns:
		return nil
	case c.depth > 0 && *c.nested == maxNested:
		c.valueType = text
		return nil
	case c.depth > 0:
		*c.nested++
	}
	if c.members == nil {
		c.members = map[string]*column{}
	}
	name = strings.Clone(name)
	c.names, c.members[name] = append(c.names, name), c.child()
	return c.members[name]
}

func (c *column) noteRow(row gjson.Result) {
	for name, value := range members(row) {
		c.noteMember(name, value, false)
	}
}

// noteMember takes the type of one member's value, which may be a journal.FieldShape's sample.
func (c *column) noteMember(name string, v gjson.Result, sample bool) {
	if member := c.member(name); member != nil {
		member.note(v, sample)
	}
}

func (c *column) note(v gjson.Result, sample bool) {
	if v.Type == gjson.Null {
		return
	}
	c.widen(typeOf(v, sample))
	if c.valueType >= list && c.depth >= maxDepth {
		c.valueType = text
	}
	if c.valueType < list {
		return
	}
	if c.valueType != object && c.item == nil {
		c.item = c.child()
	}
	for name, inner := range v.ForEach {
		to := c.item
		if c.valueType == object {
			to = c.member(name.Str)
		}
		if to == nil || c.valueType == text {
			return
		}
		to.note(inner, sample)
	}
}

func typeOf(v gjson.Result, sample bool) valueType {
	switch {
	case v.IsBool():
		return boolean
	case v.IsArray():
		return list
	case v.IsObject() && sample && strings.HasPrefix(v.Raw, `{"":`):
		return pairs
	case v.IsObject():
		return object
	case v.Type == gjson.String:
		return text
	case strings.ContainsAny(v.Raw, ".eE"):
		return decimal
	}
	if _, err := strconv.ParseInt(v.Raw, 10, 64); err != nil {
		return text // an id too long for any number that Parquet has
	}
	return integer
}

func (c *column) widen(to valueType) {
	switch from := c.valueType; {
	case from == noValues:
		c.valueType = to
	case from == to, from == pairs && to == object, from == decimal && to == integer:
	case from == integer && to == decimal:
		c.valueType = decimal
	default:
		c.valueType = text
	}
}

// stored is the type that the column is written as. Parquet has no object without members.
func (c *column) stored() valueType {
	if c.valueType == noValues || c.valueType == object && len(c.names) == 0 {
		return text
	}
	return c.valueType
}
