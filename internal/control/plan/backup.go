package plan

import (
	"math"
	"slices"

	"github.com/wary/wary/internal/base/kernel"
	"github.com/wary/wary/internal/base/seed"
	"github.com/wary/wary/internal/input/formula"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/internal/model/nn"
	"github.com/wary/wary/internal/model/valuenet"
)

// A backup's rows are [start][variation].
const (
	variations   = 8
	backupRows   = ensemble.MaxRows
	backupStarts = backupRows / variations
	backupSteps  = 8
)

// variationSpreads size the noise that each variation adds to the policy. The first
// has none, the second holds one draw throughout, and the rest come in opposite pairs.
var variationSpreads = [variations]float32{0, 1.5, 0.2, -0.2, 0.4, -0.4, 0.8, -0.8}

// The prices of a step past a limit, in units of reward, and of a unit of
// disagreement beyond what the data has.
const violationPenalty, uncertaintyPenalty = 10, 1

// temperature is that of the softmax over returns, in gaps between the best and the median.
const temperature = 0.5

// The disagreement at the edge of the data, and where the model is no guide at all.
const familiar, unknown = math.Ln2 / 2, 1.5

// A backupTask is some states to try in one member, and what came of them.
type backupTask struct {
	member  int
	starts  [backupStarts][]float64
	samples []valuenet.Sample
	ends    []pathEnd // from which the model can go on
	misses  []float64 // by how much the best return from a start exceeds its value
}

// A pathEnd is where the best path from a start led, and that path's return.
type pathEnd struct {
	state []float64
	worth float32
}

// A backup is one worker's space to follow the policy, and variations of it, for a
// few steps. The best return from a state is what the value should be there. The
// policy should move towards the variations that did well.
type backup struct {
	*tile
	iteration *policyIteration
	ensemble  *ensemble.Rollout
	steps     []backupStep
	expected  []float32 // [row]: the value at the start
	given     []float32 // [input][row]: the part of the starts that is not the model's
	taken     []float64 // [action][row]: the last actions
	white     []float32 // [action][row], then [state]
	noise     []float32 // [action][row]: coloured
	ids       []uint32
}

type backupStep struct {
	features       []float32 // [feature][row]
	policy, tried  []float32 // [action][row]: codes
	reward, ending []float32 // [row]; the reward becomes the return from this step on
}

// overshoot lets a variation's code pass its bounds, so that the policy can rest on them.
const overshoot = 1.2

func newBackup(it *policyIteration, t *tile) *backup {
	s, actions := t.scorer, len(t.objective.Actions)
	draws := actions*backupRows + nn.Pad(len(t.objective.States))
	t.guide, t.rollout, t.rows, t.term = newTileGuide(t, s.model.Members > 1), t.fast, backupRows, t.term[:backupRows]
	r := &backup{
		tile: t, iteration: it, ensemble: t.fast.(*ensemble.Rollout), expected: kernel.Make(backupRows), given: kernel.Make(it.layout.size * backupRows),
		taken: make([]float64, actions*backupRows), white: kernel.Make(draws), noise: kernel.Make(actions * backupRows), ids: independent(draws),
	}
	for i := 0; i < len(r.noise); i++ {
		if k := i % variations; k > 1 && k%2 == 1 {
			r.ids[i] = r.ids[i-1]
		}
	}
	for range backupSteps {
		lines := func(n int) []float32 { return kernel.Make(n * backupRows) }
		r.steps = append(r.steps, backupStep{lines(it.function.SampleSize() - actions - 1), lines(actions), lines(actions), lines(1), lines(1)})
	}
	return r
}

func (r *backup) run(task *backupTask, key uint64) {
	o, g := r.objective, r.guide
	r.begin(task)
	for i := range r.steps {
		step := &r.steps[i]
		copy(step.features, g.load(r.tile))
		if copy(step.policy, g.evaluator.Codes()); i == 0 && !r.scorer.canEnd {
			copy(r.expected, g.evaluator.Value())
		}
		kernel.Normal(r.white, r.ids, seed.Mix(key, i))
		r.vary(step, i == 0)
		copy(r.vars, r.vars[o.NextState():o.NextSetpoint()])
		copy(r.vars[o.PrevAction():], r.vars[o.Action():o.Disturbance()])
		r.act(task, step.tried, r.values[i%2])
		var noise []float32
		if r.scorer.model.Noisy {
			noise = r.white[len(r.noise):]
		}
		r.rollout.Step(r.inputs(), noise)
		r.readStates()
		r.earn(task, step)
	}
	g.load(r.tile)
	later := g.evaluator.Value()
	for _, step := range slices.Backward(r.steps) {
		for row, ending := range step.ending {
			if step.reward[row] += ending * float32(o.endReward(r.scorer.model)); ending < 1 {
				step.reward[row] += (1 - ending) * float32(g.discount) * later[row]
			}
		}
		later = step.reward
	}
	task.samples, task.ends, task.misses = task.samples[:0], task.ends[:0], task.misses[:0]
	for start := range task.starts {
		r.collect(task, start)
	}
}

// begin puts each row at its start. Disturbances and setpoints stay as they are there.
func (r *backup) begin(task *backupTask) {
	o, s := r.objective, r.guide.layout
	r.members = append(r.members[:0], task.member)
	r.rollout.Start(r.members, backupRows, r.scorer.in.Past, nil)
	for _, l := range o.Limits {
		r.rollout.Unfence(l.State, l.Sign)
	}
	for start, x := range task.starts {
		r.ensemble.Place(start*variations, (start+1)*variations, x[:s.previous])
	}
	r.readStates()
	given := r.guide.inputs
	for i := s.previous; i < s.size; i++ {
		given[i] = formula.Vec{X: r.given[i*backupRows:][:backupRows], Scale: 1, Offset: task.starts[0][i]}
		for row := range backupRows {
			v := task.starts[row/variations][i]
			if given[i].X[row] = float32(v - given[i].Offset); i < s.disturbances {
				r.taken[(i-s.previous)*backupRows+row] = v
			}
		}
	}
	copy(r.vars[o.Action():], given[s.previous:s.disturbances])
	copy(r.vars[o.Disturbance():], given[s.disturbances:])
	copy(r.vars[o.NextSetpoint():], given[s.setpoints:])
}

// vary adds noise to the policy. It is white at one start, and smoother at each of the next two.
func (r *backup) vary(step *backupStep, first bool) {
	keeps, fresh := [...]float32{0, 0.6, 0.96}, [...]float32{1, 0.8, 0.28}
	for i, code := range step.policy {
		colour, variation := i/variations%len(keeps), i%variations
		if first {
			r.noise[i] = r.white[i]
		} else if variation != 1 {
			r.noise[i] = keeps[colour]*r.noise[i] + fresh[colour]*r.white[i]
		}
		step.tried[i] = min(max(code+variationSpreads[variation]*r.noise[i], -overshoot), overshoot)
	}
}

// act turns codes into the actions that may follow the last ones.
func (r *backup) act(task *backupTask, codes, into []float32) {
	p := r.scorer.space.problem
	for k, coded := range r.iteration.function.Actions {
		a, line := &p.Actions[k], into[k*backupRows:][:backupRows]
		for row := range line {
			if a.MovingRange != nil {
				coded.Low, coded.High = p.ActionRange(k, task.starts[row/variations][r.guide.layout.setpoints:])
			}
			taken := &r.taken[k*backupRows+row]
			*taken = AllowedWithin(a, coded.Low, coded.High, coded.Decode(codes[k*backupRows+row]), *taken)
			line[row] = float32(*taken)
		}
		r.vars[r.objective.Action()+k] = formula.Vec{X: line, Scale: 1}
	}
}

// earn notes a step's reward, with what the guide adds to it, and its chance of ending.
func (r *backup) earn(task *backupTask, step *backupStep) {
	o, s, guide := r.objective, r.scorer, r.scorer.model.guide
	add := func(x []float32, scale float64) {
		kernel.Map2(kernel.Add, step.reward, kernel.Of(step.reward), kernel.Arg{X: x, Scale: float32(scale)})
	}
	kernel.Map(kernel.Copy, step.reward, r.stepReward().Arg())
	if r.done != nil {
		kernel.Map(kernel.IsNonZero, step.ending, r.done.Eval(r.vars, backupRows).Arg())
	} else {
		copy(step.ending, r.rollout.Ending())
	}
	for i := range o.limits() {
		if i >= len(o.Limits) {
			kernel.Map(kernel.Copy, r.term, r.inequalities[i-len(o.Limits)].Eval(r.vars, backupRows).Arg())
		}
		for row := 0; i < len(o.Limits) && row < backupRows; row++ {
			l := o.Limits[i]
			r.term[row] = float32(l.Sign * (at(r.vars[o.NextState()+l.State], row) - l.Bound(task.starts[row/variations][r.guide.layout.setpoints:])))
		}
		// The price rises steeply and then levels off, which keeps the value within a range that a network can fit.
		kernel.Clamp(r.term, kernel.Arg{X: r.term, Scale: float32(5 / s.units[i])}, 0, 3)
		add(r.term, -violationPenalty*(guide.unit+guide.Curiosity))
	}
	if s.model.Members == 1 {
		return
	}
	disagreement := r.stray[:backupRows]
	kernel.Map(kernel.Copy, disagreement, r.ensemble.Disagreement().Arg())
	if guide.Curiosity > 0 {
		add(disagreement, guide.Curiosity)
	} else { // stay out of places that the model only imagines (Yu et al. 2020)
		kernel.Map2(kernel.Max, r.term, kernel.Arg{X: disagreement, Scale: 1, Offset: -familiar}, kernel.Arg{})
		add(r.term, -uncertaintyPenalty*guide.unit)
	}
}

// collect makes samples of the best path from a start, for as long as it is likely to last.
func (r *backup) collect(task *backupTask, start int) {
	first := start * variations
	best, weights, ok := softmax(r.steps[0].reward[first:][:variations])
	if !ok {
		return
	}
	row, size, alive := first+best, r.iteration.function.SampleSize(), float32(1)
	task.misses = append(task.misses, float64(r.steps[0].reward[row]-r.expected[row]))
	room := make([]float32, 0, size*len(r.steps))
	for _, step := range r.steps {
		sample := room[len(room):]
		for i := row; i < len(step.features); i += backupRows {
			sample = append(sample, step.features[i])
		}
		for i := first; i < len(step.policy); i += backupRows {
			code := step.policy[i+best]
			for k, weight := range weights {
				if weight > 0 {
					code += weight * (step.tried[i+k] - step.policy[i+k])
				}
			}
			sample = append(sample, code)
		}
		if sample = append(sample, step.reward[row]); slices.ContainsFunc(sample, func(v float32) bool { return !finite(float64(v)) }) {
			return
		}
		task.samples, room = append(task.samples, sample), room[:len(room)+size]
		if alive *= 1 - step.ending[row]; alive < 0.3 {
			return
		}
	}
	if r.stray[:backupRows][row] < unknown {
		end := make([]float64, len(r.guide.inputs))
		for i, v := range r.guide.inputs {
			end[i] = at(v, row)
		}
		copy(end[r.guide.layout.disturbances:], task.starts[start][r.guide.layout.disturbances:])
		task.ends = append(task.ends, pathEnd{end, r.steps[0].reward[row]})
	}
}

// softmax returns the best of some returns, and their softmax. It is not ok if none is finite.
func softmax(returns []float32) (best int, weights [variations]float32, ok bool) {
	var valid [variations]float64
	n := 0
	for k, v := range returns {
		if finite(float64(v)) {
			if valid[n], n = float64(v), n+1; n == 1 || v > returns[best] {
				best = k
			}
		}
	}
	if n == 0 {
		return 0, weights, false
	}
	// The scale comes from the better half, which a variation that fails outright does not stretch.
	slices.Sort(valid[:n])
	scale, sum := temperature*(valid[n-1]-valid[(n-1)/2])+1e-30, float32(0)
	for k, v := range returns {
		if finite(float64(v)) {
			weights[k] = float32(math.Exp(float64(v-returns[best]) / scale))
			sum += weights[k]
		}
	}
	for k := range weights {
		weights[k] /= sum
	}
	return best, weights, true
}
