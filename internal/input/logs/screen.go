package logs

import (
	"fmt"
	"math"
	"slices"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/input/screen"
)

// screen turns the readings that no working sensor gave into missing values. It
// goes by the rules of live control, but studies the first rows before it judges
// any, and restores a jump that proves to be real.
func (f *file) screen(sensors []screen.Variable) error {
	const studied = 20_000
	vars := slices.Concat(f.states, f.inputs)
	sensors = slices.Clone(sensors)
	for i, v := range vars {
		if v.held && sensors[i].StuckAfter == nil { // its repeats are not the sensor's
			sensors[i].StuckAfter = new(0)
		}
	}
	s := screen.New(sensors)
	f.feed(s, vars, studied, func(int) {})
	s.Rewind()

	faults := make([][]fault, len(vars))
	f.feed(s, vars, f.rows, func(r int) {
		for i := range vars {
			if verdict := s.Verdict(i); verdict != (screen.Verdict{}) {
				faults[i] = note(faults[i], verdict, vars[i].values, r)
			}
		}
	})
	for i := range f.states {
		if err := f.setAside(&f.states[i], &sensors[i], faults[i]); err != nil {
			return err
		}
	}
	for i := range f.inputs {
		if err := f.setAside(&f.inputs[i], &sensors[len(f.states)+i], faults[len(f.states)+i]); err != nil {
			return err
		}
	}
	return nil
}

// feed passes up to so many of the rows that were asked for through the screen.
func (f *file) feed(s *screen.Screen, vars []variable, most int, judged func(r int)) {
	from := min(f.dataRow(f.from), f.dataRow(f.to-1))
	row := make([]float64, len(vars))
	for r := from; r < from+min(f.to-f.from, most); r++ {
		if reason, _ := f.breakBetween(max(r-1, from), r); reason != "" {
			s.Restart()
		}
		for i := range vars {
			if row[i] = math.NaN(); vars[i].values != nil {
				row[i] = vars[i].values[r]
			}
		}
		s.Read(row, 1, nil)
		judged(r)
	}
}

// A fault is a row in which a variable's reading is set aside.
type fault struct {
	row  int
	kind screen.Kind
}

// note brings a variable's faults up to date with the verdict on row r.
func note(faults []fault, v screen.Verdict, values []float64, r int) []fault {
	faults = faults[:max(len(faults)-v.Pardoned, 0)]
	start := len(faults)
	for back := r - 1; back >= 0 && len(faults)-start < v.Condemned; back-- {
		if isSet(values[back]) {
			faults = append(faults, fault{back, v.Kind})
		}
	}
	slices.Reverse(faults[start:])
	if v.Kind != "" {
		faults = append(faults, fault{r, v.Kind})
	}
	return faults
}

func (f *file) setAside(v *variable, sensor *screen.Variable, faults []fault) error {
	if len(faults) == 0 {
		return nil
	}
	for _, kind := range []screen.Kind{screen.Impossible, screen.Implausible, screen.Frozen} {
		some := slices.DeleteFunc(slices.Clone(faults), func(at fault) bool { return at.kind != kind })
		if len(some) == 0 {
			continue
		}
		wrong, remedy := "frozen", "; if it may rest so, set its stuck_after = 0"
		switch kind {
		case screen.Impossible:
			wrong, remedy = fmt.Sprintf("far outside its range [%g, %g]", sensor.Range[0], sensor.Range[1]), ""
		case screen.Implausible:
			wrong, remedy = "implausible", ""
		}
		r := some[0].row
		what := fmt.Sprintf("%s %s is %s in %s (first %.6g, at line %d)", v.role, v.name, wrong, count(len(some), "row"), v.values[r], f.frame.Line[r])
		if kind == screen.Impossible && 2*len(some) > f.to-f.from {
			return bad.Input("%s: %s; check its column, its unit and the range", f.path, what)
		}
		f.warnf("%s, which count as missing%s", what, remedy)
	}
	v.values = slices.Clone(v.values) // another variable may share the column
	for _, at := range faults {
		v.values[at.row] = math.NaN()
	}
	return nil
}
