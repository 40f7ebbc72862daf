package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/wary/wary/internal/base/bad"
)

type object = map[string]json.RawMessage

const (
	shown   = 60      // bytes of a name or value that an error repeats
	maxList = 100_000 // values that a signal may run ahead
)

// nonFinite matches what Python and C print for NaN and infinity, and whole
// strings so that their contents are passed over.
var nonFinite = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|(?i)[-+]?\b(?:nan|inf|infinity)\b`)

// parse splits a message into its keys.
func parse(line []byte) (object, error) {
	line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF")))
	if !bytes.HasPrefix(line, []byte("{")) {
		return nil, bad.Input(`expected a JSON object, such as {"state": {...}}`)
	}
	var fields object
	err := json.Unmarshal(line, &fields)
	if err == nil {
		return fields, nil
	}
	// A bare NaN is not JSON. As a number that overflows it is, and the error
	// can then name its field.
	line = nonFinite.ReplaceAllFunc(line, func(token []byte) []byte {
		if token[0] == '"' {
			return token
		}
		return []byte(overflow)
	})
	if json.Unmarshal(line, &fields) != nil {
		return nil, bad.Input("not valid JSON: %v", err)
	}
	return fields, nil
}

const overflow = "1e999"

// The errors of these readers complete a sentence that starts with the field.

func number(raw json.RawMessage) (float64, error) {
	v, err := strconv.ParseFloat(string(raw), 64)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, errors.New("is NaN or infinite")
	case err != nil:
		return 0, mismatch("a number", raw)
	case math.Abs(v) > math.MaxFloat32:
		return 0, fmt.Errorf("is %g, too large for the model's float32", v)
	}
	return v, nil
}

func list(raw json.RawMessage) ([]float64, error) {
	if raw[0] != '[' {
		v, err := number(raw)
		return []float64{v}, err
	}
	var items []json.RawMessage
	if bytes.Count(raw, []byte(",")) >= maxList || json.Unmarshal(raw, &items) != nil || len(items) == 0 {
		return nil, mismatch(fmt.Sprintf("a number or a list of 1 to %d numbers", maxList), raw)
	}
	values := make([]float64, len(items))
	for i, item := range items {
		var err error
		if values[i], err = number(item); err != nil {
			return nil, fmt.Errorf("at index %d %w", i, err)
		}
	}
	return values, nil
}

func integer(raw json.RawMessage) (int64, error) {
	if v, err := strconv.ParseInt(string(raw), 10, 64); err == nil {
		return v, nil
	}
	// Some languages have only floats, and write 12.0.
	if v, err := number(raw); err == nil && v == math.Trunc(v) && math.Abs(v) < 1<<53 {
		return int64(v), nil
	}
	return 0, mismatch("a whole number", raw)
}

func boolean(raw json.RawMessage) (bool, error) {
	var v bool
	if json.Unmarshal(raw, &v) != nil {
		return false, mismatch("true or false", raw)
	}
	return v, nil
}

func mismatch(want string, raw json.RawMessage) error {
	found := strings.ReplaceAll(string(raw), overflow, "NaN")
	return fmt.Errorf("must be %s, not %s", want, Excerpt(found, shown))
}

// Excerpt returns about the first n bytes of someone else's text, as one line
// that cannot disturb a terminal.
func Excerpt(text string, n int) string {
	if len(text) > n {
		text = strings.ToValidUTF8(text[:n], "") + "..."
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
