package mqtt

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/wary/wary/internal/app/bus/driver"
	"github.com/wary/wary/internal/base/bad"
)

const maxPayload = 1 << 20

// A tag is a parsed TOPIC or TOPIC#FIELD.FIELD.
type tag struct {
	driver.Tag
	topic string
	path  []string
}

func parse(given driver.Tag) (tag, error) {
	topic, fields, isJSON := strings.Cut(given.Address, "#")
	t := tag{Tag: given, topic: topic}
	if rest, ok := strings.CutPrefix(fields, "/"); ok { // for names that hold dots
		t.path = strings.Split(rest, "/")
	} else if isJSON {
		t.path = strings.Split(fields, ".")
	}
	if topic == "" || len(topic) > 1<<16-1 || strings.ContainsAny(topic, "+\x00") || slices.Contains(t.path, "") {
		return t, t.Invalid(`expected a topic with no wildcard, such as "oven/T", or a topic and a JSON field, such as "oven#zone1.T"`)
	}
	return t, nil
}

// clashes reports whether one message could not hold both tags.
func (t *tag) clashes(other *tag) bool {
	n := min(len(t.path), len(other.path))
	return t.topic == other.topic && slices.Equal(t.path[:n], other.path[:n])
}

// errAbsent marks a message that says nothing of a tag. Several kinds of message
// may share a topic.
var errAbsent = fmt.Errorf("%w: the message lacks the field", driver.ErrNoValue)

// decode returns a payload's JSON value, or else its text.
func decode(payload []byte) any {
	if len(payload) > maxPayload {
		return fmt.Errorf("the message is over %d bytes", maxPayload)
	}
	var value any
	if json.Unmarshal(payload, &value) != nil {
		return string(bytes.Trim(payload, "\x00"))
	}
	return value
}

// find returns the tag's number in a decoded payload.
func (t *tag) find(value any) (float64, error) {
	if err, ok := value.(error); ok {
		return 0, err
	}
	var flawed error
	for _, field := range t.path {
		var found bool
		var fields []string
		switch v := value.(type) {
		case map[string]any:
			if flawed == nil {
				flawed = quality(v, field)
			}
			if value, found = v[field]; !found {
				fields = slices.Sorted(maps.Keys(v))
			}
		case []any:
			i, err := strconv.Atoi(field)
			if found = err == nil && 0 <= i && i < len(v); found {
				value = v[i]
			}
		}
		if !found {
			return 0, fmt.Errorf("%w %q%.200s", errAbsent, field, bad.Hint(field, fields))
		}
	}
	if flawed != nil {
		return 0, flawed
	}
	return number(value)
}

// quality returns an error if an object has a "quality" that is not good. The
// short "q" of many gateways counts only beside their "v", since it may be a flow.
func quality(object map[string]any, field string) error {
	for key, flag := range object {
		if key == field || !strings.EqualFold(key, "quality") && (key != "q" || field != "v") {
			continue
		}
		word := strings.ToLower(fmt.Sprint(flag))
		code, _ := strconv.Atoi(word)
		if !strings.HasPrefix(word, "good") && word != "ok" && word != "true" && code>>6 != 3 { // 192 to 255 are good in OPC DA
			return fmt.Errorf("%w: its quality is %.40q", driver.ErrNoValue, fmt.Sprint(flag))
		}
	}
	return nil
}

func number(value any) (float64, error) {
	switch v := value.(type) {
	case float64:
		return v, nil
	case bool:
		return driver.Number(v), nil
	case string:
		switch word := strings.ToLower(strings.TrimSpace(v)); word {
		case "true", "on":
			return 1, nil
		case "false", "off":
			return 0, nil
		default:
			if x, err := strconv.ParseFloat(word, 64); err == nil {
				return x, nil
			}
			return 0, fmt.Errorf("%.40q is not a number", v)
		}
	case map[string]any:
		return 0, fmt.Errorf("it is a JSON object, so the tag must name a field, as in TOPIC#FIELD; it has %.200q", strings.Join(slices.Sorted(maps.Keys(v)), ", "))
	case []any:
		return 0, errors.New("it is a JSON list, so the tag must name an entry, as in TOPIC#0")
	}
	return 0, fmt.Errorf("%w: it is null", driver.ErrNoValue)
}

// place returns a message with a number put in at a path.
func place(message any, path []string, x float64) any {
	if len(path) == 0 {
		return x
	}
	object, ok := message.(map[string]any)
	if !ok {
		object = map[string]any{}
	}
	object[path[0]] = place(object[path[0]], path[1:], x)
	return object
}
