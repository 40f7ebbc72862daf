// Package tuning changes the settings of a problem that is in use, and compares
// settings by the keys of --set.
package tuning

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/problem"
)

// live lists the keys that may change between two decisions. The others define
// the plant or the model, or name a file.
var live = []string{
	"reward", "done", "done_reward", "terminal", "define.*", "parameter.*.value", "constraint.*.formula", "state.*.limit",
	"action.*.range", "action.*.values", "action.*.max_change", "action.*.min_steps", "action.*.fallback", "action.*.safe",
	"setpoint.*.value", "setpoint.*.schedule", "setpoint.*.repeat", "setpoint.*.range",
	"disturbance.*.value", "disturbance.*.schedule", "disturbance.*.repeat", "planner.*",
	"learn.base", "learn.base.*", "learn.dither", "learn.dither.*", "learn.base_steps", "learn.retrain_every", "learn.updates", "learn.max_rows",
}

const maxKeys = 1000

// Live reports whether a key may change while a run goes on.
func Live(key string) bool {
	return slices.ContainsFunc(live, func(pattern string) bool {
		matches, _ := path.Match(pattern, key)
		return matches && strings.Count(pattern, ".") == strings.Count(key, ".")
	})
}

// Key returns the key of a KEY=VALUE.
func Key(set string) string {
	key, _, _ := strings.Cut(set, "=")
	return strings.TrimSpace(key)
}

// Apply returns a complete problem with each KEY=VALUE of set, or refuses them all.
func Apply(p *problem.Problem, set []string) (*problem.Problem, error) {
	if len(set) > maxKeys {
		return nil, bad.Input("%d settings at once are more than %d, the limit", len(set), maxKeys)
	}
	for _, s := range set {
		if key := Key(s); !Live(key) {
			return nil, bad.Input("%.80q is not a setting that can change while wary runs; those are %s", key, strings.Join(live, ", "))
		}
	}
	written := *p
	written.Actions = slices.Clone(p.Actions)
	for i, a := range p.Actions {
		if v, err := strconv.ParseFloat(a.Fallback, 64); err == nil && a.Safe != nil && v == *a.Safe {
			written.Actions[i].Fallback = "" // it follows the safe value
		}
	}
	q, err := problem.Parse("the new settings", written.TOML(), set...)
	if err != nil {
		return nil, bad.Input("%s", strings.TrimPrefix(err.Error(), "--set "))
	}
	q.Plant, q.Bus = p.Plant, p.Bus
	return q.Complete()
}

// A Change is a setting's value before and after, as TOML. An empty one is unset.
type Change struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// Changes are by key.
type Changes map[string]Change

// Between returns the settings in which two problems differ, but for those that
// only say where a run is and when it ends.
func Between(was, now *problem.Problem) Changes {
	before, after, changes := Values(was), Values(now), Changes{}
	for _, values := range []map[string]string{before, after} {
		for key := range values {
			if before[key] != after[key] && key != "learn.steps" && key != "plant.dir" {
				changes[key] = Change{before[key], after[key]}
			}
		}
	}
	return changes
}

func (c Changes) String() string {
	var texts []string
	for _, key := range slices.Sorted(maps.Keys(c)) {
		texts = append(texts, fmt.Sprintf("%s from %.60s to %.60s", key, cmp.Or(c[key].From, "unset"), cmp.Or(c[key].To, "unset")))
	}
	return strings.Join(texts, ", ")
}

// Redo makes the changes again on a problem. Where a setting no longer has the value
// that it was changed from, someone has edited it since, and the edit stands.
func (c Changes) Redo(p *problem.Problem) (*problem.Problem, error) {
	var unset, set []string
	values := Values(p)
	for _, key := range slices.Sorted(maps.Keys(c)) {
		switch change := c[key]; {
		case values[key] != change.From:
		case change.To == "":
			unset = append(unset, key+"=default")
		default:
			set = append(set, key+"="+change.To)
		}
	}
	if unset == nil && set == nil {
		return p, nil
	}
	return Apply(p, append(unset, set...))
}

// Values returns a problem's settings by key, as TOML. The rows of a long table
// give way to a checksum.
func Values(p *problem.Problem) map[string]string {
	values, table, unnamed := map[string]string{}, "", false
	for line := range strings.Lines(strings.NewReplacer("\n  ", " ", "\n]", "]").Replace(p.Outline())) {
		switch key, value, isSetting := strings.Cut(strings.TrimSpace(line), " = "); {
		case strings.HasPrefix(key, "["):
			table, unnamed = strings.Trim(key, "[]")+".", strings.HasPrefix(key, "[[")
		case unnamed && key == "name":
			table, unnamed = table+strings.Trim(value, `"`)+".", false
		case isSetting:
			values[table+key] = value
		}
	}
	return values
}
