package ensemble

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/model/nn"
)

// A validator trains an ensemble under cross-validation. Each member holds out
// a different fold of the blocks of time, so that even a short log validates on
// all of its rows, at no more cost than training the members.
type validator struct {
	*trainer
	data   *series.Data
	held   [][]start // [member]
	linear []*nn.Net // each member as it began
	best   []*nn.Net
}

func (m *Model) newValidator(ctx context.Context, o Options, d *series.Data, all []start, batch int) *validator {
	m.randomize(o.Seed, faint)
	v := &validator{trainer: m.newTrainer(ctx, o, batch, max(judged, m.training.Rollout)), data: d}
	for i, l := range v.learners {
		rest, held := split(all, i)
		m.fitLinear(d, rest, l.net)
		l.use(d, rest)
		v.held = append(v.held, atMost(held, 192))
		v.linear, v.best = append(v.linear, l.net.Clone()), append(v.best, l.net.Clone())
		for r := 1 + m.width(); r <= l.net.Last().In; r++ {
			clear(v.linear[i].Last().Row(r)[:m.states])
		}
	}
	return v
}

// train repeats a schedule until it stops helping, leaves the weights of its best
// round in place, and returns that round's number.
func (v *validator) train(l schedule, rounds int, progress func(float64)) (best int, err error) {
	const patience = 6
	trained := v.members
	v.members = nil
	for _, member := range v.learners { // an average of recent weights is steadier than the last
		member.average = member.net.Clone()
		v.members = append(v.members, member.average)
	}
	least := math.Inf(1)
	for round := 1; round <= min(rounds, best+patience) && err == nil; round++ {
		err = v.trainer.train(l)
		if miss := v.score(); miss < least {
			best, least = round, miss
			for i, net := range v.members {
				copy(v.best[i].W, net.W)
			}
		}
		progress(float64(round) / float64(rounds))
	}
	v.members = trained
	for i, member := range v.learners {
		member.average = nil
		copy(member.net.W, v.best[i].W)
	}
	return best, err
}

// chooseTrusted finds the states for which the networks validate clearly better
// than the linear models, and leaves the other states to those. On a short log
// this is what keeps the ensemble from losing to a linear model.
func (v *validator) chooseTrusted() (trusted []bool) {
	const hurdle = 0.1 // a network extrapolates worse than validation shows, so it must win by this share
	const searched = 8 // more states than this stand or fall together
	trusted = slices.Repeat([]bool{true}, v.states)
	groups := slices.Collect(slices.Chunk(trusted, 1))
	if v.states > searched {
		groups = [][]bool{trusted}
	}
	with := v.score()
	for _, group := range groups {
		clear(group)
		v.combine(v.best, trusted)
		if without := v.score(); without < with+hurdle/float64(len(groups)) {
			with = without
			continue
		}
		for s := range group {
			group[s] = true
		}
	}
	v.combine(v.best, trusted)
	return trusted
}

// combine sets each member to a network, with its linear model for the states
// that are not trusted.
func (v *validator) combine(nets []*nn.Net, trusted []bool) {
	for i, member := range v.members {
		copy(member.W, nets[i].W)
		for r := range 1 + member.Last().In {
			for s, keep := range trusted {
				if !keep {
					member.Last().Row(r)[s] = v.linear[i].Last().Row(r)[s]
				}
			}
		}
	}
}

// conclude ends validation, with a last schedule on all of the rows.
func (v *validator) conclude(l schedule, all []start, trusted []bool) error {
	v.combine(v.best, nil)
	v.use(v.data, all)
	if err := v.trainer.train(l); err != nil {
		return err
	}
	// Centre the linear models on the one that fits all rows, and keep their spread.
	whole := v.newNet()
	v.fitLinear(v.data, all, whole)
	for r := range 1 + v.width() {
		for s, gap := range whole.Last().Row(r)[:v.states] {
			for _, net := range v.linear {
				gap -= net.Last().Row(r)[s] / float32(len(v.linear))
			}
			for _, net := range v.linear {
				net.Last().Row(r)[s] += gap
			}
		}
	}
	v.combine(v.members, trusted)
	return nil
}

func (v *validator) score() float64 { return stat.Mean(v.scores(), nil) }

// scores returns the logarithm of each member's RMS error on its held-out rows,
// averaged over states and the steps of a rollout. An error that is tiny beside a
// state's own change counts as none.
func (v *validator) scores() (scores []float64) {
	for member, held := range v.held {
		var score moments
		alone := &Model{features: v.features, heads: v.heads, problem: v.problem, norm: v.norm, members: v.members[member : member+1]}
		squares, counts := make([]float64, judged*v.states), make([]float64, judged*v.states)
		for i, f := range alone.forecast(v.pool, v.data, held, judged, 1) {
			truth := held[i].window(v.data).State[(int(held[i].t)+1)*v.states:]
			for j, mean := range f.Mean {
				miss := v.Difference(j%v.states, mean, truth[j]) / v.norm.change[j%v.states]
				squares[j] += miss * miss
				counts[j]++
			}
		}
		for j, n := range counts {
			if floor := errorFloor * float64(1+j/v.states); n > 0 {
				score.add(math.Log(squares[j]/n+floor*floor) / 2)
			}
		}
		if math.IsNaN(score.mean) {
			score.mean = math.Inf(1)
		}
		scores = append(scores, score.mean)
	}
	return scores
}
