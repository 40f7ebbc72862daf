package plan

import (
	"cmp"
	"math"
	"slices"

	"github.com/wary/wary/internal/model/nn"
	"github.com/wary/wary/problem"
)

// Knots describe a sequence by a few of its entries: every step near at hand,
// and ever fewer further off. Between its knots a continuous action ramps, and a
// discrete one holds. So a long horizon adds few unknowns.
type knots struct {
	space   *space
	list    []knot    // in order of the first step that each affects
	between []between // [step][action]
	upTo    []int     // [step]: how many knots affect it or an earlier one
	runs    []run     // [action]
	last    []int     // [action]

	ramps, holds grid // of the continuous actions, and of the discrete
}

type knot struct {
	action, step int
	from, to     int // the steps that it affects
	before       int // the action's knot before this one, or -1
}

// between places an entry of a sequence between two knots.
type between struct {
	left, right int
	share       float32 // of the right one
}

// chooseKnots fills whole vectors with knots, or returns nil if the score has no
// gradient. A reward that reads no state is best at the limits, and needs more knots to follow them.
func chooseKnots(s *scorer) *knots {
	o, actions := s.objective, s.space.actions
	switched := func(i int) bool { return len(actions[i].Values) == 2 && o.reward != nil && o.reward.Uses(o.Action()+i) }
	discrete, slopes := 0, o.hasSlope()
	for i, a := range actions {
		if slopes = slopes || switched(i); len(a.Values) > 0 {
			discrete++
		}
	}
	each := 15
	if o.economic() {
		each = 31
	}
	continuous := max(len(actions)-discrete, 1)
	each = (nn.Pad(max(min(each*continuous, 47), 7*continuous)+1) - 1) / continuous
	k := newKnots(s.space, each, max(111/max(discrete, 1), 16))
	lanes := nn.Pad(len(k.list) + 1)
	recorded := s.space.horizon * s.particles * max(lanes*(len(o.States)+len(actions)), max(lanes, s.settings.Population)*o.limits())
	if !slopes || len(k.list) > mostKnots || recorded > mostRecorded {
		return nil
	}
	return k
}

// newKnots gives each continuous and each discrete action up to so many knots.
func newKnots(sp *space, continuous, discrete int) *knots {
	n := len(sp.actions)
	k := &knots{space: sp, between: make([]between, sp.size()), upTo: make([]int, sp.horizon), runs: make([]run, n), last: make([]int, n)}
	k.ramps, k.holds = newGrid(sp, continuous), newGrid(sp, discrete)
	k.place()
	return k
}

func (k *knots) reset() {
	copy(k.ramps.steps, k.ramps.ideal)
	copy(k.holds.steps, k.holds.ideal)
	k.place()
}

// shift moves the knots on by a step with the plan, which they so go on
// describing exactly. A held plan changes as it moves, and its knots stay.
func (k *knots) shift() {
	if k.space.hold == 1 {
		k.ramps.shift()
		k.holds.shift()
		k.place()
	}
}

// place lists the knots of the grids, and places every entry between them.
func (k *knots) place() {
	sp := k.space
	k.list = k.list[:0]
	for action, a := range sp.actions {
		ramps, steps := len(a.Values) == 0, k.holds.steps
		if ramps {
			steps = k.ramps.steps
		}
		for i, step := range steps {
			n := knot{action: action, step: step, from: step, to: sp.horizon}
			if ramps && i > 0 {
				n.from = steps[i-1] + sp.hold
			}
			if i+1 < len(steps) {
				n.to = steps[i+1]
			}
			k.list = append(k.list, n)
		}
		k.last[action] = -1
	}
	slices.SortFunc(k.list, func(a, b knot) int { return cmp.Or(a.from-b.from, a.action-b.action) })
	for i := range k.list {
		n := &k.list[i]
		n.before, k.last[n.action] = k.last[n.action], i
		for t := n.from; t < n.to; t++ {
			b := &k.between[t*len(sp.actions)+n.action]
			if b.right, k.upTo[t] = i, i+1; t >= n.step {
				b.left, b.share = i, 0
			} else {
				left := k.list[b.left].step
				b.share = float32(t-t%sp.hold-left) / float32(n.step-left)
			}
		}
	}
}

// A grid is the steps at which an action has its knots.
type grid struct{ steps, ideal []int }

// newGrid spreads the steps that get no knot along a cubic.
func newGrid(sp *space, count int) (g grid) {
	moves := ceil(sp.horizon, sp.hold)
	count = min(count, moves)
	for i := range count {
		skipped := float64(moves-count) * math.Pow(float64(i)/float64(max(count-1, 1)), 3)
		g.ideal = append(g.ideal, (i+int(skipped+0.5))*sp.hold)
	}
	g.steps = slices.Clone(g.ideal)
	return g
}

// shift brings all but the first and the last knot a step nearer. One that
// reaches the first is used again, to halve the gap that is widest for its place.
func (g *grid) shift() {
	last := len(g.steps) - 1
	for i := 1; i < last; i++ {
		g.steps[i]--
	}
	if last < 2 || g.steps[1] > 0 {
		return
	}
	widest, most := 0, 0.0
	for i := 1; i < last; i++ {
		gap := g.steps[i+1] - g.steps[i]
		at, _ := slices.BinarySearch(g.ideal, g.steps[i]+1)
		// Nearer gaps win ties, so that the first steps keep a knot each.
		if width := float64(gap) / float64(g.ideal[at]-g.ideal[at-1]) * (1 + 1/float64(i)); gap > 1 && width > most {
			widest, most = i, width
		}
	}
	copy(g.steps[1:], g.steps[2:widest+1])
	g.steps[widest] = (g.steps[widest-1] + g.steps[widest+1]) / 2
}

func (k *knots) action(i int) *problem.Action { return &k.space.actions[k.list[i].action] }
func (k *knots) discrete(i int) bool          { return len(k.action(i).Values) > 0 }

// bounds returns the codes that suit every step that a knot affects or, if none
// does, its own.
func (k *knots) bounds(i int) (low, high float64) {
	n, actions := k.list[i], len(k.space.actions)
	if a := k.action(i); len(a.Values) > 0 {
		return -1, float64(pitch(a))*float64(len(a.Values)-1) - 1
	}
	ownLow, ownHigh := k.space.bounds(n.step*actions + n.action)
	lowest, highest := ownLow, ownHigh
	for t := n.from; t < n.to && k.action(i).MovingRange != nil; t++ {
		low, high := k.space.bounds(t*actions + n.action)
		lowest, highest = max(lowest, low), min(highest, high)
	}
	if lowest > highest {
		return float64(ownLow), float64(ownHigh)
	}
	return float64(lowest), float64(highest)
}

// reach returns how far a continuous knot may be from the code before it, and that code.
func (k *knots) reach(i int, x []float64) (reach, before float64) {
	n := k.list[i]
	if reach = float64(k.space.reach(n.action)); reach == 0 {
		reach = math.Inf(1)
	}
	if n.before < 0 {
		return reach, float64(encode(k.action(i), k.space.previous[n.action]))
	}
	return reach * float64((n.step-k.list[n.before].step)/k.space.hold), x[n.before]
}

// fit reads the knots off a sequence, and moves them into what is allowed.
func (k *knots) fit(x []float64, u sequence) {
	for i, n := range k.list {
		a, code := k.action(i), u[n.step*len(k.space.actions)+n.action]
		if k.discrete(i) {
			if n.before < 0 {
				k.runs[n.action] = k.space.firstRun(n.action)
			}
			k.runs[n.action] = k.runs[n.action].next(a, index(a, code), n.to-n.from)
			x[i] = float64(codeOf(a, k.runs[n.action].index))
			continue
		}
		reach, before := k.reach(i, x)
		low, high := k.bounds(i)
		x[i] = min(max(min(max(float64(code), before-reach), before+reach), low), high)
	}
}

// expand writes the sequence that some knots describe.
func (k *knots) expand(u sequence, x []float64) {
	for i, b := range k.between {
		u[i] = float32(x[b.left] + float64(b.share)*(x[b.right]-x[b.left]))
	}
}

// nudge moves knot i of candidate i by so much, for every knot.
func (k *knots) nudge(c *candidates, by []float32) {
	for i, b := range k.between {
		u := c.line(i)
		u[b.left] += (1 - b.share) * by[b.left]
		u[b.right] += b.share * by[b.right]
	}
}
