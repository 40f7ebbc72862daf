package report

import (
	"cmp"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/control/plan"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/problem"
)

// A sample is a row of a run, with what was in force at it.
type sample struct {
	*rundir.Row
	number   int // from 1
	problem  *problem.Problem
	limits   []plan.Limit
	setAside []string  // the variables whose readings are faulty
	reason   string    // why the fallback began, if it did
	breach   []float64 // [constraint]: its excess over the step that led here; nil if not known
}

func (s *sample) clone() *sample {
	c := *s
	c.Row, c.setAside = new(s.Clone()), slices.Clone(s.setAside)
	return &c
}

// faulty reports whether a variable's reading was set aside.
func (s *sample) faulty(name string) bool { return slices.Contains(s.setAside, name) }

// sound returns a reading, or NaN if it was set aside.
func (s *sample) sound(name string, reading float64) float64 {
	if s.faulty(name) {
		return math.NaN()
	}
	return reading
}

// acting says what chose the row's action: an external controller, if wary only advised.
func (s *sample) acting() wary.Source {
	if s.Mode == string(wary.Advise) {
		return rundir.External
	}
	return wary.Source(cmp.Or(s.Adviser, s.Source))
}

// action returns what the plant applied or, if that is not known, what it was told to.
func (s *sample) action() []float64 {
	if s.Action == nil && s.acting() != rundir.External {
		return s.Advised
	}
	return s.Action
}

// A faultLine is a line of faults.jsonl.
type faultLine struct {
	Row int
	wary.Fault
}

func ofModel(f wary.Fault) bool { return f.Kind == wary.Drift || f.Kind == wary.Mismatch }

// readSamples yields a run's rows, each under the settings then in force. It reuses the sample.
func readSamples(dir string, faults []faultLine, yield func(*sample) bool) error {
	settings, err := rundir.ReadSettings(dir)
	if err != nil {
		return err
	}
	p, err := settings.At(0)
	if err != nil {
		return err
	}
	var s sample
	var steps stepJudge
	tablesStand := !replacedTables(dir)
	for row, err := range rundir.Rows(dir, p) {
		if err != nil {
			return err
		}
		s.Row, s.number = row, s.number+1
		if p, err = settings.At(s.number); err != nil {
			return err
		}
		if p != s.problem {
			if steps.objective, err = plan.NewObjective(p, nil); err != nil {
				return err
			}
			s.problem, s.limits = p, steps.objective.Limits
		}
		for ; len(faults) > 0 && faults[0].Row <= s.number; faults = faults[1:] {
			if f := faults[0].Fault; !ofModel(f) {
				if s.setAside = slices.DeleteFunc(s.setAside, func(name string) bool { return name == f.Variable }); f.Cleared == nil {
					s.setAside = append(s.setAside, f.Variable)
				}
			}
		}
		if s.breach = nil; tablesStand {
			s.breach = steps.judge(row)
		}
		if !yield(&s) {
			break
		}
	}
	return nil
}

// replacedTables reports whether the plant sent tables of its own. The folder has only the last.
func replacedTables(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, rundir.TablesFile))
	return err == nil
}

// A stepJudge evaluates the constraints over each step between two rows.
type stepJudge struct {
	objective    *plan.Objective
	vars, excess []float64
	linked       bool // the last row has an action, so that it leads to the next
}

func (j *stepJudge) judge(row *rundir.Row) (excess []float64) {
	o := j.objective
	if len(o.Constraints) == 0 {
		j.linked = false
		return nil
	}
	if j.vars == nil {
		j.vars = make([]float64, o.Len())
	}
	previous := row.Action
	if j.linked {
		copy(j.vars[o.NextState():], row.State)
		copy(j.vars[o.NextSetpoint():], row.Setpoint)
		j.excess = j.excess[:0]
		for _, c := range o.Constraints {
			j.excess = append(j.excess, c.Excess(j.vars))
		}
		excess, previous = j.excess, j.vars[o.Action():o.Disturbance()]
	}
	copy(j.vars[o.PrevAction():], previous)
	copy(j.vars, row.State)
	copy(j.vars[o.Action():], row.Action)
	copy(j.vars[o.Disturbance():], row.Disturbance)
	copy(j.vars[o.Setpoint():], row.Setpoint)
	j.linked = row.Action != nil
	return excess
}
