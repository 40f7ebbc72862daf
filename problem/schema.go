package problem

import (
	"reflect"
	"slices"
)

// This file ties each key of the problem file to its field. Reading, writing and
// spelling hints all work from it.

// formatVersion rises when a file's meaning changes.
const formatVersion = 1

// A setting is one key, bound to one field.
type setting struct {
	key   string
	read  func(value any) error
	write func() string // "" if the field is unset
}

func bind[T any](key string, field *T, c codec[T]) setting {
	return setting{
		key:  key,
		read: func(value any) (err error) { *field, err = c.read(value); return err },
		write: func() string {
			v := reflect.ValueOf(*field)
			if v.IsZero() || (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.Len() == 0 {
				return ""
			}
			return c.write(*field)
		},
	}
}

func (p *Problem) settings() []setting {
	return []setting{
		bind("step", &p.Step, positive),
		bind("reward", &p.Reward, formulaText),
		bind("done", &p.Done, formulaText),
		bind("done_reward", &p.DoneReward, optional(number)),
		bind("terminal", &p.Terminal, formulaText),
	}
}

// A group is an array of tables: the variables of one kind, the constraints, the
// derived inputs, the parameters or the tables of numbers.
type group struct {
	key      string
	len      int
	resize   func(n int)
	settings func(i int) []setting
}

func bindGroup[V any](key string, variables *[]V, settings func(*V) []setting) group {
	return group{
		key:      key,
		len:      len(*variables),
		resize:   func(n int) { *variables = make([]V, n) },
		settings: func(i int) []setting { return settings(&(*variables)[i]) },
	}
}

func (p *Problem) groups() []group {
	return []group{
		bindGroup("state", &p.States, (*State).settings),
		bindGroup("action", &p.Actions, (*Action).settings),
		bindGroup("disturbance", &p.Disturbances, (*Signal).measuredSettings),
		bindGroup("setpoint", &p.Setpoints, (*Signal).settings),
		bindGroup("constraint", &p.Constraints, (*Constraint).settings),
		bindGroup("input", &p.Inputs, (*DerivedInput).settings),
		bindGroup("parameter", &p.Parameters, (*Parameter).settings),
		bindGroup("table", &p.Tables, (*Table).settings),
	}
}

func variableSettings(name, unit, heading, from *string, tag *Tag, more ...setting) []setting {
	return slices.Concat([]setting{
		bind("name", name, text),
		bind("unit", unit, text),
		bind("column", heading, column),
		bind("from", from, formulaText),
	}, more, tag.settings())
}

func (s *State) settings() []setting {
	return variableSettings(&s.Name, &s.Unit, &s.Column, &s.From, &s.Tag,
		bind("range", &s.Range, list(number, "[0, 150]")),
		bind("limit", &s.Limit, list(bound, "[-inf, 60]")),
		bind("start", &s.Start, optional(number)),
		bind("angle", &s.Angle, flag),
		bind("measured", &s.Measured, text),
		bind("stuck_after", &s.StuckAfter, optional(whole)),
		bind("next", &s.Next, formulaText),
		bind("rate", &s.Rate, formulaText),
		bind("residual", &s.Residual, flag),
		bind("input", &s.Input, optional(flag)),
		bind("shift", &s.Shift, whole),
		bind("fill", &s.Fill, choice),
		bind("max_age", &s.MaxAge, positive),
		bind("quality", &s.Quality, column),
	)
}

func (a *Action) settings() []setting {
	return variableSettings(&a.Name, &a.Unit, &a.Column, &a.From, &a.Tag,
		setting{"range", a.readRange, a.writeRange},
		bind("values", &a.Values, list(number, "[0, 50, 100]")),
		bind("max_change", &a.MaxChange, positive),
		bind("fallback", &a.Fallback, formulaText),
		bind("safe", &a.Safe, optional(number)),
		bind("min_steps", &a.MinSteps, list(whole, "[2, 4], with an entry for each of the values")),
		bind("raises", &a.Raises, list(text, `["T"]`)),
		bind("lowers", &a.Lowers, list(text, `["T"]`)),
		bind("input", &a.Input, optional(flag)),
		bind("readback", &a.Readback, text),
		bind("shift", &a.Shift, whole),
		bind("fill", &a.Fill, choice),
		bind("max_age", &a.MaxAge, positive),
		bind("quality", &a.Quality, column),
	)
}

func (s *Signal) settings() []setting {
	return variableSettings(&s.Name, &s.Unit, &s.Column, &s.From, &s.Tag,
		bind("value", &s.Value, optional(number)),
		bind("schedule", &s.Schedule, list(change, "[[0, 40], [100, 55]]")),
		bind("repeat", &s.Repeat, whole),
		bind("range", &s.Range, list(number, "[0, 5]")),
		bind("shift", &s.Shift, whole),
		bind("fill", &s.Fill, choice),
		bind("max_age", &s.MaxAge, positive),
		bind("quality", &s.Quality, column),
	)
}

func (s *Signal) measuredSettings() []setting {
	return append(s.settings(), bind("stuck_after", &s.StuckAfter, optional(whole)), bind("input", &s.Input, optional(flag)))
}

func (c *Constraint) settings() []setting {
	return []setting{bind("name", &c.Name, text), bind("formula", &c.Formula, formulaText)}
}

func (d *DerivedInput) settings() []setting {
	return []setting{bind("name", &d.Name, text), bind("formula", &d.Formula, formulaText)}
}

func (p *Parameter) settings() []setting {
	return []setting{bind("name", &p.Name, text), bind("value", &p.Value, optional(number)), bind("range", &p.Range, list(number, "[0, 2]"))}
}

func (t *Table) settings() []setting {
	return []setting{
		bind("name", &t.Name, text),
		bind("file", &t.File, text),
		bind("sheet", &t.Sheet, column),
		bind("decimal", &t.Decimal, choice),
		bind("columns", &t.Columns, list(column, `["x", "y"]`)),
		bind("rows", &t.Rows, rows),
	}
}

// parts has a setting for each key of Define.
func (p *Problem) parts() (settings []setting) {
	for _, name := range p.partNames() {
		settings = append(settings, setting{
			key:   name,
			read:  func(value any) (err error) { p.Define[name], err = formulaText.read(value); return err },
			write: func() string { return formulaText.write(p.Define[name]) },
		})
	}
	return settings
}

// A section is a table of settings.
type section struct {
	key      string
	settings []setting
}

func (p *Problem) sections() []section {
	return []section{
		{"define", p.parts()},
		{"plant", []setting{
			bind("task", &p.Plant.Task, choice),
			bind("command", &p.Plant.Command, list(text, `["python3", "rig.py"]`)),
			bind("gym", &p.Plant.Gym, text),
			bind("kwargs", &p.Plant.Kwargs, kwargs),
			bind("dir", &p.Plant.Dir, text),
			bind("episode_steps", &p.Plant.EpisodeSteps, count),
			bind("timeout", &p.Plant.Timeout, positive),
			bind("reset_timeout", &p.Plant.ResetTimeout, positive),
		}},
		{"log", []setting{
			bind("time", &p.Log.Time, column),
			bind("time_unit", &p.Log.TimeUnit, choice),
			bind("episode", &p.Log.Episode, column),
			bind("decimal", &p.Log.Decimal, choice),
			bind("date_order", &p.Log.DateOrder, choice),
			bind("sheet", &p.Log.Sheet, column),
			bind("separator", &p.Log.Separator, text),
			bind("encoding", &p.Log.Encoding, text),
			bind("tag", &p.Log.Tag, columns),
			bind("value", &p.Log.Value, column),
			bind("missing", &p.Log.Missing, list(mark, `["Bad", -9999]`)),
		}},
		{"model", []setting{
			bind("members", &p.Model.Members, count),
			bind("hidden", &p.Model.Hidden, list(whole, "[64, 64]")),
			bind("noise", &p.Model.Noise, choice),
			bind("resample", &p.Model.Resample, flag),
			bind("history", &p.Model.History, countOrAuto("rows, where 1 is the current row alone")),
			bind("substeps", &p.Model.Substeps, count),
		}},
		{"planner", []setting{
			bind("kind", &p.Planner.Kind, choice),
			bind("horizon", &p.Planner.Horizon, countOrAuto("steps above 0")),
			bind("value", &p.Planner.Value, choice),
			bind("curiosity", &p.Planner.Curiosity, numberOrAuto),
			bind("population", &p.Planner.Population, count),
			bind("iterations", &p.Planner.Iterations, count),
			bind("particles", &p.Planner.Particles, count),
			bind("hold", &p.Planner.Hold, count),
			bind("smoothness", &p.Planner.Smoothness, positive),
			bind("caution", &p.Planner.Caution, number),
			bind("precision", &p.Planner.Precision, choice),
			bind("deadline", &p.Planner.Deadline, positive),
			bind("delay", &p.Planner.Delay, positive),
			bind("max_novelty", &p.Planner.MaxNovelty, positive),
			bind("allow_unidentified", &p.Planner.AllowUnidentified, flag),
		}},
		{"learn", []setting{
			{"base", p.Learn.readBase, p.Learn.writeBase},
			bind("dither", &p.Learn.Dither, byName(number, "{Q = 2}")),
			bind("steps", &p.Learn.Steps, count),
			bind("base_steps", &p.Learn.BaseSteps, count),
			bind("retrain_every", &p.Learn.RetrainEvery, optional(whole)),
			bind("updates", &p.Learn.Updates, count),
			bind("background", &p.Learn.Background, optional(flag)),
			bind("max_rows", &p.Learn.MaxRows, count),
		}},
		{"bus", p.Bus.settings()},
	}
}

func keys(settings []setting) []string {
	return names(settings, func(s setting) string { return s.key })
}

// home says where in a file a key belongs, or returns "" if nowhere.
func home(key string) string {
	var p Problem
	if key == "format" || slices.Contains(keys(p.settings()), key) {
		return "at the top of the file, above every [heading]"
	}
	for _, s := range p.sections() {
		if slices.Contains(keys(s.settings), key) {
			return "under [" + s.key + "]"
		}
	}
	for _, g := range p.groups() {
		if g.resize(1); slices.Contains(keys(g.settings(0)), key) {
			return "under a heading such as [[" + g.key + "]]"
		}
	}
	return ""
}
