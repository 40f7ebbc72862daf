package problem

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/wary/wary/internal/base/bad"
)

// displaces lists, for a key of a group or section, those that cannot stand
// beside it. An override removes them.
var displaces = map[string][]string{
	"column":   {"from"},
	"from":     {"column"},
	"range":    {"values", "min_steps"},
	"values":   {"range"},
	"value":    {"schedule", "repeat"},
	"schedule": {"value"},
	"next":     {"rate"},
	"rate":     {"next"},
	"file":     {"rows"},
	"rows":     {"file", "sheet", "decimal"},
	"task":     {"command", "gym", "kwargs"},
	"command":  {"task", "gym", "kwargs"},
	"gym":      {"task", "command"},
}

// set applies one KEY=VALUE. Whether the key exists and the value suits it is
// found later, when the document is read as a whole.
func (d *document) set(override string) error {
	fail := func(format string, args ...any) error {
		return bad.Input("%s: "+format, append([]any{bad.Field("the setting %s", shorten(conceal(override)))}, args...)...)
	}
	key, text, ok := strings.Cut(override, "=")
	parts := strings.Split(strings.TrimSpace(key), ".")
	switch {
	case !ok || slices.Contains(parts, ""):
		return fail("expected KEY=VALUE, as in planner.horizon=30")
	case len(parts) > maxNesting:
		return fail("the key nests more than %d deep, the limit", maxNesting)
	case !utf8.ValidString(override):
		return fail("the text is not UTF-8")
	}

	table, path := d.root, ""
	if group := parts[0]; len(parts) > 1 && isGroup(group) {
		tables, names := d.variables(group)
		i := slices.Index(names, parts[1])
		switch {
		case len(names) == 0 && strings.HasPrefix(d.name, "gym:"):
			return fail("to change an environment's variables, use a problem file that lists them: wary init %s prints one", d.name)
		case len(names) == 0:
			return fail("%s lists no %s; add one under the heading [[%s]]", d.name, group, group)
		case i < 0:
			return fail("there is no %s %q%s", group, shorten(parts[1]), bad.Hint(parts[1], names))
		case len(parts) == 2:
			return fail("say which key to set, as in %s.%s.%s=...", group, parts[1], usualKey(group))
		}
		table, path, parts = tables[i], join(group, strconv.Itoa(i)), parts[2:]
	}
	last := parts[len(parts)-1]
	for _, part := range parts[:len(parts)-1] {
		path = join(path, part)
		inner, ok := table[part].(map[string]any)
		if !ok {
			inner = map[string]any{}
			table[part] = inner
			d.overrides[path] = override
		}
		table = inner
	}

	// The keys inside these tables are the user's own.
	free := strings.HasPrefix(path, "plant.kwargs") || strings.HasPrefix(path, "learn.base") || path == "learn.dither" || path == "define"
	path = join(path, last)
	d.claim(path, override)
	text = strings.TrimSpace(text)
	if _, present := table[last]; text == "default" && !free && (present || home(last) != "") {
		delete(table, last)
		return nil
	}
	if !free {
		for _, key := range displaces[last] {
			delete(table, key)
		}
	}
	table[last] = overrideValue(text)
	return nil
}

// claim makes an override the origin of a key and of all that it holds.
func (d *document) claim(path, override string) {
	maps.DeleteFunc(d.offsets, func(p string, _ int) bool { return strings.HasPrefix(p, path+".") })
	maps.DeleteFunc(d.overrides, func(p, _ string) bool { return strings.HasPrefix(p, path+".") })
	d.overrides[path] = override
}

func isGroup(key string) bool {
	return slices.ContainsFunc(new(Problem).groups(), func(g group) bool { return g.key == key })
}

func usualKey(group string) string {
	switch group {
	case "state", "action":
		return "range"
	case "constraint":
		return "formula"
	case "table":
		return "file"
	}
	return "value"
}

// variables returns the tables of a group and their names, which are empty where
// the file is malformed.
func (d *document) variables(group string) (tables []map[string]any, names []string) {
	values, _ := d.root[group].([]any)
	for _, value := range values {
		table, _ := value.(map[string]any)
		name, _ := table["name"].(string)
		tables, names = append(tables, table), append(names, name)
	}
	return tables, names
}

// overrideValue reads TOML, and else what a shell leaves of it: a bare word or
// formula, or a list of them.
func overrideValue(text string) any {
	if d, err := newDocument("", []byte("v = "+text)); err == nil && len(d.root) == 1 {
		switch v := d.root["v"].(type) {
		case string, int64, float64, bool, []any, map[string]any:
			return v
		}
	}
	if x, err := strconv.ParseFloat(text, 64); err == nil {
		return x
	}
	if word := strings.ToLower(text); word == "true" || word == "false" {
		return word == "true"
	}
	inner, opens := strings.CutPrefix(text, "[")
	inner, closes := strings.CutSuffix(inner, "]")
	if !opens || !closes || strings.ContainsAny(inner, `[]{}"'`) {
		return text
	}
	var values []any
	for entry := range strings.SplitSeq(inner, ",") {
		values = append(values, overrideValue(strings.TrimSpace(entry)))
	}
	return values
}
