// Package sweep runs seeds across a grid of settings, and compares the returns.
// All of its state is in one folder, so any number of processes can share the
// work. docs/sweep.md describes the format.
package sweep

import (
	"errors"
	"slices"
	"strings"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/control/source"
	"github.com/wary/wary/problem"
)

const (
	maxSettings     = 1_000
	maxRuns         = 10_000
	defaultEpisodes = 5
)

// A Spec says what to run: every combination of Vary's values, with every seed.
type Spec struct {
	Problem   string   // a built-in task, gym:ID or a file
	Set       []string // KEY=VALUE
	Vary      []string // KEY=V1,V2; overrides Set
	From, To  int      // seeds, half-open
	Episodes  int      // of the planner; by default 5, or as many as learn.steps takes
	TrueModel bool
	Model     string // a model file for every run to start from
}

// resolve turns the spec into data that no longer depends on its problem file.
func (s Spec) resolve() (*manifest, error) {
	if s.From < 0 || s.To <= s.From {
		return nil, bad.Input("a sweep needs a range of seeds with an end, as in --seeds 0:10")
	}
	keys, grid, err := expand(s.Vary)
	if err != nil {
		return nil, err
	}
	if s.To-s.From > maxRuns/len(grid) {
		return nil, bad.Input("%d seeds for each of %d settings pass the limit of %d runs; split the sweep", s.To-s.From, len(grid), maxRuns)
	}
	for _, key := range keys {
		if s.Model != "" && strings.HasPrefix(key, "model.") && key != "model.history" {
			return nil, bad.Input("--vary %s would change nothing, since the file of --model decides it", key)
		}
	}
	m := &manifest{Format: format, Problem: s.Problem, From: s.From, To: s.To, TrueModel: s.TrueModel, Keys: keys}
	for _, values := range grid {
		p, err := s.load(assignments(keys, values))
		if err != nil {
			return nil, err
		}
		episodes := s.Episodes
		if episodes == 0 && p.Learn.Steps == 0 {
			episodes = defaultEpisodes
		}
		m.Settings = append(m.Settings, setting{Values: values, Episodes: episodes, TOML: string(p.TOML()), problem: p})
	}
	return m, nil
}

// load returns the complete problem of one setting.
func (s Spec) load(varied []string) (*problem.Problem, error) {
	p, err := source.Load(s.Problem, slices.Concat(s.Set, varied))
	if err != nil {
		for _, pair := range varied {
			key, _, _ := strings.Cut(pair, "=")
			if rest, ok := strings.CutPrefix(err.Error(), "--set "+key+"="); ok {
				return nil, bad.Input("--vary %s=%s", key, rest)
			}
		}
		return nil, err
	}
	if p.Learn.Background == nil {
		p.Learn.Background = new(false) // or the returns would depend on timing
	}
	if p.Plant.Task != "" {
		p.Plant.Dir = "" // unused, and moving the file should not change the sweep
	}
	return p.Complete()
}

func assignments(keys, values []string) []string {
	pairs := make([]string, len(keys))
	for i, key := range keys {
		pairs[i] = key + "=" + values[i]
	}
	return pairs
}

// expand returns each combination of values, the last key changing fastest.
func expand(vary []string) (keys []string, grid [][]string, err error) {
	keys, grid = []string{}, [][]string{{}}
	for _, axis := range vary {
		key, list, ok := strings.Cut(axis, "=")
		if key = strings.TrimSpace(key); !ok || key == "" {
			return nil, nil, bad.Input("--vary %s: write KEY=V1,V2, as in planner.horizon=10,30", axis)
		}
		if slices.Contains(keys, key) {
			return nil, nil, bad.Input("--vary %s is given twice; list all of its values in one", key)
		}
		values, err := split(list)
		if err != nil {
			return nil, nil, bad.Input("--vary %s: %w", key, err)
		}
		if len(grid)*len(values) > maxSettings {
			return nil, nil, bad.Input("--vary %s takes the grid to %d settings, past the limit of %d; split the sweep", key, len(grid)*len(values), maxSettings)
		}
		for i, value := range values {
			if slices.Contains(values[:i], value) {
				return nil, nil, bad.Input("--vary %s lists %s twice", key, value)
			}
		}
		var wider [][]string
		for _, row := range grid {
			for _, value := range values {
				wider = append(wider, append(slices.Clip(row), value))
			}
		}
		keys, grid = append(keys, key), wider
	}
	return keys, grid, nil
}

// split cuts a list at the commas outside brackets and quotes. It cannot be
// read as a TOML array, since a value may be a bare word or formula.
func split(list string) (values []string, err error) {
	var quote byte
	depth, start := 0, 0
	for i := 0; i < len(list); i++ {
		switch c := list[i]; {
		case quote == '"' && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'':
			quote = c
		case c == '[' || c == '{' || c == '(':
			depth++
		case c == ']' || c == '}' || c == ')':
			depth--
		case c == ',' && depth == 0:
			values, start = append(values, strings.TrimSpace(list[start:i])), i+1
		}
	}
	values = append(values, strings.TrimSpace(list[start:]))
	switch {
	case quote != 0 || depth != 0:
		return nil, errors.New("a quote or a bracket has no partner")
	case slices.Contains(values, ""):
		return nil, errors.New("a value is empty; write V1,V2 with no comma at either end")
	}
	return values, nil
}
