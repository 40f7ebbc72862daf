package formula

import (
	"maps"
	"math"
	"slices"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/onnx"
)

// onnxOperators holds the ops that ONNX has, with their numbers of operands.
var onnxOperators = map[op]struct {
	name     string
	operands int
}{
	opAdd: {"Add", 2}, opSub: {"Sub", 2}, opMul: {"Mul", 2}, opDiv: {"Div", 2}, opPow: {"Pow", 2}, opMin: {"Min", 2}, opMax: {"Max", 2},
	opAbs: {"Abs", 1}, opSqrt: {"Sqrt", 1}, opExp: {"Exp", 1}, opLog: {"Log", 1}, opSin: {"Sin", 1}, opTanh: {"Tanh", 1}, opFloor: {"Floor", 1},
}

// Export adds the system to a graph, and returns its results. They and the slots are of
// float64, have a last axis of 1, and broadcast against each other. It refuses the
// functions that search a table for what is nearest.
func (s *System) Export(g *onnx.Graph, slot func(int) onnx.Value) (results []onnx.Value, err error) {
	e, values := exporter{g}, make([]onnx.Value, len(s.tape))
	for i, n := range s.tape {
		x, y, cond := values[n.x], values[n.y], values[n.cond]
		switch {
		case n.op == opConstant:
			values[i] = e.number(n.value)
		case n.op == opVariable:
			values[i] = slot(n.slot)
		case n.op == opLength:
			values[i] = e.number(n.view.lookUp(opLength, 0, 0))
		case n.op == opInterpolate:
			values[i] = e.interpolate(n.view.shape, x)
		case n.view == nil:
			values[i] = e.apply(n.op, x, y, cond)
		default:
			return nil, bad.Input("the function %s cannot be exported, since it searches a table; give its value to the equations as a disturbance", n.function())
		}
	}
	for _, i := range s.results {
		results = append(results, values[i])
	}
	return results, nil
}

// function names the table function that made a node.
func (n *node) function() string {
	names := slices.Sorted(maps.Keys(tableFunctions))
	return names[slices.IndexFunc(names, func(name string) bool {
		return tableFunctions[name].op == n.op && tableFunctions[name].kind == n.view.kind
	})]
}

type exporter struct{ *onnx.Graph }

func (e exporter) number(v float64) onnx.Value { return onnx.Constant(e.Graph, []float64{v}, 1) }

// apply is [op.apply] on a graph.
func (e exporter) apply(o op, x, y, cond onnx.Value) onnx.Value {
	if same, ok := onnxOperators[o]; ok {
		return e.Op(same.name, []onnx.Value{x, y}[:same.operands]...)
	}
	zero := e.number(0)
	switch o {
	case opSelect:
		return e.Op("Where", e.Op("Equal", cond, zero), y, e.Op("Where", e.Op("Equal", cond, cond), x, cond))
	case opWithin:
		return e.Clamp(x, y, cond)
	case opSquare:
		return e.Op("Mul", x, x)
	case opCos: // ONNX Runtime has neither this nor Atan in float64
		return e.Op("Sin", e.Op("Add", x, e.number(math.Pi/2)))
	case opAtan:
		return e.Cast(e.Op("Atan", e.Cast(x, onnx.Float)), onnx.Double)
	case opWrap:
		turn := e.number(2 * math.Pi)
		return e.Op("Sub", x, e.Op("Mul", turn, e.Op("Floor", e.Op("Add", e.Op("Div", x, turn), e.number(0.5)))))
	case opSign:
		return e.Op("Sub", e.truth("Greater", x, zero), e.truth("Less", x, zero))
	case opGreater:
		return e.truth("Greater", x, y)
	case opAtLeast:
		return e.truth("GreaterOrEqual", x, y)
	case opEqual:
		return e.truth("Equal", x, y)
	case opUnequal:
		return e.Op("Sub", e.number(1), e.truth("Equal", x, y))
	}
	panic("formula: not an operation")
}

// truth is a comparison as a number, which is NaN if an operand is.
func (e exporter) truth(comparison string, x, y onnx.Value) onnx.Value {
	numbers := e.Op("And", e.Op("Equal", x, x), e.Op("Equal", y, y))
	return e.Op("Where", numbers, e.Cast(e.Op(comparison, x, y), onnx.Double), e.number(math.NaN()))
}

// interpolate is [shape.interpolate] on a graph. It counts the knots up to x, which
// numbers the piece that holds x. The two pieces beyond the ends are flat.
func (e exporter) interpolate(s *shape, x onnx.Value) onnx.Value {
	n := len(s.knots)
	slopes := make([]float64, n+1)
	for i := 1; i < n; i++ {
		if run := s.knots[i] - s.knots[i-1]; run > 0 {
			slopes[i] = (s.values[i] - s.values[i-1]) / run
		}
	}
	passed := e.Cast(e.Op("GreaterOrEqual", x, onnx.Constant(e.Graph, s.knots, n)), onnx.Float)
	piece := e.Cast(e.Op("ReduceSum", passed, e.Ints(-1)), onnx.Int64)
	of := func(values ...[]float64) onnx.Value {
		return e.Op("Gather", onnx.Constant(e.Graph, slices.Concat(values...), n+1), piece)
	}
	along := e.Op("Sub", e.Clamp(x, e.number(s.knots[0]), e.number(s.knots[n-1])), of(s.knots[:1], s.knots))
	return e.Op("Add", of(s.values[:1], s.values), e.Op("Mul", of(slopes), along))
}
