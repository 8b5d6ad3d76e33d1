package changes

import (
	"bytes"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A difference is one field whose value is not what it was. A value that is missing has no Raw.
type difference struct {
	name        string
	before, now gjson.Result
}

func (d difference) lost() bool { return !isEmpty(d.before) && isEmpty(d.now) }

// losses names what the field has lost: itself, or else each member that none of its objects has any
// more, as in "offers.price".
func (d difference) losses() (names []string) {
	switch {
	case d.lost():
		return []string{d.name}
	case !d.before.IsObject() && !d.before.IsArray():
		return nil
	}
	had, has := members(d.before), members(d.now)
	for _, name := range slices.Sorted(maps.Keys(had)) {
		inner := difference{d.name + "." + name, had[name], has[name]}
		names = append(names, inner.losses()...)
	}
	return names
}

// members gives a value for each member that an object has, or that any object in a list has.
func members(v gjson.Result) map[string]gjson.Result {
	found := map[string]gjson.Result{}
	for _, object := range v.Array() { // of an object, that is itself alone
		if !object.IsObject() {
			continue
		}
		for name, value := range object.ForEach {
			if isEmpty(found[name.Str]) {
				found[name.Str] = value
			}
		}
	}
	return found
}

func isEmpty(v gjson.Result) bool {
	return v.Type == gjson.Null || v.Raw == `""` || v.Raw == "[]" || v.Raw == "{}"
}

// differences compares two records.
func differences(before, now []byte) (all []difference) {
	if bytes.Equal(before, now) {
		return nil
	}
	old := gjson.ParseBytes(before).Map()
	for name, value := range gjson.ParseBytes(now).ForEach {
		if !equal(old[name.Str], value) {
			all = append(all, difference{name.Str, old[name.Str], value})
		}
		delete(old, name.Str)
	}
	for name, value := range old {
		if value.Type != gjson.Null {
			all = append(all, difference{name: name, before: value})
		}
	}
	slices.SortFunc(all, func(a, b difference) int { return strings.Compare(a.name, b.name) })
	return all
}

// equal ignores how a number is written, the order of an object's members, and members that are null.
func equal(a, b gjson.Result) bool {
	switch {
	case a.Raw == b.Raw:
		return true
	case a.Type != b.Type:
		return false
	case a.Type == gjson.Number:
		order, ok := compareNumbers(a.Raw, b.Raw)
		return ok && order == 0
	case a.Type != gjson.JSON:
		return a.Str == b.Str
	case a.IsArray() && b.IsArray():
		return slices.EqualFunc(a.Array(), b.Array(), equal)
	}
	return a.IsObject() && b.IsObject() && len(differences([]byte(a.Raw), []byte(b.Raw))) == 0
}

// Numbers are compared to this many bits, which tells apart ids of 150 digits.
const (
	numberPrecision = 512
	longestNumber   = 200
)

func compareNumbers(a, b string) (order int, ok bool) {
	if len(a) > longestNumber || len(b) > longestNumber {
		return 0, false
	}
	x, _, errX := big.ParseFloat(a, 10, numberPrecision, big.ToNearestEven)
	y, _, errY := big.ParseFloat(b, 10, numberPrecision, big.ToNearestEven)
	if errX != nil || errY != nil {
		return 0, false
	}
	return x.Cmp(y), true
}

// withValues returns a record with some fields set back to what they were.
func withValues(data []byte, kept []difference) []byte {
	out := []byte{'{'}
	for name, value := range gjson.ParseBytes(data).ForEach {
		if !slices.ContainsFunc(kept, func(d difference) bool { return d.name == name.Str }) {
			out = append(out, name.Raw+":"+value.Raw+","...)
		}
	}
	for _, d := range kept {
		out = append(gjson.AppendJSONString(out, d.name), ":"+d.before.Raw+","...)
	}
	out[len(out)-1] = '}'
	return out
}
