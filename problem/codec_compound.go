package problem

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// This file has the codecs of lists, tables and values that take several forms.

func list[T any](c codec[T], example string) codec[[]T] {
	read := func(value any) ([]T, error) {
		values, _ := value.([]any)
		if len(values) == 0 {
			return nil, expected("a list such as "+example, value)
		}
		out := make([]T, len(values))
		for i, v := range values {
			var err error
			if out[i], err = c.read(v); err != nil {
				return nil, fmt.Errorf("entry %d: %w", i+1, err)
			}
		}
		return out, nil
	}
	write := func(xs []T) string {
		const width = 100
		entries := names(xs, c.write)
		if line := strings.Join(entries, ", "); len(line) <= width {
			return "[" + line + "]"
		}
		return "[\n  " + strings.Join(entries, ",\n  ") + ",\n]"
	}
	return codec[[]T]{read, write}
}

var bareKey = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

func writeKey(key string) string {
	if bareKey.MatchString(key) {
		return key
	}
	return quote(key)
}

// byName is an inline table whose keys are the names of variables.
func byName[T any](c codec[T], example string) codec[map[string]T] {
	read := func(value any) (map[string]T, error) {
		table, _ := value.(map[string]any)
		if len(table) == 0 {
			return nil, expected("a table such as "+example, value)
		}
		out := make(map[string]T, len(table))
		for _, name := range slices.Sorted(maps.Keys(table)) {
			var err error
			if out[name], err = c.read(table[name]); err != nil {
				return nil, fmt.Errorf("%s: %w", shorten(name), err)
			}
		}
		return out, nil
	}
	write := func(table map[string]T) string {
		entries := names(slices.Sorted(maps.Keys(table)), func(name string) string {
			return writeKey(name) + " = " + c.write(table[name])
		})
		return "{" + strings.Join(entries, ", ") + "}"
	}
	return codec[map[string]T]{read, write}
}

func readBound(value any) (Bound, error) {
	if s, ok := value.(string); ok && s != "" {
		return Bound{Setpoint: s}, nil
	}
	if x, err := readNumber(value); err == nil {
		return Bound{Value: x}, nil
	}
	return Bound{}, expected("a number, inf, -inf or a setpoint's name in quotes", value)
}

func writeBound(b Bound) string {
	if b.Setpoint != "" {
		return quote(b.Setpoint)
	}
	return writeNumber(b.Value)
}

func readChange(value any) (c Change, err error) {
	pair, _ := value.([]any)
	if len(pair) != 2 {
		return c, expected("a pair [step, value], as in [[0, 40], [100, 55]]", value)
	}
	if c.Step, err = readWhole(pair[0]); err == nil {
		c.Value, err = readNumber(pair[1])
	}
	return c, err
}

func writeChange(c Change) string { return fmt.Sprintf("[%d, %s]", c.Step, writeNumber(c.Value)) }

// row keeps to one line, however long.
var row = codec[[]float64]{
	list(number, "[0, 3.2] for each row").read,
	func(xs []float64) string { return "[" + strings.Join(names(xs, writeNumber), ", ") + "]" },
}

// readRows takes an empty list too, as of obstacles that a plant will send.
func readRows(value any) ([][]float64, error) {
	if values, ok := value.([]any); ok && len(values) == 0 {
		return nil, nil
	}
	return list(row, "[[0, 3.2], [1, 4.1]]").read(value)
}

func writeRows(rows [][]float64) string { return list(row, "").write(rows) }

func readKwargs(value any) (map[string]any, error) {
	table, ok := value.(map[string]any)
	switch {
	case !ok:
		return nil, expected("a table such as {g = 9.8}", value)
	case len(table) == 0:
		return nil, nil
	}
	return table, nil
}

func writeKwargs(table map[string]any) string {
	var b strings.Builder
	_ = toml.NewEncoder(&b).SetTablesInline(true).Encode(map[string]any{"v": table}) // Complete refuses what cannot be encoded.
	return strings.TrimSpace(strings.TrimPrefix(b.String(), "v = "))
}

const baseExample = `{Q = "T < target ? 100 : 0"}`

func (l *Learn) readBase(value any) (err error) {
	if s, _ := readChoice(value); s == "random" {
		l.Random = true
		return nil
	}
	if table, _ := value.(map[string]any); len(table) == 0 {
		return errors.New(`expected "random" or a formula for each action, as in ` + baseExample)
	}
	l.Base, err = byName(formulaText, baseExample).read(value)
	return err
}

func (l *Learn) writeBase() string {
	switch {
	case len(l.Base) > 0:
		return byName(formulaText, baseExample).write(l.Base)
	case l.Random:
		return `"random"`
	}
	return ""
}

// readRange fills MovingRange if an end names a setpoint, and Range otherwise.
func (a *Action) readRange(value any) error {
	ends, err := list(bound, "[0, 100]").read(value)
	if slices.ContainsFunc(ends, func(b Bound) bool { return b.Setpoint != "" }) {
		a.MovingRange = ends
		return nil
	}
	for _, b := range ends {
		a.Range = append(a.Range, b.Value)
	}
	return err
}

func (a *Action) writeRange() string {
	switch {
	case len(a.MovingRange) > 0:
		return list(bound, "").write(a.MovingRange)
	case len(a.Range) > 0:
		return list(number, "").write(a.Range)
	}
	return ""
}
