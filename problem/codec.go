package problem

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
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
	bound       = codec[Bound]{readBound, writeBound}
	change      = codec[Change]{readChange, writeChange}
	kwargs      = codec[map[string]any]{readKwargs, writeKwargs}
	rows        = codec[[][]float64]{readRows, writeRows}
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

// countOrAuto reads "auto" as 0.
func countOrAuto(of string) codec[int] {
	return codec[int]{func(value any) (int, error) {
		if s, _ := readChoice(value); s == "auto" {
			return 0, nil
		}
		if n, err := count.read(value); err == nil {
			return n, nil
		}
		return 0, expected(`"auto" or a number of `+of, value)
	}, strconv.Itoa}
}

// numberOrAuto reads "auto" as nil.
var numberOrAuto = codec[*float64]{func(value any) (*float64, error) {
	if s, _ := readChoice(value); s == "auto" {
		return nil, nil
	}
	if x, err := readNumber(value); err == nil {
		return &x, nil
	}
	return nil, expected(`"auto" or a number`, value)
}, optional(number).write}
