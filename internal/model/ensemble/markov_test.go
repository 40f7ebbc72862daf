package ensemble

import (
	"fmt"
	"slices"
	"testing"

	"github.com/wary/wary/internal/base/kernel"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/input/formula"
	"github.com/wary/wary/internal/model/nn"
)

func TestMarkovJacobian(t *testing.T) {
	defer kernel.Use("go")()
	const h, inputs = 1e-3, 2
	d := spin(1, 1, 60)
	eachKind(t, d, func(t *testing.T, m *Model, memory Memory) {
		k := m.NewMarkov()
		own, shared := k.Size()
		n := own + shared
		at, a, b := make([]float64, n, n+inputs), make([]float64, n*n), make([]float64, n*inputs)
		k.Load(at, upTo(d, 30))
		at = append(at, d.Input(0, 30)...)
		k.Jacobian(1, at[:n], at[n:], a, b)
		step := func(j int, by float64) []float64 {
			x := slices.Clone(at)
			x[j] += by
			k.Step(1, x[:n], x[n:], nil, x[:n])
			return x
		}
		for j := range at {
			above, below := step(j, h), step(j, -h)
			for i := range n {
				got := slices.Concat(a[i*n:][:n], b[i*inputs:][:inputs])[j]
				near(t, fmt.Sprintf("%+v: the slope of %d in %d", memory, i, j), got, (above[i]-below[i])/(2*h), 1e-3)
			}
		}
	})
}

// Planning, forecasting, probing and regulating take four paths through the same networks.
func TestEveryPathAgrees(t *testing.T) {
	const from, steps = 5, 6
	d := spin(1, 1, 80)
	eachKind(t, d, func(t *testing.T, m *Model, memory Memory) {
		forecast := m.Forecast(pool.New(1), d, []Row{{0, from}}, steps)[0].Members[1]
		for _, precision := range []nn.Precision{nn.Float32, nn.BF16, nn.Int16} {
			r, k, w := m.NewRollout(1).In(precision), m.NewMarkov(), upTo(d, from)
			own, shared := k.Size()
			x := make([]float64, own+shared)
			k.Load(x, w)
			r.Start([]int{1}, 2*kernel.Lanes, w, nil)
			for step := range steps {
				input := d.Input(0, from+step)
				r.Step([]formula.Vec{{Offset: input[0]}, {Offset: input[1]}}, nil)
				k.Step(1, x, input, nil, x)
				want := next(m, 1, w)
				for s := range want {
					near(t, fmt.Sprintf("%+v: the forecast", memory), forecast[2*step+s], want[s], 1e-4)
					near(t, fmt.Sprintf("%+v: the state-space form", memory), x[s], want[s], 1e-4)
				}
				for i := range x {
					near(t, fmt.Sprintf("%+v: the rollout's entry %d", memory, i), first(r.Markov(i)), x[i], 0.03)
				}
				w = Window{slices.Concat(w.State, want), slices.Concat(w.Input, d.Input(0, from+step+1))}
			}
		}
	})
}
