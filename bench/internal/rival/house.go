package rival

import (
	"cmp"
	"math"
	"slices"

	"github.com/wary/wary/internal/input/process"
)

// scheduler solves the house's mixed-integer programme by dynamic programming,
// on the true equations and over the next day. It keeps the least margin from
// the limits that holds them in every tuning episode.
func scheduler(p *process.Plant) Rival {
	r := Rival{Name: "DP", Settings: []string{"margin"}}
	r.New = func(margin []float64) process.Controller { return newHouse(p, margin[0]).decide }
	r.Tune = func() []float64 {
		margin := []float64{0}
		for margin[0] < 0.5 && slices.ContainsFunc(tuningSeeds, func(seed uint64) bool { return p.Test(seed, r.New(margin)).Outside > 0 }) {
			margin[0] += 0.05
		}
		return margin
	}
	return r
}

type house struct {
	*filter
	low, high float64
	horizon   int

	spell process.Spell
	plan  []float64 // the actions until the next search
}

func newHouse(p *process.Plant, margin float64) *house {
	prob := p.Problem()
	limit := prob.States[0].Limit
	return &house{filter: newFilter(p, 0), low: limit[0].Value + margin, high: limit[1].Value - margin, horizon: prob.Planner.Horizon}
}

const replan = 4 // steps

func (h *house) decide(r process.Reading) []float64 {
	h.observe(r)
	h.spell.Add(r.Applied[0])
	if len(h.plan) == 0 {
		best := h.search(r)
		h.plan = best.first[:]
	}
	action := h.plan[:1]
	h.plan = h.plan[1:]
	return action
}

// A path is a schedule so far, and where it leads.
type path struct {
	z     [4]float64 // the filter's: air, slab and the upset's two parts
	cost  float64    // in prices paid
	first [replan]float64
	last  float64
	spell process.Spell
}

// search extends every path by each action that is allowed. Of those that reach
// nearly the same state it keeps one: the cheapest, allowing for the heat stored.
func (h *house) search(r process.Reading) path {
	const (
		airCell, slabCell = 0.2, 0.1 // K
		discomfort        = 50       // the price of a step 1 K outside
		stored            = 0.5      // the worth of 1 K in the slab, roughly
	)
	worth := func(p *path) float64 { return stored*p.z[1] - p.cost }
	drive, input := h.plant.Drives[0], slices.Clone(h.input)
	paths, next := []path{{z: [4]float64(h.z), last: r.Applied[0], spell: h.spell}}, []path(nil)
	cells := map[[3]int]int{}
	var p path // outside the loop, to stay off the heap
	for t := range h.horizon {
		for i, forecast := range r.Disturbance {
			input[1+i] = forecast[t]
		}
		clear(cells)
		for i := range 2 * len(paths) {
			p, input[0] = paths[i/2], float64(i%2)
			if input[0] != p.last && !p.spell.MayEnd(drive) {
				continue
			}
			h.step(p.z[:], input)
			excess := max(0, h.low-p.z[0], p.z[0]-h.high)
			if excess > 0.5 && len(next) > 0 {
				continue
			}
			p.cost += input[0]*r.Setpoint[0][t] + discomfort*excess
			p.last = input[0]
			p.spell.Add(p.last)
			if t < replan {
				p.first[t] = p.last
			}
			cell := [3]int{int(math.Floor(p.z[0] / airCell)), int(math.Floor(p.z[1] / slabCell)), 2*p.spell.Left(drive) + i%2}
			if rival, taken := cells[cell]; !taken {
				cells[cell], next = len(next), append(next, p)
			} else if worth(&p) > worth(&next[rival]) {
				next[rival] = p
			}
		}
		paths, next = next, paths[:0]
	}
	return slices.MinFunc(paths, func(a, b path) int { return cmp.Compare(a.cost, b.cost) })
}
