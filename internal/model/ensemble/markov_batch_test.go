package ensemble

import (
	"fmt"
	"slices"
	"testing"
)

func TestFollowIsStepInEveryRow(t *testing.T) {
	const rows, steps = MaxRows + 3, 9
	d := spin(1, 1, rows+steps)
	eachKind(t, d, func(t *testing.T, m *Model, memory Memory) {
		k := m.NewMarkov()
		own, shared := k.Size()
		n := own + shared
		p := Paths{X: make([]float64, rows*n), State: make([]float64, rows*steps*m.states)}
		for row := range rows {
			k.Load(p.X[row*n:], upTo(d, row))
			p.Input = append(p.Input, d.Slice(0, row, row+steps).Input...)
		}
		starts := slices.Clone(p.X)
		k.Follow(1, p, rows, steps)
		for _, row := range []int{0, 17, MaxRows - 1, rows - 1} {
			x := starts[row*n:][:n]
			for step := range steps {
				k.Step(1, x, d.Input(0, row+step), nil, x)
				for s := range m.states {
					near(t, fmt.Sprintf("%+v: row %d, state %d", memory, row, s), p.State[(row*steps+step)*m.states+s], x[s], 1e-4)
				}
			}
			for i, want := range x {
				near(t, fmt.Sprintf("%+v: row %d, x[%d] at the end", memory, row, i), p.X[row*n+i], want, 1e-3)
			}
		}
	})
}
