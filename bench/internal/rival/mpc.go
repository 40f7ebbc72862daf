package rival

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/wary/wary/internal/input/process"
)

// knots are the steps ahead at which a plan is free. It is linear between them.
var knots = []int{0, 1, 2, 3, 4, 6, 8, 11, 15, 20, 27, 36, 48, 64, 90, 120}

// predictive is offset-free nonlinear MPC on the true equations, with the
// problem's own reward. What is tuned is how fast its filter follows a fault.
func predictive(p *process.Plant) Rival {
	r := Rival{Name: "MPC", Settings: []string{"drift"}}
	r.New = func(drift []float64) process.Controller { return newMPC(p, drift[0], knots).decide }
	r.Tune = func() []float64 {
		var drifts [][]float64
		for _, drift := range []float64{0, 0.03, 0.1, 0.3, 1, 3} {
			drifts = append(drifts, []float64{drift})
		}
		return meanOf(p, r.New, cost).best(drifts...)
	}
	return r
}

// An mpc improves its plan by one Gauss-Newton step a decision, within the
// actions' ranges (Diehl's real-time iteration).
type mpc struct {
	*filter
	knots           []int
	plan, low, high []float64 // [knot][action]
	moveScale       []float64 // the root of each action's weight

	jacobian *mat.Dense // of the residuals
	hessian  mat.SymDense
}

func newMPC(p *process.Plant, drift float64, knots []int) *mpc {
	m := &mpc{filter: newFilter(p, drift), knots: knots}
	actions := p.Problem().Actions
	for range knots {
		for a, d := range p.Drives {
			m.plan, m.low, m.high = append(m.plan, d.Rest), append(m.low, actions[a].Range[0]), append(m.high, actions[a].Range[1])
		}
	}
	for a := range actions {
		m.moveScale = append(m.moveScale, math.Sqrt(p.MoveWeight(a)))
	}
	m.jacobian = mat.NewDense(slices.Max(knots)*(len(p.Loops)+len(actions)), len(m.plan), nil)
	return m
}

func (m *mpc) decide(r process.Reading) []float64 {
	const relinearise = 5 // steps
	m.observe(r)
	if m.t%relinearise == 1 {
		fd.Jacobian(m.jacobian, func(into, plan []float64) { m.residuals(into, plan, r) }, m.plan, &fd.JacobianSettings{Step: 1e-5})
		m.hessian.SymOuterK(1, m.jacobian.T())
	}
	residuals := mat.NewVecDense(m.jacobian.RawMatrix().Rows, nil)
	m.residuals(residuals.RawVector().Data, m.plan, r)
	var gradient mat.VecDense
	gradient.MulVec(m.jacobian.T(), residuals)
	room := func(bound []float64) []float64 { return floats.SubTo(make([]float64, len(bound)), bound, m.plan) }
	floats.Add(m.plan, boxQP(&m.hessian, &gradient, room(m.low), room(m.high)))
	return m.plan[:len(m.moveScale)]
}

// residuals follows a plan, and lists the errors and moves whose squares are its cost.
func (m *mpc) residuals(into, plan []float64, r process.Reading) {
	into = into[:0]
	z, input, actions := slices.Clone(m.z), slices.Clone(m.input), len(m.moveScale)
	copy(input, r.Applied)
	for k, from := range m.knots[:len(m.knots)-1] {
		steps := m.knots[k+1] - from
		for t := range steps {
			for a, scale := range m.moveScale {
				first, last := plan[k*actions+a], plan[(k+1)*actions+a]
				action := first + (last-first)*float64(t)/float64(steps)
				into, input[a] = append(into, scale*(action-input[a])), action
			}
			m.step(z, input)
			for i, loop := range m.plant.Loops {
				into = append(into, z[loop.State]-r.Setpoint[i][0])
			}
		}
	}
}
