package modbus

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/wary/wary/internal/app/bus/driver"
	"github.com/wary/wary/internal/base/bad"
)

var (
	tables = []string{"holding", "input", "coil", "discrete"}
	orders = []string{"abcd", "cdab", "badc", "dcba"}
	kinds  = map[string]struct {
		driver.Type
		words int
	}{
		"uint16": {driver.Uint16, 1}, "int16": {driver.Int16, 1},
		"uint32": {driver.Uint32, 2}, "int32": {driver.Int32, 2}, "float32": {driver.Float32, 2},
		"uint64": {driver.Uint64, 4}, "int64": {driver.Int64, 4}, "float64": {driver.Float64, 4},
	}
)

// A span is a run of registers or bits in one table of one device.
type span struct {
	unit         uint8
	table        string
	start, count int
}

func (s span) end() int     { return s.start + s.count }
func (s span) isBits() bool { return s.table == "coil" || s.table == "discrete" }

func (s span) overlaps(t span) bool {
	return s.unit == t.unit && s.table == t.table && s.start < t.end() && t.start < s.end()
}

// A tag is a parsed TABLE:ADDRESS[:TYPE[:ORDER]][@UNIT].
type tag struct {
	driver.Tag
	span
	kind  driver.Type
	bit   int // of a register that is read as a Bool
	order string
}

func parse(given driver.Tag, unit uint8, order string) (tag, error) {
	t := tag{Tag: given, span: span{unit: unit, count: 1}, kind: driver.Bool, order: cmp.Or(order, "abcd")}
	text, id, hasUnit := strings.Cut(strings.ToLower(strings.ReplaceAll(given.Address, " ", "")), "@")
	if hasUnit {
		n, err := strconv.ParseUint(id, 10, 8)
		if err != nil {
			return t, t.Invalid("the unit after @ must be from 0 to 255")
		}
		t.unit = uint8(n)
	}
	parts := strings.Split(text, ":")
	if len(parts) < 2 || len(parts) > 4 {
		return t, t.Invalid(`expected TABLE:ADDRESS:TYPE, with addresses from 0: register 40001 is "holding:0:uint16"`)
	}
	if t.table = parts[0]; !slices.Contains(tables, t.table) {
		return t, t.Invalid("unknown table%s", bad.Hint(t.table, tables))
	}
	if err := t.parseType(parts[2:]); err != nil {
		return t, err
	}
	start, err := strconv.ParseUint(parts[1], 10, 16)
	if t.start = int(start); err != nil || t.end() > 1<<16 {
		return t, t.Invalid("the address must be from 0 to %d", 1<<16-t.count)
	}
	if t.Written && t.table != "coil" && (t.table != "holding" || t.kind == driver.Bool) {
		return t, t.Invalid("wary writes this tag, so it must be a coil or whole holding registers")
	}
	return t, nil
}

func (t *tag) parseType(parts []string) error {
	switch {
	case t.isBits() && (len(parts) == 0 || len(parts) == 1 && parts[0] == "bool"):
		return nil
	case t.isBits():
		return t.Invalid("this table holds bits, so leave the type out")
	case len(parts) == 0:
		return t.Invalid(`add the register's type, as in ":uint16", ":int16" or ":float32"`)
	case len(parts) == 2:
		if t.order = parts[1]; !slices.Contains(orders, t.order) {
			return t.Invalid("unknown byte order; choose from %s", strings.Join(orders, ", "))
		}
	}
	if digits, ok := strings.CutPrefix(parts[0], "bit"); ok {
		bit, err := strconv.ParseUint(digits, 10, 4)
		if t.bit = int(bit); err != nil {
			return t.Invalid("a register's bits are bit0, the least, to bit15")
		}
		return nil
	}
	known, ok := kinds[parts[0]]
	if !ok {
		return t.Invalid("unknown type; choose from %s, or bit0 to bit15", strings.Join(slices.Sorted(maps.Keys(kinds)), ", "))
	}
	t.kind, t.count = known.Type, known.words
	return nil
}

// reorder converts between the device's order and big-endian, either way.
func (t *tag) reorder(words []uint16) []uint16 {
	words = slices.Clone(words)
	if t.order == "cdab" || t.order == "dcba" {
		slices.Reverse(words)
	}
	if t.order == "badc" || t.order == "dcba" {
		for i, w := range words {
			words[i] = w<<8 | w>>8
		}
	}
	return words
}

func (t *tag) decode(words []uint16) float64 {
	if t.isBits() {
		return float64(words[0])
	}
	var bits uint64
	for _, w := range t.reorder(words) {
		bits = bits<<16 | uint64(w)
	}
	switch spare := 64 - 16*t.count; {
	case t.kind == driver.Bool:
		return float64(bits >> t.bit & 1)
	case t.kind == driver.Float32:
		return float64(math.Float32frombits(uint32(bits)))
	case t.kind == driver.Float64:
		return math.Float64frombits(bits)
	case t.kind.Min < 0:
		return float64(int64(bits<<spare) >> spare)
	}
	return float64(bits)
}

func (t *tag) encode(raw float64) []uint16 {
	var bits uint64
	switch t.kind {
	case driver.Float32:
		bits = uint64(math.Float32bits(float32(raw)))
	case driver.Float64:
		bits = math.Float64bits(raw)
	default:
		bits = uint64(int64(raw))
	}
	words := make([]uint16, t.count)
	for i := range words {
		words[i] = uint16(bits >> (16 * (t.count - 1 - i)))
	}
	return t.reorder(words)
}
