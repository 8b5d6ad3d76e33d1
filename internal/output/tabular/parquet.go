package tabular

import (
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/tidwall/gjson"
)

// pageSize is what each column of each table buffers.
const pageSize = 64 << 10

// A parquetTable splits each row into the values of its leaf columns, with Parquet's repetition and
// definition levels. Every column is optional.
type parquetTable struct {
	*columns
	writer *parquet.GenericWriter[any] // given rows of values, since the columns are known only at run time
	fields []*column                   // one for each name in the heading
	leaves [][]parquet.Value
	row    parquet.Row
}

func newParquetTable(to io.Writer, c *columns) *parquetTable {
	t := &parquetTable{columns: c}
	for range c.leading(row{}) {
		t.fields = append(t.fields, &column{valueType: text})
	}
	t.fields = slices.Concat(t.fields, c.metaTypes.inOrder(), c.dataTypes.inOrder())
	heading := c.heading(c.metaTypes.names, c.dataTypes.names)
	schema := parquet.NewSchema("record", groupOf(heading, t.fields))
	t.writer = parquet.NewGenericWriter[any](to, schema, parquet.Compression(&parquet.Snappy), parquet.PageBufferSize(pageSize))
	t.leaves = make([][]parquet.Value, len(schema.Columns()))
	return t
}

// An orderedGroup keeps its fields in the order given, where a parquet.Group sorts them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func groupOf(names []string, columns []*column) parquet.Node {
	g := orderedGroup{Group: parquet.Group{}}
	for i, name := range names {
		g.Group[name] = columns[i].node()
		g.fields = append(g.fields, parquet.Group{name: g.Group[name]}.Fields()...)
	}
	return g
}

func (c *column) inOrder() (all []*column) {
	for _, name := range c.names {
		all = append(all, c.members[name])
	}
	return all
}

func (c *column) node() parquet.Node {
	var n parquet.Node
	switch c.stored() {
	case boolean:
		n = parquet.Leaf(parquet.BooleanType)
	case integer:
		n = parquet.Int(64)
	case decimal:
		n = parquet.Leaf(parquet.DoubleType)
	case list:
		n = parquet.List(c.item.node())
	case pairs:
		n = parquet.Map(parquet.String(), c.item.node())
	case object:
		n = groupOf(c.names, c.inOrder())
	default:
		n = parquet.String()
	}
	return parquet.Optional(n)
}

func (t *parquetTable) write(r row) error {
	values := slices.Concat(t.leading(r), t.metaTypes.valuesOf(r.meta), t.dataTypes.valuesOf(r.data))
	leaf := 0
	for i, field := range t.fields {
		leaf = t.split(field, values[i], levels{}, leaf)
	}
	t.row = t.row[:0]
	for i := range t.leaves {
		t.row, t.leaves[i] = append(t.row, t.leaves[i]...), t.leaves[i][:0]
	}
	_, err := t.writer.WriteRows([]parquet.Row{t.row})
	return err
}

// valuesOf returns an object's value for each of the column's members.
func (c *column) valuesOf(v gjson.Result) []gjson.Result {
	if len(c.names) == 0 {
		return nil
	}
	given := make(map[string]gjson.Result, len(c.names))
	maps.Insert(given, members(v))
	values := make([]gjson.Result, len(c.names))
	for i, name := range c.names {
		values[i] = given[name]
	}
	return values
}

// levels place a value in its row.
type levels struct {
	repetition, definition int
	lists                  int // that it is inside
}

// split adds a value to the leaves of its column, of which leaf is the first. It returns the leaf after them.
func (t *parquetTable) split(c *column, v gjson.Result, at levels, leaf int) (next int) {
	if v.Type != gjson.Null {
		at.definition++
	}
	switch c.stored() {
	case object:
		for i, inner := range c.valuesOf(v) {
			leaf = t.split(c.members[c.names[i]], inner, at, leaf)
		}
		return leaf
	case list, pairs:
		return t.splitItems(c, v, at, leaf)
	}
	return t.put(leafValue(c.stored(), v), at, leaf)
}

func (t *parquetTable) splitItems(c *column, v gjson.Result, at levels, leaf int) (next int) {
	item := func(key parquet.Value, value gjson.Result, at levels) int {
		if c.valueType == pairs {
			return t.split(c.item, value, at, t.put(key, at, leaf))
		}
		return t.split(c.item, value, at, leaf)
	}
	inside, empty := levels{at.repetition, at.definition + 1, at.lists + 1}, true
	if v.Type == gjson.JSON {
		for key, value := range v.ForEach {
			next = item(textValue(key.Str), value, inside)
			inside.repetition, empty = inside.lists, false
		}
	}
	if empty {
		return item(parquet.NullValue(), gjson.Result{}, at)
	}
	return next
}

func (t *parquetTable) put(v parquet.Value, at levels, leaf int) (next int) {
	t.leaves[leaf] = append(t.leaves[leaf], v.Level(at.repetition, at.definition, leaf))
	return leaf + 1
}

func leafValue(as valueType, v gjson.Result) parquet.Value {
	switch {
	case v.Type == gjson.Null:
		return parquet.NullValue()
	case as == boolean:
		return parquet.BooleanValue(v.Bool())
	case as == integer:
		return parquet.Int64Value(v.Int())
	case as == decimal:
		return parquet.DoubleValue(v.Float())
	}
	return textValue(textOf(v))
}

func textValue(text string) parquet.Value {
	return parquet.ByteArrayValue([]byte(strings.ToValidUTF8(text, "\uFFFD")))
}

func (t *parquetTable) flush() error { return t.writer.Flush() }
func (t *parquetTable) close() error { return t.writer.Close() }
