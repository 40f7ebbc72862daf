package ensemble

import (
	"math"

	"github.com/wary/wary/internal/base/onnx"
)

// features is batch.load and batch.encode on a graph. It lays out all that a feature
// may be, and picks from that in the order of the list.
func (e *Export) features() onnx.Value {
	m := e.m
	last, variables := m.History()-1, m.states+m.inputs
	var parts []onnx.Value
	size := 0
	lay := func(v onnx.Value, width int) (at int) {
		parts, size = append(parts, v), size+width
		return size - width
	}
	zeroAt, levelAt := lay(e.zeros(1, 1), 1), lay(e.levels, (last+1)*variables)
	var changes onnx.Value
	var changeAt, sineAt, cosineAt, derivedAt int
	if last > 0 {
		changes = e.changes()
		changeAt = lay(changes, last*m.states)
	}
	if len(m.angles) > 0 {
		sineAt, cosineAt = lay(e.Op("Sin", e.Now), variables), lay(e.Op("Cos", e.Now), variables)
	}
	if m.derived > 0 {
		derivedAt = lay(e.derived, m.derived)
	}
	// These number a variable's value so many rows back, among the levels or the changes.
	levelOf := func(v, lag int) int {
		if v >= m.states {
			lag += m.memory.delay(v - m.states)
		}
		return (last-lag)*variables + v
	}
	changeOf := func(s, lag int) int { return (last-lag)*m.states + s }
	var filteredAt [derived]int // by kind
	if len(m.memory.Filters) > 0 {
		filters := len(m.memory.Filters)
		filteredAt[change] = lay(e.filtered(change, changes, 0, m.states, changeOf), m.states*filters)
		filteredAt[level] = lay(e.filtered(level, e.levels, m.states, variables, levelOf), m.inputs*filters) - m.states*filters
	}

	picks := make([]int, len(m.list))
	for i, f := range m.list {
		switch v := f.variable; {
		case !m.sees(i):
			picks[i] = zeroAt
		case f.filter > 0:
			picks[i] = filteredAt[f.kind] + v*len(m.memory.Filters) + f.filter - 1
		case f.kind == level:
			picks[i] = levelAt + levelOf(v, f.lag)
		case f.kind == change:
			picks[i] = changeAt + changeOf(v, f.lag)
		case f.kind == sine:
			picks[i] = sineAt + v
		case f.kind == cosine:
			picks[i] = cosineAt + v
		case f.kind == derived:
			picks[i] = derivedAt + v - variables
		}
	}
	return e.bounded(e.Pick(e.Join(parts...), picks...))
}

// Markov returns x at the last row, as [Markov.Load] writes it.
func (e *Export) Markov() onnx.Value {
	m, last := e.m, e.m.History()-1
	parts := []onnx.Value{e.Slice(e.Now, -1, 0, m.states)}
	if len(m.remembered) > 0 {
		parts = append(parts, e.Pick(e.features(), m.remembered...))
	}
	for i, delay := range m.memory.Delays {
		for age := range delay {
			parts = append(parts, e.Pick(e.levels, (last-1-age)*(m.states+m.inputs)+m.states+i))
		}
	}
	return e.Join(parts...)
}

func (e *Export) bounded(v onnx.Value) onnx.Value { return e.Clamp(v, e.Floats(-far), e.Floats(far)) }

// changes returns the normalised change that followed each row but the last.
func (e *Export) changes() onnx.Value {
	m, rows := e.m, e.m.History()
	states := e.Slice(e.rows, -1, 0, m.states)
	moved := e.Op("Sub", e.Slice(states, 1, 1, rows), e.Slice(states, 1, 0, rows-1))
	if len(m.angles) > 0 {
		turn := make([]float64, m.states)
		for _, s := range m.angles {
			turn[s] = 2 * math.Pi
		}
		moved = e.Op("Sub", moved, e.Op("Mul", e.Op("Round", e.Op("Div", moved, e.Floats(2*math.Pi))), e.Floats(turn...)))
	}
	return e.Op("Flatten", e.bounded(e.Op("Div", moved, e.Floats(m.norm.change...))))
}

// filtered returns the latent state of some variables, [variable][filter]. A filter is
// linear, so it is one weighted sum over its span.
func (e *Export) filtered(k kind, values onnx.Value, from, to int, index func(v, lag int) int) onnx.Value {
	filters, span := e.m.memory.Filters, e.m.memory.span()
	var picks []int64
	for v := from; v < to; v++ {
		for lag := 1; lag <= span; lag++ {
			picks = append(picks, int64(index(v, lag)))
		}
	}
	var weights []float32
	for lag := 1; lag <= span; lag++ {
		for _, tau := range filters {
			keep := math.Exp(-1 / tau)
			gain := 1 - keep
			if k == change {
				gain = math.Sqrt(1 - keep*keep)
			} else if lag == span {
				gain = 1 // it starts from rest at this input
			}
			weights = append(weights, float32(gain*math.Pow(keep, float64(lag-1))))
		}
	}
	past := e.With("Gather", onnx.Attributes{"axis": 1}, values, onnx.Constant(e.Graph, picks, to-from, span))
	return e.Op("Flatten", e.Op("MatMul", past, onnx.Constant(e.Graph, weights, span, len(filters))))
}
