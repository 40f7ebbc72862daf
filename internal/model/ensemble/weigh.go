package ensemble

import (
	"context"
	"slices"

	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/model/nn"
)

// rivals returns a linear model for each member: as it stands without the
// member's held-out rows, and with them. It is that of least squares, unless
// rollouts are safe and clearly improve on it.
func (r regression) rivals(ctx context.Context, o Options, d *series.Data, all []start) (heldOut, final []*nn.Net, err error) {
	m := r.linear(r.memory, r.problem.Model.Members)
	m.training.Rollout, m.traced = r.training.Rollout, r.traced
	v := m.newValidator(ctx, o, d, r, all, batchSize(len(all)))
	heldOut = clones(m.members)
	if l := (schedule{updates: 60, rollout: m.training.Rollout, first: 2e-3, last: 2e-3}); l.rollout > 1 {
		const hurdle = 0.02
		before := v.score()
		rounds, err := v.train(l, 10, func(float64) {})
		if err != nil {
			return nil, nil, err
		}
		if v.score() < before-hurdle {
			heldOut = clones(m.members)
			return heldOut, m.members, v.conclude(l, rounds)
		}
	}
	r.solve(r.system, m.members...)
	return heldOut, m.members, nil
}

// weigh returns, for each state, the networks' share of the prediction. The
// members' linear rivals have the rest. On a short log this is what keeps the
// ensemble from losing to a linear model.
func (v *validator) weigh(rivals []*nn.Net) (shares []float32) {
	const searched = 8 // more states than this stand or fall together
	// A network extrapolates worse than validation shows, so it must win by so much.
	hurdle := 0.1
	if v.ahead == 1 { // noise is most of a single step's error
		hurdle = 0.015
	}
	nets := clones(v.members)
	defer v.restore(nets)
	shares = slices.Repeat([]float32{1}, v.states)
	groups := slices.Collect(slices.Chunk(shares, 1))
	if v.states > searched {
		groups = [][]float32{shares}
	}
	for _, group := range groups {
		try := func(share float32) float64 {
			for s := range group {
				group[s] = share
			}
			v.restore(nets)
			v.blend(rivals, shares)
			return v.score() * float64(len(groups))
		}
		linear := try(0)
		if try(1) > linear-hurdle && try(0.5) > linear-hurdle {
			clear(group)
		}
	}
	return shares
}

// blend gives each member's linear rival its share of each state.
func (m *Model) blend(rivals []*nn.Net, shares []float32) {
	for i, member := range m.members {
		for s, share := range shares {
			member.Rescale(s, share, 0)
			for r := range 1 + m.width() {
				member.Last().Row(r)[s] += (1 - share) * rivals[i].Last().Row(r)[s]
			}
		}
	}
}

// isLinear reports whether the hidden layers have no share in a state.
func (m *Model) isLinear(state int) bool {
	last := m.members[0].Last()
	for r := 1 + m.width(); r <= last.In; r++ {
		if last.Row(r)[state] != 0 {
			return false
		}
	}
	return true
}
