package plan

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/input/formula"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/internal/model/valuenet"
	"github.com/wary/wary/problem"
)

// An augmented state is all that a learned value reads:
//
//	the model's state-space form | the last actions, if they matter | disturbances | setpoints
//
// Its fields are where each part begins.
type augmented struct{ previous, disturbances, setpoints, size int }

func newAugmented(p *problem.Problem, o *Objective, m *ensemble.Model) (s augmented) {
	s.previous = len(o.States) + memorySize(m)
	s.disturbances = s.previous
	matters := o.function != nil
	for i, a := range p.Actions {
		slot := o.PrevAction() + i
		reads := func(f *formula.Formula) bool { return f != nil && f.Uses(slot) }
		matters = matters || a.MaxChange > 0 || reads(o.reward) || o.done != nil && o.done.Uses(slot) || slices.ContainsFunc(o.inequalities, reads)
	}
	if matters {
		s.disturbances += len(o.Actions)
	}
	s.setpoints = s.disturbances + len(o.Disturbances)
	s.size = s.setpoints + len(o.Setpoints)
	return s
}

const memoryPrefix = "memory."

func memorySize(m *ensemble.Model) int {
	own, shared := m.NewMarkov().Size()
	return own + shared - len(m.Problem().States)
}

func memoryOf(f *valuenet.Function) (size int) {
	for _, in := range f.Inputs {
		if strings.HasPrefix(in.Name, memoryPrefix) {
			size++
		}
	}
	return size
}

// read gathers the state that a tile's last step has led to.
func (s augmented) read(into []formula.Vec, t *tile) []formula.Vec {
	o := t.objective
	for i := range s.previous {
		into[i] = t.rollout.Markov(i)
	}
	copy(into[s.previous:s.disturbances], t.vars[o.Action():])
	copy(into[s.disturbances:s.setpoints], t.vars[o.Disturbance():])
	copy(into[s.setpoints:], t.vars[o.NextSetpoint():])
	return into
}

// inData returns a sample of the data's states, with no setpoints yet. It repeats those that
// earned more than the mean, so that a run which strayed far does not blur the value near the goal.
func (s augmented) inData(spec *GuideSpec, d *series.Data, mean float64) (all [][]float64) {
	const count, mostRepeats = 1 << 14, 20
	markov, actions := spec.Model.NewMarkov(), len(spec.Problem.Actions)
	var gains []float64
	eachTransition(d, count, func(e, t int) {
		x, episode := make([]float64, s.size), &d.Episodes[e]
		markov.Load(x[:s.previous], ensemble.Window{State: episode.State[:(t+1)*d.States], Input: episode.Input[:(t+1)*d.Inputs]})
		copy(x[s.previous:s.disturbances], d.Input(e, max(t-1, 0)))
		copy(x[s.disturbances:s.setpoints], d.Input(e, t)[actions:])
		gain := spec.rewardOf(d, e, t) - mean
		if !finite(gain) {
			gain = 0
		}
		all, gains = append(all, x), append(gains, max(gain, 0))
	})
	usual := stat.Mean(gains, nil)
	for i, gain := range gains {
		if gain > 0 {
			all = append(all, slices.Repeat(all[i:i+1], min(int(gain/usual+0.5), mostRepeats))...)
		}
	}
	return all
}

// inputs names the parts of a state, and scales each by some examples.
func (s augmented) inputs(p *problem.Problem, examples [][]float64, setpoints [][2]float64) []valuenet.Input {
	names := p.StateNames()
	for i := range s.previous - len(p.States) {
		names = append(names, fmt.Sprint(memoryPrefix, i))
	}
	for _, a := range p.Actions[:s.disturbances-s.previous] {
		names = append(names, "prev."+a.Name)
	}
	names = append(names, p.DisturbanceNames()...)
	inputs, column := make([]valuenet.Input, s.size), make([]float64, len(examples))
	for i := range inputs {
		in := &inputs[i]
		if i < s.setpoints {
			for k, x := range examples {
				column[k] = x[i]
			}
			in.Name = names[i]
			in.Center, in.Scale = bulk(column)
		} else {
			ends := setpoints[i-s.setpoints]
			in.Name, in.Center, in.Scale = p.Setpoints[i-s.setpoints].Name, ends[0]/2+ends[1]/2, ends[1]/2-ends[0]/2
		}
		if i < len(p.States) && p.States[i].Angle {
			in.Center, in.Scale, in.Angle = 0, 1, true
		} else if !(in.Scale > 1e-6*math.Abs(in.Center)) { // a constant
			in.Scale = max(math.Abs(in.Center), 1)
		}
	}
	return inputs
}

// bulk sorts some values, and returns a centre and a scale that suit most of them, and
// leave none of them out of a network's sight.
func bulk(values []float64) (center, scale float64) {
	slices.Sort(values)
	quantile := func(p float64) float64 { return values[int(p*float64(len(values)-1))] }
	center = quantile(0.5)
	return center, max(0.75*(quantile(0.75)-quantile(0.25)), 1.25*max(quantile(1)-center, center-quantile(0))/valuenet.Far)
}

// policyActions describes the actions. A range that moves is given as it is now.
func policyActions(p *problem.Problem, setpoints []float64) (actions []valuenet.Action) {
	for i, a := range p.Actions {
		low, high := p.ActionRange(i, setpoints)
		actions = append(actions, valuenet.Action{Name: a.Name, Low: low, High: high, Values: a.Values})
	}
	return actions
}
