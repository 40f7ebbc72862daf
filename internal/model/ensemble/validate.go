package ensemble

import (
	"context"
	"math"

	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/model/nn"
)

// A validator trains an ensemble under cross-validation. Each member holds out
// a different fold of the blocks of time, so that even a short log validates on
// all of its rows, at no more cost than training the members.
type validator struct {
	*trainer
	data  *series.Data
	all   []start
	held  [][]start // [member]
	ahead int       // steps over which it scores
	floor float64   // an error this small, in typical changes for each step, counts as none
}

// newValidator starts each member from the linear model of the rows that it
// does not hold out.
func (m *Model) newValidator(ctx context.Context, o Options, d *series.Data, whole regression, all []start, batch int) *validator {
	m.randomize(o.Seed, faint)
	v := &validator{
		trainer: m.newTrainer(ctx, o, batch, m.training.Rollout), data: d, all: all,
		ahead: min(judged, m.training.Rollout), floor: errorFloor,
	}
	regressed := affordable(all, m.width())
	for i, l := range v.learners {
		rest, held := split(all, i)
		_, unseen := split(regressed, i)
		whole.solve(whole.system.Without(m.system(d, unseen)), l.net)
		l.use(d, rest)
		v.held = append(v.held, atMost(held, max(192, 1024/v.ahead)))
	}
	return v
}

func clones(nets []*nn.Net) (copies []*nn.Net) {
	for _, net := range nets {
		copies = append(copies, net.Clone())
	}
	return copies
}

func (m *Model) restore(nets []*nn.Net) {
	for i, net := range nets {
		copy(m.members[i].W, net.W)
	}
}

// train repeats a schedule until it stops helping, leaves the weights of its best
// round in place, and returns that round's number.
func (v *validator) train(l schedule, rounds int, progress func(float64)) (best int, err error) {
	const patience = 4
	trained, kept := v.members, clones(v.members)
	v.members = clones(trained) // an average of recent weights is steadier than the last
	for i, member := range v.learners {
		member.average = v.members[i]
	}
	least := math.Inf(1)
	for round := 1; round <= min(rounds, best+patience) && err == nil; round++ {
		err = v.trainer.train(l)
		miss := v.score()
		if miss < least {
			best, least, kept = round, miss, clones(v.members)
		}
		progress(float64(round) / float64(rounds))
	}
	v.members = trained
	for _, member := range v.learners {
		member.average = nil
	}
	v.restore(kept)
	return best, err
}

// conclude ends validation. It trains on all of the rows for about as long as
// the schedule's best round took, while the learning rate falls to zero.
func (v *validator) conclude(l schedule, rounds int) error {
	l.updates, l.last = l.updates*max(rounds, 5), 0
	v.use(v.data, v.all)
	return v.trainer.train(l)
}

// alone returns a model of one member.
func (m *Model) alone(member int) *Model {
	return &Model{
		features: m.features, heads: m.heads, equations: m.equations, problem: m.problem, norm: m.norm, traced: m.traced,
		members: m.members[member : member+1], posterior: m.posterior.of(member, member+1),
	}
}

// score returns the logarithm of a member's RMS error on its held-out rows,
// averaged over members, states and the steps of a rollout.
func (v *validator) score() float64 {
	var score moments
	for member, held := range v.held {
		squares, counts := make([]float64, v.ahead*v.states), make([]float64, v.ahead*v.states)
		for i, f := range v.alone(member).forecast(v.pool, v.data, held, v.ahead, 1) {
			truth := held[i].window(v.data).State[(int(held[i].t)+1)*v.states:]
			for j, mean := range f.Mean {
				miss := v.Difference(j%v.states, mean, truth[j]) / v.norm.change[j%v.states]
				squares[j] += miss * miss
				counts[j]++
			}
		}
		for j, n := range counts {
			if floor := v.floor * float64(1+j/v.states); n > 0 {
				score.add(math.Log(squares[j]/n+floor*floor) / 2)
			}
		}
	}
	if math.IsNaN(score.mean) {
		return math.Inf(1)
	}
	return score.mean
}
