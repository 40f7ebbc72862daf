package ensemble

import (
	"math"
	"slices"

	"github.com/wary/wary/internal/base/onnx"
	"github.com/wary/wary/internal/model/nn"
)

// An Export is an ONNX graph whose input is the rows that a model reads. Its values are
// [batch][...], or [member][batch][...] where the members differ.
type Export struct {
	*onnx.Graph
	Now onnx.Value // the last row

	m            *Model
	rows, levels onnx.Value // the input, and the same normalised and end to end
	known        onnx.Value // each equation's change of state, in the user's units
	derived      onnx.Value // normalised
}

// NewExport returns a graph with no outputs yet. It refuses equations that ONNX cannot express.
func (m *Model) NewExport() (*Export, error) {
	p, history := m.problem, m.History()
	e := &Export{Graph: new(onnx.Graph), m: m}
	e.Note("step", p.Step)
	e.Note("states", p.StateNames())
	e.Note("actions", p.ActionNames())
	e.Note("disturbances", append([]string{}, p.DisturbanceNames()...))
	e.rows = e.Input("rows", "the states, actions and disturbances of consecutive rows, oldest first", onnx.Batch, history, m.states+m.inputs)
	e.Now = e.Op("Flatten", e.Slice(e.rows, 1, history-1, history))
	e.levels = e.Op("Flatten", e.bounded(e.Op("Div", e.Op("Sub", e.rows, e.Floats(m.norm.center...)), e.Floats(m.norm.scale...))))
	return e, e.equations()
}

// Step adds the outputs of one step: what a [Probe] computes.
func (e *Export) Step() {
	m := e.m
	var out onnx.Value
	if m.HasNetworks() {
		out = nn.Export(e.Graph, m.members, e.features())
	}
	e.mixture(e.moves(out), e.variances(out))
	head := func(i int) onnx.Value { return e.Op("Squeeze", e.Pick(out, i), e.Ints(-1)) }
	level := e.Floats(m.norm.reward[0])
	if m.ending > 0 {
		chance := e.average(e.Op("Sigmoid", head(m.ending)))
		level = e.Op("Add", level, e.Op("Mul", chance, e.Floats(m.training.EndReward)))
		e.Output("ending", "the chance of termination", chance, onnx.Batch)
	}
	if m.reward > 0 {
		reward := e.Op("Mul", e.average(e.bounded(head(m.reward))), e.Floats(m.norm.reward[1]))
		e.Output("reward", "the expected reward, as learned", e.Op("Add", reward, level), onnx.Batch)
	}
}

// Coarse names the variables that float32 cannot hold to a ten-thousandth of their spread.
func (m *Model) Coarse() (names []string) {
	p := m.problem
	for v, name := range slices.Concat(p.StateNames(), p.ActionNames(), p.DisturbanceNames()) {
		if size := max(-m.norm.low[v], m.norm.high[v]); size/(1<<23) > 1e-4*m.norm.scale[v] {
			names = append(names, name)
		}
	}
	return names
}

// zeros returns one for each row of the batch, broadcast to a shape.
func (e *Export) zeros(shape ...int) onnx.Value {
	column := e.Op("ConstantOfShape", e.Op("Shape", e.Pick(e.Now, 0)))
	return e.Op("Expand", column, e.Ints(shape...))
}

// equations sets known and derived. It works in float64, as a prediction does.
func (e *Export) equations() error {
	m, members := e.m, len(e.m.members)
	if m.tape == nil {
		return nil
	}
	now := e.Cast(e.Now, onnx.Double)
	results, err := m.tape.Export(e.Graph, func(slot int) onnx.Value {
		if slot < m.states+m.inputs {
			return e.Pick(now, slot)
		}
		var values []float64
		for member := range members {
			values = append(values, m.parametersOf(member)[slot-m.states-m.inputs])
		}
		return onnx.Constant(e.Graph, values, members, 1, 1)
	})
	if err != nil {
		return err
	}
	each, shared := e.zeros(members, 1, 1), e.zeros(1, 1)
	for i, result := range results {
		if i < m.states {
			results[i] = e.Op("Add", e.Cast(result, onnx.Float), each)
			continue
		}
		center, scale := m.resultUnits(i)
		result = e.Op("Div", e.Op("Sub", result, onnx.Constant(e.Graph, []float64{center})), onnx.Constant(e.Graph, []float64{scale}))
		finite := e.Op("Less", e.Op("Abs", result), onnx.Constant(e.Graph, []float64{math.Inf(1)}))
		results[i] = e.Op("Where", finite, e.Cast(result, onnx.Float), shared)
	}
	e.known, e.derived = e.Join(results[:m.states]...), e.Join(results[m.states:]...)
	return nil
}

// moves returns each member's change of state, before the ranges apply.
func (e *Export) moves(out onnx.Value) onnx.Value {
	m, units := e.m, slices.Clone(e.m.norm.change)
	if !m.HasNetworks() {
		return e.known
	}
	for s, share := range m.norm.learned {
		units[s] *= share
	}
	moves := e.Op("Mul", e.Slice(out, -1, 0, m.states), e.Floats(units...))
	if m.tape != nil {
		moves = e.Op("Add", moves, e.known)
	}
	return moves
}

// variances returns each member's noise: that of its head, or else of its residual.
func (e *Export) variances(out onnx.Value) onnx.Value {
	m := e.m
	predicted, fixed := make([]float64, m.states), make([]float32, len(m.residual))
	for i, r := range m.residual {
		if s := i % m.states; m.gaussian && !m.exact(s) {
			predicted[s] = m.norm.change[s]
		} else {
			fixed[i] = r * float32(m.norm.change[s])
		}
	}
	deviation := e.Op("Add", e.zeros(1, 1), onnx.Constant(e.Graph, fixed, len(m.members), 1, m.states))
	if m.gaussian {
		share := e.Op("Sigmoid", e.Slice(out, -1, m.states, 2*m.states))
		log := e.Op("Add", e.Op("Mul", share, e.Floats((logVarMax-logVarMin)/2)), e.Floats(logVarMin/2))
		deviation = e.Op("Add", deviation, e.Op("Mul", e.Op("Exp", log), e.Floats(predicted...)))
	}
	return e.Op("Mul", deviation, deviation)
}

func (e *Export) average(members onnx.Value) onnx.Value {
	return e.With("ReduceMean", onnx.Attributes{"axes": []int{0}, "keepdims": 0}, members)
}

// mixture works on changes, which keep their precision far from the origin.
func (e *Export) mixture(moves, variances onnx.Value) {
	states := e.m.states
	ends := func(end float64) onnx.Value {
		values := make([]float64, states)
		for s := range values {
			values[s] = e.m.possible(s, end)
		}
		return e.Floats(values...)
	}
	now, low, high := e.Slice(e.Now, -1, 0, states), ends(math.Inf(-1)), ends(math.Inf(1))
	undefined := e.Op("Sub", moves, moves) // NaN where an equation gave no number, and else 0
	moves = e.Op("Add", e.Clamp(moves, e.Op("Sub", low, now), e.Op("Sub", high, now)), undefined)
	move := e.average(moves)
	mean, means := e.Clamp(e.Op("Add", now, move), low, high), e.Clamp(e.Op("Add", now, moves), low, high)
	miss := e.Op("Sub", moves, move)
	aleatoric, epistemic := e.average(variances), e.average(e.Op("Mul", miss, miss))
	e.Output("mean", "the next states", mean, onnx.Batch, states)
	e.Output("change", "the mean less the last row's states", move, onnx.Batch, states)
	e.Output("variance", "of the mixture: aleatoric plus epistemic", e.Op("Add", aleatoric, epistemic), onnx.Batch, states)
	e.Output("aleatoric", "the variance due to the plant's noise", aleatoric, onnx.Batch, states)
	e.Output("epistemic", "the variance of the members' means", epistemic, onnx.Batch, states)
	byRow := onnx.Attributes{"perm": []int{1, 0, 2}}
	e.Output("member_mean", "each member's next states", e.With("Transpose", byRow, means), onnx.Batch, len(e.m.members), states)
	e.Output("member_variance", "each member's noise", e.With("Transpose", byRow, variances), onnx.Batch, len(e.m.members), states)
}
