package greybox

import (
	"math"
	"slices"

	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/input/formula"
)

// An observer is the space in which a fit runs its equations. Lane 0 runs them at
// a point, and each further lane with one unknown nudged.
type observer struct {
	equations *formula.Precise // whose variables hold the estimates
	gain      [][]float64      // [gain][lane]
	miss      [][]float64      // [state][lane]: its reading less its prediction
	signs     []float64        // [unknown]: of its nudge
	nudge     []float64        // [unknown]
}

func (f *fit) lanes() int { return 1 + len(f.modelled) + len(f.shared) }

// fork returns the same fit, for another goroutine.
func (f fit) fork() *fit {
	lines := func(n int) [][]float64 {
		return slices.Collect(slices.Chunk(make([]float64, n*f.lanes()), f.lanes()))
	}
	f.observer = observer{
		equations: f.System.NewPrecise(f.data.States+f.data.Inputs+f.parameters, f.lanes()),
		gain:      lines(len(f.gains)), miss: lines(f.data.States),
		signs: slices.Repeat([]float64{1}, f.lanes()-1), nudge: make([]float64, f.lanes()-1),
	}
	return &f
}

func fill(lanes []float64, value float64) {
	for i := range lanes {
		lanes[i] = value
	}
}

// begin puts an episode's start and the shared unknowns in so many lanes.
func (f *fit) begin(start, shared []float64, lanes int) {
	f.equations.Resize(lanes)
	set := func(i int, u unknown, line []float64, value float64) {
		if fill(line, value); lanes > 1 {
			f.nudge[i] = u.nudge(value, f.signs[i])
			line[1+i] += f.nudge[i]
		}
	}
	for i, s := range f.modelled {
		set(i, f.initial[i], f.equations.Var(s), start[i])
	}
	for i, value := range shared {
		if i < f.parameters {
			set(len(start)+i, f.shared[i], f.equations.Var(f.data.States+f.data.Inputs+i), value)
		} else {
			set(len(start)+i, f.shared[i], f.gain[i-f.parameters], value)
		}
	}
}

// correct compares the predictions with a row's readings, and moves them by the gains.
func (f *fit) correct(reading []float64) {
	for _, s := range f.modelled {
		for lane, x := range f.equations.Var(s) {
			f.miss[s][lane] = f.difference(s, reading[s], x)
		}
	}
	for i, g := range f.gains {
		if math.IsNaN(reading[g.from]) {
			continue
		}
		x := f.equations.Var(g.to)
		for lane := range x {
			x[lane] += f.gain[i][lane] * f.miss[g.from][lane]
		}
	}
}

func (f *fit) difference(s int, a, b float64) float64 {
	if f.Problem.States[s].Angle {
		return math.Remainder(a-b, 2*math.Pi)
	}
	return a - b
}

// predict takes a step. A state with no equation is taken from the log, and one
// whose equation is not a number holds its value.
func (f *fit) predict(state, input []float64) {
	for s, value := range state {
		if !slices.Contains(f.modelled, s) {
			fill(f.equations.Var(s), value)
		}
	}
	for i, value := range input {
		fill(f.equations.Var(len(state)+i), value)
	}
	f.equations.Eval()
	for i, s := range f.modelled {
		x := f.equations.Var(s)
		for lane, change := range f.equations.Result(s) {
			if !math.IsNaN(change) {
				x[lane] = f.initial[i].clip(x[lane] + change)
			}
		}
	}
}

// observe runs through an episode of d, and calls visit at each row once it is corrected.
func (f *fit) observe(d *series.Data, e int, visit func(t int)) {
	for t := 0; ; t++ {
		f.correct(d.Reading(e, t))
		if visit(t); t == d.Steps(e) {
			return
		}
		f.predict(d.State(e, t), d.Input(e, t))
	}
}

// eachMiss calls visit with the lanes' errors at each reading of an episode.
func (f *fit) eachMiss(p *point, e, lanes int, visit func(t, state int, miss []float64)) {
	f.begin(p.starts[e], p.shared, lanes)
	f.observe(f.data, e, func(t int) {
		for _, s := range f.modelled {
			if !math.IsNaN(f.data.Reading(e, t)[s]) {
				visit(t, s, f.miss[s][:lanes])
			}
		}
	})
}

// errors returns each state's errors, in order.
func (f *fit) errors(p *point) [][]float64 {
	errors := make([][]float64, f.data.States)
	for e := range f.data.Episodes {
		f.eachMiss(p, e, 1, func(_, s int, miss []float64) { errors[s] = append(errors[s], miss[0]) })
	}
	return errors
}

// surprises returns the errors as [transition][state], with 0 where there is none.
func (f *fit) surprises(p *point) (all []float64) {
	states := f.data.States
	for e, episode := range f.data.Episodes {
		errors := make([]float64, len(episode.State))
		f.eachMiss(p, e, 1, func(t, s int, miss []float64) { errors[t*states+s] = miss[0] })
		all = append(all, errors[states:]...)
	}
	return all
}

// estimates returns the task's data, with the observer's value in place of each
// reading that a known state lacks.
func (f *fit) estimates(p *point) *series.Data {
	if !f.Data.Estimated() {
		return f.Data
	}
	d := f.Data.Snapshot()
	for e := range d.Episodes {
		d.Episodes[e].State = slices.Clone(d.Episodes[e].State)
		start := f.guess(d, e)
		if f.data == f.Data {
			start = p.starts[e]
		}
		f.begin(start, p.shared, 1)
		f.observe(f.Data, e, func(t int) {
			for _, s := range f.modelled {
				if x := f.equations.Var(s)[0]; f.Problem.States[s].Known() && math.IsNaN(f.Data.Reading(e, t)[s]) && math.Abs(x) <= largest {
					d.State(e, t)[s] = x
				}
			}
		})
	}
	return d
}
