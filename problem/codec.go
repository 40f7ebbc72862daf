package problem

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// A codec reads a field from a decoded TOML value, and writes it as TOML. It
// checks only what the field cannot show afterwards: the type, and a zero that
// would pass for a missing key. The rest is in check.go.
type codec[T any] struct {
	read  func(value any) (T, error)
	write func(T) string
}

var (
	text        = codec[string]{readText, quote}
	choice      = codec[string]{readChoice, quote}
	column      = codec[string]{readColumn, writeColumn}
	mark        = codec[string]{readMark, quote}
	formulaText = codec[string]{readFormula, writeFormula}
	flag        = codec[bool]{readFlag, strconv.FormatBool}
	number      = codec[float64]{readNumber, writeNumber}
	positive    = aboveZero(number)
	whole       = codec[int]{readWhole, strconv.Itoa}
	count       = aboveZero(whole)
	history     = codec[int]{readHistory, strconv.Itoa}
	bound       = codec[Bound]{readBound, writeBound}
	change      = codec[Change]{readChange, writeChange}
	kwargs      = codec[map[string]any]{readKwargs, writeKwargs}
)

func expected(what string, value any) error {
	return fmt.Errorf("expected %s, found %s", what, describe(value))
}

func describe(value any) string {
	switch v := value.(type) {
	case string:
		return "the text " + quote(shorten(v))
	case float64:
		return writeNumber(v)
	case int64, bool:
		return fmt.Sprint(v)
	case []any:
		return fmt.Sprintf("a list of %d", len(v))
	case map[string]any:
		return "a table"
	}
	return "a date or time"
}

// shorten cuts the user's text to a length that fits in a message.
func shorten(s string) string {
	if short := fmt.Sprintf("%.80s", s); len(short) < len(s) {
		return short + "..."
	}
	return s
}

func aboveZero[T int | float64](c codec[T]) codec[T] {
	return codec[T]{func(value any) (T, error) {
		x, err := c.read(value)
		if err == nil && x <= 0 {
			return 0, fmt.Errorf("must be above 0, found %s; for the default, leave the key out", c.write(x))
		}
		return x, err
	}, c.write}
}

func optional[T any](c codec[T]) codec[*T] {
	return codec[*T]{
		func(value any) (*T, error) { x, err := c.read(value); return &x, err },
		func(x *T) string { return c.write(*x) },
	}
}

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

func readText(value any) (string, error) {
	if s, ok := value.(string); ok {
		return s, nil
	}
	return "", expected("text in quotes", value)
}

func readMark(value any) (string, error) {
	switch value.(type) {
	case string, int64, float64:
		return fmt.Sprint(value), nil
	}
	return "", expected("text in quotes or a number", value)
}

// quote relies on a JSON string being a TOML string too, but for DEL.
func quote(s string) string {
	var b strings.Builder
	e := json.NewEncoder(&b)
	e.SetEscapeHTML(false)
	_ = e.Encode(s) // A string always encodes.
	return strings.ReplaceAll(strings.TrimSuffix(b.String(), "\n"), "\x7f", `\u007f`)
}

func readChoice(value any) (string, error) {
	s, err := readText(value)
	return canonical(s), err
}

func canonical(choice string) string { return strings.ToLower(strings.TrimSpace(choice)) }

func readColumn(value any) (string, error) {
	if s, ok := value.(string); ok {
		return s, nil
	}
	if n, err := readWhole(value); err == nil && n >= 1 {
		return strconv.Itoa(n), nil
	}
	return "", expected("a name in quotes or a number that counts from 1", value)
}

func writeColumn(s string) string {
	if n, err := strconv.ParseInt(s, 10, 32); err == nil && n >= 1 && strconv.FormatInt(n, 10) == s {
		return s
	}
	return quote(s)
}

func readFormula(value any) (string, error) {
	if s, ok := value.(string); ok {
		return s, nil
	}
	if b, ok := value.(bool); ok {
		return strconv.FormatBool(b), nil
	}
	if x, err := readNumber(value); err == nil && !math.IsInf(x, 0) {
		return writeNumber(x), nil
	}
	return "", expected("a finite number or a formula in quotes", value)
}

func writeFormula(s string) string {
	if x, err := strconv.ParseFloat(s, 64); err == nil && math.Abs(x) <= math.MaxFloat64 && writeNumber(x) == s {
		return s
	}
	return quote(s)
}

func readFlag(value any) (bool, error) {
	if b, ok := value.(bool); ok {
		return b, nil
	}
	return false, expected("true or false", value)
}

func readNumber(value any) (float64, error) {
	switch v := value.(type) {
	case int64:
		return float64(v), nil
	case float64:
		if !math.IsNaN(v) {
			return v, nil
		}
	}
	return 0, expected("a number", value)
}

func writeNumber(x float64) string {
	switch size := math.Abs(x); {
	case x == 0:
		return "0"
	case size >= 1e-4 && size < 1e15:
		return strconv.FormatFloat(x, 'f', -1, 64)
	}
	return strings.ToLower(strings.TrimPrefix(strconv.FormatFloat(x, 'e', -1, 64), "+"))
}

// readWhole takes 1e5 and 20.0 too.
func readWhole(value any) (int, error) {
	x, err := readNumber(value)
	switch {
	case err != nil || x != math.Trunc(x):
		return 0, expected("a whole number", value)
	case math.Abs(x) > maxSteps:
		return 0, expected(fmt.Sprint("a whole number up to ", maxSteps), value)
	}
	return int(x), nil
}

func readHistory(value any) (int, error) {
	if s, _ := readChoice(value); s == "auto" {
		return 0, nil
	}
	if n, err := count.read(value); err == nil {
		return n, nil
	}
	return 0, expected(`"auto" or a number of rows, where 1 is the current row alone`, value)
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

func (l *Learn) readBase(value any) error {
	if s, _ := readChoice(value); s == "random" {
		l.Random = true
		return nil
	}
	table, _ := value.(map[string]any)
	if len(table) == 0 {
		return errors.New(`expected "random" or a formula for each action, as in {Q = "T < target ? 100 : 0"}`)
	}
	l.Base = make(map[string]string, len(table))
	for _, name := range slices.Sorted(maps.Keys(table)) {
		var err error
		if l.Base[name], err = readFormula(table[name]); err != nil {
			return fmt.Errorf("%s: %w", shorten(name), err)
		}
	}
	return nil
}

var bareKey = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

func (l *Learn) writeBase() string {
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(l.Base)) {
		key := name
		if !bareKey.MatchString(name) {
			key = quote(name)
		}
		entries = append(entries, key+" = "+writeFormula(l.Base[name]))
	}
	switch {
	case entries != nil:
		return "{" + strings.Join(entries, ", ") + "}"
	case l.Random:
		return `"random"`
	}
	return ""
}
