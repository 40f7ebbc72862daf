// Package ensemble is the dynamics model: N networks that each predict the
// change of state, with what it takes to fit, roll out, question and store them.
//
// Outside this package values are float64 in the user's units. Inside they are
// float32, normalised, and laid out [feature][row]. A Model is never changed
// once its fit returns, so any number of goroutines may use it.
package ensemble

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/model/arx"
	"github.com/wary/wary/internal/model/effect"
	"github.com/wary/wary/internal/model/impute"
	"github.com/wary/wary/internal/model/nn"
	"github.com/wary/wary/problem"
)

// A Model is a fitted ensemble. Its fields are all unexported because package
// dynamics publishes the same struct under its own name.
type Model struct {
	features
	heads
	equations
	posterior posterior
	problem   *problem.Problem // the variables, the log settings and the model's shape
	training  Training
	norm      normaliser
	members   []*nn.Net
	residual  []float32 // [member][state]: RMS error of the normalised change

	calibration [][]float64 // [len(calibrated)][state]; nil leaves the bands as they are
	coverage    coverage
	baseline    *arx.Model
	effects     func() effect.Table
	warnings    []string
	sensors     []impute.Sensor // [state]; nil if the data had no gaps

	traced  trace        // while it trains
	data    *series.Data // the training rows or, from a file, a sample of them
	sketch  []uint64     // fingerprints of the training rows, from a file
	rounded sync.Map     // the members, by nn.Precision

	responses *sync.Map // those of TypicalResponses, by action and steps
}

// MaxValue is the greatest magnitude of a value in the user's units. Beyond it
// float32 has no room for arithmetic.
const MaxValue = 1e30

// A Window is a run of consecutive rows, oldest first. Where a model looks
// further back, the first row stands in for the earlier ones.
type Window struct {
	State []float64 // [row][state]
	Input []float64 // [row][input]: the actions, then the disturbances
}

// blank returns a model of p's variables with no weights yet. It keeps none of
// p's other settings: a model file may be shared.
func blank(p *problem.Problem, memory Memory, t Training) *Model {
	kept := &problem.Problem{
		Step: p.Step, States: slices.Clone(p.States), Actions: slices.Clone(p.Actions),
		Disturbances: p.Disturbances, Log: p.Log, Model: p.Model,
		Planner: problem.Planner{Horizon: p.Planner.Horizon}, // at which eval scores
	}
	kept.Model.History = memory.Window
	var isAngle []bool
	for i, s := range p.States {
		kept.States[i].Limit = nil
		isAngle = append(isAngle, s.Angle)
	}
	for i := range kept.Actions {
		a := &kept.Actions[i]
		a.Fallback, a.Safe, a.MovingRange = "", nil, nil // a range may name a setpoint, and the model has none
	}
	keepLibrary(kept, p)
	return &Model{
		features:  newFeatures(isAngle, hiddenVariables(p, t.EquationsOnly), len(p.Inputs), memory),
		heads:     newHeads(len(p.States), p.Model.Noise != "none" && !t.EquationsOnly, t.Reward, t.Ending),
		equations: compile(kept), problem: kept, training: t, responses: new(sync.Map),
	}
}

func (m *Model) newNet() *nn.Net { return nn.New(m.width(), m.hiddenLayers(), m.outputs) }

func (m *Model) hiddenLayers() []int {
	if !m.HasNetworks() {
		return nil
	}
	return m.problem.Model.Hidden
}

// Problem returns the model's variables and settings, which must not be changed.
func (m *Model) Problem() *problem.Problem { return m.problem }

// Training says how the model was fitted.
func (m *Model) Training() Training { return m.training }

// Members returns the number of networks.
func (m *Model) Members() int { return len(m.members) }

// History returns the number of rows that a prediction reads.
func (m *Model) History() int { return m.memory.rows() }

// Memory says how the model keeps the past. It must not be changed.
func (m *Model) Memory() Memory { return m.memory }

// Gaussian reports whether the members predict their own noise.
func (m *Model) Gaussian() bool { return m.gaussian }

// Scale returns a state's spread in the training data; for an angle, 1.
func (m *Model) Scale(state int) float64 { return m.norm.scale[state] }

// Seen returns the least and greatest training value of a variable, counting
// the states, then the actions, then the disturbances.
func (m *Model) Seen(variable int) (low, high float64) {
	return m.norm.low[variable], m.norm.high[variable]
}

// Fits returns an error unless p has the model's variables, step and equations.
func (m *Model) Fits(p *problem.Problem) error {
	own := m.problem
	for _, kind := range []struct {
		name           string
		model, problem []string
	}{
		{"states", own.StateNames(), p.StateNames()},
		{"actions", own.ActionNames(), p.ActionNames()},
		{"disturbances", own.DisturbanceNames(), p.DisturbanceNames()},
	} {
		if !slices.Equal(kind.model, kind.problem) {
			return bad.Input("the model's %s are %v, but the problem's are %v; use the same names in the same order, or fit again",
				kind.name, kind.model, kind.problem)
		}
	}
	for i, s := range p.States {
		if s.Angle != m.isAngle[i] {
			return bad.Input("state %s has angle = %t, but the model was fitted with angle = %t; fit again", s.Name, s.Angle, m.isAngle[i])
		}
	}
	const jitter = 0.02
	if p.Step > 0 && own.Step > 0 && math.Abs(p.Step/own.Step-1) > jitter {
		return bad.Input("the problem's step is %g s, but the model's is %g s; set step = %[2]g, or fit again", p.Step, own.Step)
	}
	return m.sameEquations(p)
}

// Overrules describes the settings of a problem, as it was written, that the
// model was fitted without and so cannot honour.
func (m *Model) Overrules(p *problem.Problem) (texts []string) {
	differ := func(key string, isSet bool, asked, fitted any) {
		if isSet && fmt.Sprint(asked) != fmt.Sprint(fitted) {
			texts = append(texts, fmt.Sprintf("%s = %v has no effect, since the model was fitted with %v; fit again to change it", key, asked, fitted))
		}
	}
	asked, own := p.Model, m.problem.Model
	differ("model.members", asked.Members > 0, asked.Members, own.Members)
	differ("model.hidden", asked.Hidden != nil, asked.Hidden, own.Hidden)
	differ("model.noise", asked.Noise != "", asked.Noise, own.Noise)
	differ("model.history", asked.History > 0, asked.History, own.History)
	for i, s := range p.States[:min(len(p.States), m.states)] {
		fitted := m.problem.States[i]
		differ("state."+s.Name+".unit", s.Name == fitted.Name && s.Unit != "" && fitted.Unit != "", s.Unit, fitted.Unit)
	}
	return texts
}

// Span returns the distance between a state's extremes in the training rows.
func (m *Model) Span(s int) float64 { return m.norm.high[s] - m.norm.low[s] }

// Subset returns members from:to as a model that no run has fitted yet. It
// shares their weights, and keeps the whole's novelty scale.
func (m *Model) Subset(from, to int) *Model {
	part := blank(m.problem, m.memory, m.training)
	part.problem.Model.Members, part.training.AtStep, part.training.ChangedAt = to-from, 0, 0
	part.members, part.residual = m.members[from:to], m.residual[from*m.states:to*m.states]
	part.norm, part.calibration, part.coverage, part.sensors = m.norm, m.calibration, m.coverage, m.sensors
	part.baseline, part.data, part.sketch, part.effects = m.baseline, m.data, m.sketch, m.effects
	part.posterior, part.warnings = m.posterior.of(from, to), m.warnings
	if to-from == len(m.members) {
		part.responses = m.responses
	}
	return part
}
