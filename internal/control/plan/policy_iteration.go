package plan

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/wary/wary/internal/base/seed"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/internal/model/valuenet"
)

// The size of a round of policy iteration.
const (
	tasksInRound   = 32
	updatesInRound = 24
	roundsKept     = 3 // whose samples the networks learn from
)

const (
	firstRounds  = 60 // and more for a long log
	stepsToRound = 5  // a refit has one round for so many real steps
	learningRate = 2e-3
	onwardShare  = 0.6 // of the starts, which come from where the last round ended
)

// A policyIteration fits a value and a policy inside the model, by rounds. In each, it
// tries the policy and some variations from many states (backup.go), and fits
// the networks to the best (Lowrey et al. 2019). Some states come from the data, and
// the rest from where earlier rounds ended, so that the value reaches beyond the data.
type policyIteration struct {
	scorer   *scorer
	layout   augmented
	function *valuenet.Function
	recorded [][]float64 // states in the data
	onward   []pathEnd   // of the last round
	rng      *rand.Rand

	backups []*backup // one to a worker
	key     uint64    // of the round
	tasks   [tasksInRound]backupTask
}

// fitValue returns the value for an origin. It goes on from the spec's previous
// one, if that had the same goal.
func (spec *GuideSpec) fitValue(ctx context.Context, g Guide, data *series.Data, origin valuenet.Origin, meanReward float64) (*valuenet.Function, error) {
	p, was := spec.Problem, spec.Previous
	it := &policyIteration{layout: newAugmented(p, spec.Objective, spec.Model), rng: seed.Rand(spec.Seed)}
	it.recorded = it.layout.inData(spec, data, meanReward)
	inputs, actions := it.layout.inputs(p, it.recorded, origin.Setpoints), policyActions(p, spec.Setpoints)

	rounds := min(firstRounds+data.Len()/20, 1000)
	if was == nil || was.Origin.Goal != origin.Goal || !was.Reads(inputs) {
		width := min(slices.Max(append([]int{64}, spec.Model.Problem().Model.Hidden...)), 128)
		it.function = valuenet.New(inputs, actions, []int{width, width}, meanReward/(1-discountFor(p)), g.unit, it.rng)
	} else if it.function = was.Rescaled(inputs); slices.Equal(was.Origin.Setpoints, origin.Setpoints) {
		if was.Origin.Model == origin.Model {
			return was, nil
		}
		rounds = min(max((origin.Step-was.Origin.Step)/stepsToRound, 8), rounds)
	}
	it.function.Origin, it.function.Actions, g.Value = origin, actions, it.function
	it.prepare(spec, g, data)

	trainer := valuenet.NewTrainer(it.function, g.unit, seed.Mix(spec.Seed, 1))
	var lately [roundsKept][]valuenet.Sample
	for round := range rounds {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		it.key = seed.Mix(spec.Seed, 2, round)
		lately[round%roundsKept] = it.round()
		done := float64(round+1) / float64(rounds)
		samples := slices.Concat(lately[:]...)
		if !it.scorer.canEnd {
			it.function.Raise(samples, it.shortfall()/2)
		}
		trainer.Train(spec.Pool, samples, updatesInRound, learningRate*min(1, float64(round+1)/3, 2.1-2*done))
		if spec.Progress != nil {
			spec.Progress(done)
		}
	}
	return it.function, nil
}

// prepare gives each worker a backup. They borrow a scorer's tiles, for the rollouts
// and the formulas.
func (it *policyIteration) prepare(spec *GuideSpec, g Guide, data *series.Data) {
	s := newScorer(spec.Objective, newSpace(spec.Problem, 1), Learned(spec.Model).Guided(g), 0, spec.Pool)
	e := slices.IndexFunc(data.Episodes, func(e series.Episode) bool { return len(e.Input) > 0 })
	input := data.Input(e, 0)
	s.in = &Input{
		Past: ensemble.Window{State: data.State(e, 0), Input: input}, Previous: input[:len(spec.Problem.Actions)],
		Disturbance: input[len(spec.Problem.Actions):], Setpoint: slices.Repeat(spec.Setpoints, 2),
	}
	s.measureLimits()
	it.scorer = s
	for _, t := range s.tiles {
		it.backups = append(it.backups, newBackup(it, t))
	}
}

// round returns what the networks should learn next.
func (it *policyIteration) round() (samples []valuenet.Sample) {
	for i := range it.tasks {
		task := &it.tasks[i]
		task.member = it.rng.IntN(it.scorer.model.Members)
		for k := range task.starts {
			task.starts[k] = it.start()
		}
	}
	it.scorer.pool.Do(len(it.tasks), it)
	it.onward = it.onward[:0]
	for _, task := range it.tasks {
		samples, it.onward = append(samples, task.samples...), append(it.onward, task.ends...)
	}
	return samples
}

// shortfall estimates by how much the value is too low everywhere, where no episode ends.
// Rounds alone would take off only a few hundredths of that each, and meanwhile it would
// tilt the value, since samples late in a path have less of it taken off than early ones.
func (it *policyIteration) shortfall() float64 {
	var misses []float64
	for i := range it.tasks {
		misses = append(misses, it.tasks[i].misses...)
	}
	if misses == nil {
		return 0
	}
	return stat.Mean(misses, nil) / (1 - math.Pow(discountFor(it.scorer.space.problem), backupSteps))
}

// start draws a state.
func (it *policyIteration) start() []float64 {
	if n := len(it.onward); n > 0 && it.rng.Float64() < onwardShare {
		i, rival := it.rng.IntN(n), it.rng.IntN(n)
		if it.onward[rival].worth > it.onward[i].worth { // follow what is promising further
			i = rival
		}
		x := it.onward[i].state
		it.onward[i], it.onward = it.onward[n-1], it.onward[:n-1]
		return x
	}
	x := slices.Clone(it.recorded[it.rng.IntN(len(it.recorded))])
	for i, ends := range it.function.Origin.Setpoints { // the ends are the likeliest to be asked for
		share := min(max(1.2*it.rng.Float64()-0.1, 0), 1)
		x[it.layout.setpoints+i] = (1-share)*ends[0] + share*ends[1]
	}
	return x
}

// Run does one task of a round.
func (it *policyIteration) Run(worker, task int) {
	it.backups[worker].run(&it.tasks[task], seed.Mix(it.key, task))
}
