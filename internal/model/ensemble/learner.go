package ensemble

import (
	"math"
	"math/rand/v2"
	"sync"

	"github.com/wary/wary/internal/base/kernel"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/model/nn"
)

const (
	outlier    = 4    // an error past this many RMS errors pulls no harder (Huber)
	laterSteps = 4    // the weight of all of a rollout's later steps, against 1 for its first
	errorFloor = 0.02 // a normalised error this small earns no more weight
)

// A learner trains one member. The loss is the beta-NLL of a step (Seitzer et
// al. 2022, beta = 1/2) or its squared error, plus the squared error of each
// later step of a rollout. Each error is measured against its own running RMS,
// so that no state or horizon drowns out the others.
type learner struct {
	sync.Mutex
	*Model
	member  int
	net     *nn.Net
	average *nn.Net // of recent weights; nil if not wanted
	adam    *nn.Adam
	tape    *nn.Tape
	rng     *rand.Rand
	data    *series.Data
	pool    []start // what this member may draw
	endings []start // those of pool that terminate
	updates int

	rows   int
	drawn  []start
	steps  []unrolled
	square []float32 // [step][state]: running mean of the squared error
	dz     []float32 // [state][row]: gradient at the state
	dnext  []float32 // [feature][row]: gradient at the next step's features
	dmoved []float32 // [state][row]: gradient at the change of state
	std    []float32
	share  []float32
}

// unrolled is one step of a training rollout.
type unrolled struct {
	batch
	pass *nn.Pass
	out  []float32
	miss []float32 // [state][row]: error of the state after it, in typical changes
}

func (m *Model) newLearner(net *nn.Net, rng *rand.Rand, rows, rollout int) *learner {
	size := m.states * rows
	l := &learner{
		Model: m, net: net, adam: nn.NewAdam(net), tape: nn.NewTape(net, rows), rng: rng,
		rows: rows, drawn: make([]start, rows), square: make([]float32, rollout*m.states),
		dz: kernel.Make(size), dmoved: kernel.Make(size), dnext: kernel.Make(m.width() * rows), std: kernel.Make(size), share: kernel.Make(size),
	}
	precise := m.newPrecise(rows)
	for range rollout {
		pass := nn.NewPass(net, rows, true)
		b := batch{Model: m, rows: rows, x: pass.Input(), z: kernel.Make(size), eval: m.newEvaluation(rows, precise)}
		l.steps = append(l.steps, unrolled{batch: b, pass: pass, miss: kernel.Make(size)})
	}
	return l
}

// use sets the transitions that the member learns from.
func (l *learner) use(d *series.Data, starts []start) {
	l.data, l.pool, l.endings = d, starts, nil
	if l.problem.Model.Resample {
		l.pool = make([]start, len(starts))
		for i := range l.pool {
			l.pool[i] = starts[l.rng.IntN(len(starts))]
		}
	}
	if l.ending > 0 {
		for _, s := range l.pool {
			if s.terminates(d) {
				l.endings = append(l.endings, s)
			}
		}
	}
}

// draw picks a minibatch. A failure is rare and matters most, so a few rows are
// kept for those, and a few for the newest transitions, where the plant now is.
func (l *learner) draw(newest int) {
	for row := range l.drawn {
		from := l.pool
		switch {
		case row%16 == 0 && len(l.endings) > 0:
			from = l.endings
		case row%8 == 1 && newest > 0 && !l.problem.Model.Resample:
			from = from[max(len(from)-newest, 0):]
		}
		l.drawn[row] = from[l.rng.IntN(len(from))]
	}
}

// gradient leaves in l.adam.Grad the gradient of the loss on rollouts of so
// many steps from the drawn starts.
func (l *learner) gradient(rollout int) {
	steps := l.steps[:rollout]
	for k := range steps {
		l.forward(k)
	}
	clear(l.dz)
	clear(l.dnext)
	for k := rollout - 1; k >= 0; k-- {
		l.backward(k, rollout)
	}
}

func (l *learner) forward(k int) {
	u, size := &l.steps[k], l.states*l.rows
	if k == 0 {
		clear(u.miss)
	} else {
		before := &l.steps[k-1]
		u.advance(&before.batch, before.out)
		if copy(u.miss, before.miss); u.eval != nil {
			copy(u.eval.given, before.eval.given)
		}
	}
	for row, at := range l.drawn {
		w, t := at.window(l.data), int(at.t)+k
		if k == 0 {
			u.loadStart(row, l.data, at)
		}
		if t >= int(at.end) {
			continue // it coasts on whatever inputs are there, and counts for nothing
		}
		u.loadInput(row, w, t)
		for s := range l.states {
			u.miss[s*l.rows+row] -= l.change(w.State, t, s)
		}
	}
	u.evaluate(l.member)
	u.encode()
	u.out = u.pass.Forward(l.net)
	u.addKnown(u.out)
	kernel.Map2(kernel.Add, u.miss, kernel.Of(u.miss), kernel.Of(u.out[:size]))

	counted := 0
	for row, at := range l.drawn {
		if int(at.t)+k < int(at.end) {
			counted++
			continue
		}
		for s := range l.states {
			u.miss[s*l.rows+row] = 0
		}
	}
	for s := range l.states {
		miss, square := u.line(u.miss, s), &l.square[k*l.states+s]
		now := kernel.Dot(miss, miss) / float32(counted)
		switch {
		case !(now < math.MaxFloat32):
		case *square == 0:
			*square = now
		default:
			*square += 0.03 * (min(now, 10**square+errorFloor) - *square)
		}
	}
}

func (l *learner) rms(k, s int) float32 {
	return float32(math.Sqrt(float64(l.square[k*l.states+s]) + errorFloor*errorFloor))
}

// backward carries the gradient through step k. On entry dz and dnext hold
// what the later steps make of the state and the memory that step k leaves.
func (l *learner) backward(k, rollout int) {
	u, size := &l.steps[k], l.states*l.rows
	dout := l.tape.Output()
	clear(dout[size : l.outputs*l.rows])
	for s := 0; s < l.states && k > 0; s++ {
		d, dz, rms := u.line(dout, s), u.line(l.dz, s), l.rms(k, s)
		kernel.Clamp(d, kernel.Arg{X: u.line(u.miss, s), Scale: 1 / rms}, -outlier, outlier)
		weight := l.rms(0, s) / rms / l.stride(s) * laterSteps / float32(rollout)
		kernel.Map2(kernel.Add, dz, kernel.Of(dz), kernel.Arg{X: d, Scale: weight})
	}
	u.advanceBackward(dout[:size], l.dz, l.dnext)
	if k == 0 {
		l.firstStep(dout)
	}
	u.addKnownBackward(dout, l.dmoved)
	l.tape.Backward(l.net, u.pass)
	l.tape.Weights(l.adam.Grad, l.net, u.pass, k < rollout-1)
	if k > 0 {
		dx := l.tape.Inputs(l.net)
		dz := u.encodeBackward(dx)
		u.evaluateBackward(l.member, l.dmoved, dx)
		kernel.Map2(kernel.Add, l.dz, kernel.Of(l.dz), kernel.Of(dz))
		u.rememberBackward(l.dnext, dx, nil)
		copy(l.dnext, dx)
	}
}

// firstStep adds the gradient of the one-step losses, where every input is real.
func (l *learner) firstStep(dout []float32) {
	u, size := &l.steps[0], l.states*l.rows
	if l.gaussian {
		deviation(l.std, l.share, u.out[size:2*size])
		for i, std := range l.std {
			z := u.miss[i] / std
			dout[i] += min(max(u.miss[i]/(std+errorFloor), -outlier), outlier)
			slope := (logVarMax - logVarMin) * l.share[i] * (1 - l.share[i])
			dout[size+i] = 0.5 * (1 - min(z*z, 100)) * slope * min(std, l.rms(0, i/l.rows))
		}
	} else {
		for s := range l.states {
			d := u.line(dout, s)
			kernel.Map2(kernel.Add, d, kernel.Of(d), kernel.Arg{X: u.line(u.miss, s), Scale: 1 / l.rms(0, s)})
		}
	}
	if l.reward == 0 && l.ending == 0 {
		return
	}
	const headWeight = 4
	for row, at := range l.drawn {
		if reward := l.runningReward(&l.data.Episodes[at.episode], int(at.t)); l.reward > 0 && !math.IsNaN(reward) {
			i := l.reward*l.rows + row
			miss := u.out[i] - float32((reward-l.norm.reward[0])/l.norm.reward[1])
			dout[i] = headWeight * min(max(4*miss, -1), 1)
		}
		if l.ending > 0 {
			i := l.ending*l.rows + row
			dout[i] = headWeight / (1 + float32(math.Exp(float64(-u.out[i]))))
			if at.terminates(l.data) {
				dout[i] -= headWeight
			}
		}
	}
}
