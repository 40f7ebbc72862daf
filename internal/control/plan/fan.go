package plan

import (
	"math"

	"github.com/wary/wary/internal/base/kernel"
	"github.com/wary/wary/internal/base/seed"
	"github.com/wary/wary/internal/input/formula"
)

// A fan follows one sequence through every member, both without noise and under
// many draws of it, to see how uncertain the outcome is. The draws are the same
// at every decision, so that what they measure does not jitter.
type fan struct {
	scorer *scorer
	tile   *tile
	batch  *candidates
	noise  []float32 // [state][row]
	ids    []uint32

	// [step][value]; the values are the states, the limits' excesses, and the reward.
	scatter []scatter
	values  int
	members []float64 // [step][state][member], without noise
}

// A scatter sums up one value at one step. Each field is a mean over members.
type scatter struct {
	mean, square    float64 // without noise, about the first member's
	highest, origin float64
	bias            float64 // what noise adds
	aleatoric       float64 // the variance that it adds
}

func (c scatter) center() float64    { return c.origin + c.mean }
func (c scatter) epistemic() float64 { return max(c.square-c.mean*c.mean, 0) }

// Of a member's rows in a fan, the first two have no noise, and the rest have it
// in opposite pairs.
const fanRows, quietRows = 2 * kernel.Lanes, 2

func newFan(s *scorer) *fan {
	size := len(s.model.Scale) * s.model.Blocks * fanRows
	f := &fan{
		scorer: s, tile: newTile(s), batch: s.space.newCandidates(fanRows), noise: kernel.Make(size), ids: make([]uint32, size),
		values: len(s.objective.States) + s.objective.limits() + 1,
	}
	f.scatter = make([]scatter, s.space.horizon*f.values)
	f.members = make([]float64, s.space.horizon*len(s.objective.States)*s.model.Members)
	for i := range f.ids {
		f.ids[i] = uint32(i)
	}
	return f
}

func (f *fan) state(step, s int) scatter { return f.scatter[step*f.values+s] }
func (f *fan) limit(step, i int) scatter { return f.state(step, len(f.scorer.objective.States)+i) }
func (f *fan) reward(step int) scatter   { return f.state(step, f.values-1) }

// follow measures the first so many steps of a sequence.
func (f *fan) follow(u sequence, steps int) {
	s, t, o := f.scorer, f.tile, f.scorer.objective
	f.batch.setAll(u)
	clear(f.scatter[:steps*f.values])
	for first := 0; first < s.model.Members; first += s.model.Blocks {
		t.begin(f.batch, span{first, min(first+s.model.Blocks, s.model.Members)}, 1, span{0, fanRows})
		for step := range steps {
			t.advance(step)
			t.rollout.Scatter(t.inputs(), f.draw(first, step))
			t.arrive()
			into := f.scatter[step*f.values:][:f.values]
			for i := range o.States {
				f.add(&into[i], t.vars[o.NextState()+i])
				for block, member := range t.members {
					f.members[(step*len(o.States)+i)*s.model.Members+member] = at(t.vars[o.NextState()+i], block*fanRows)
				}
			}
			for i := range o.limits() {
				f.add(&into[len(o.States)+i], t.limit(step, i))
			}
			f.add(&into[f.values-1], t.stepReward())
		}
	}
}

func (f *fan) draw(member, step int) []float32 {
	noise := f.noise[:len(f.scorer.model.Scale)*f.tile.rows]
	kernel.Normal(noise, f.ids, seed.Mix(seed.Forecast, member, step))
	for row := 0; row < len(noise); row += fanRows {
		clear(noise[row:][:quietRows])
	}
	return noise
}

// add adds the tile's members to a scatter.
func (f *fan) add(c *scatter, v formula.Vec) {
	share := 1 / float64(f.scorer.model.Members)
	for block, member := range f.tile.members {
		quiet := at(v, block*fanRows)
		if member == 0 {
			c.origin = quiet
		}
		c.highest = max(c.highest, quiet-c.origin)
		c.mean += share * (quiet - c.origin)
		c.square += share * (quiet - c.origin) * (quiet - c.origin)
		for row := quietRows; row < fanRows; row++ {
			if miss := at(v, block*fanRows+row) - quiet; finite(miss) {
				c.bias += share * miss / (fanRows - quietRows)
				c.aleatoric += share * miss * miss / (fanRows - quietRows)
			}
		}
	}
}

// Paths are the states that a plan should lead to. Each slice is [step][state],
// from the state after the first action.
type Paths struct {
	Mean      []float64 // over the members
	Low, High []float64 // the ends of the 90% band
	Members   []float64 // [step][state][member]
}

// Paths predicts the states under the last plan, whose Input must not have
// changed. The slices are the Planner's. It allocates only when it is first
// called for a model.
func (pl *Planner) Paths() *Paths {
	const normal90 = 1.6448536269514722 // the half width of a standard normal's central 90%
	s, p := pl.scorer, &pl.paths
	if s.fan == nil {
		s.fan = newFan(s)
	}
	s.fan.follow(pl.warm, s.space.horizon)
	p.Mean, p.Low, p.High, p.Members = p.Mean[:0], p.Low[:0], p.High[:0], s.fan.members
	for step := range s.space.horizon {
		for i, state := range s.space.problem.States {
			c := s.fan.state(step, i)
			band := normal90 * math.Sqrt(c.epistemic()+c.aleatoric)
			if s.model.fitted != nil {
				band *= s.model.fitted.Widening(step+1, i)
			}
			possible := func(v float64) float64 {
				if state.Range == nil || state.Angle {
					return v
				}
				return min(max(v, state.Range[0]), state.Range[1])
			}
			p.Mean = append(p.Mean, possible(c.center()))
			p.Low, p.High = append(p.Low, possible(c.center()-band)), append(p.High, possible(c.center()+band))
		}
	}
	return p
}
