package ensemble

import (
	"math"

	"github.com/wary/wary/internal/base/series"
)

// A trace holds the latent state at every row of the training data. Without it
// each row of each minibatch would run the filters over their whole span.
type trace struct {
	data   *series.Data
	latent [][]float32 // [episode][row][latent feature]
}

func (m *Model) trace(d *series.Data) {
	size, span := m.width()-m.latentAt, m.memory.span()
	if size == 0 {
		return
	}
	fade, rest := make([]float32, size), make([]float32, size)
	for i, f := range m.list[m.latentAt:] {
		fade[i] = float32(math.Exp(-float64(span) / m.memory.Filters[f.filter-1]))
	}
	m.traced = trace{data: d}
	for e, episode := range d.Episodes {
		w, steps := Window{episode.State, episode.Input}, d.Steps(e)
		latent := make([]float32, (steps+1)*size)
		m.rest(latent, 1, w, 0)
		for t := range steps {
			copy(latent[(t+1)*size:], latent[t*size:][:size])
			m.filter(latent[(t+1)*size:], 1, w, t)
		}
		// A prediction starts its filters from rest, a span earlier.
		for t := steps; t > span; t-- {
			m.rest(rest, 1, w, t-span)
			for i, then := range latent[(t-span)*size:][:size] {
				latent[t*size+i] -= fade[i] * (then - rest[i])
			}
		}
		m.traced.latent = append(m.traced.latent, latent)
	}
}

// loadStart is load for a row of the data.
func (b *batch) loadStart(row int, d *series.Data, at start) {
	if d != b.traced.data {
		b.load(row, at.window(d), int(at.t))
		return
	}
	b.loadWindow(row, at.window(d), int(at.t))
	size := b.width() - b.latentAt
	for i, v := range b.traced.latent[at.episode][int(at.t)*size:][:size] {
		b.x[(b.latentAt+i)*b.rows+row] = v
	}
}

// loadLatent runs the filters over their span, up to row t of w.
func (b *batch) loadLatent(row int, w Window, t int) {
	latent, from := b.x[b.latentAt*b.rows+row:], max(t-b.memory.span(), 0)
	b.rest(latent, b.rows, w, from)
	for ; from < t; from++ {
		b.filter(latent, b.rows, w, from)
	}
}

// rest sets a latent state, whose values lie stride apart, to that of a plant
// that has always been as in row t.
func (m *Model) rest(latent []float32, stride int, w Window, t int) {
	for i, f := range m.list[m.latentAt:] {
		if latent[i*stride] = 0; f.kind == level {
			latent[i*stride] = min(max(m.delayed(w, t, f.variable-m.states), -far), far)
		}
	}
}

// filter moves a latent state on from row t to the next.
func (m *Model) filter(latent []float32, stride int, w Window, t int) {
	width, taps := m.states+m.inputs, m.taps[len(m.taps)-2*len(m.memory.Filters):]
	for v := range width {
		side, value := 0, float32(0)
		if v < m.states {
			value = m.change(w.State, t, v)
		} else {
			side, value = 1, m.delayed(w, t, v-m.states)
		}
		value = min(max(value, -far), far)
		for at := v * stride; side < len(taps); side, at = side+2, at+width*stride {
			latent[at] = taps[side].keep*latent[at] + taps[side].gain*value
		}
	}
}
