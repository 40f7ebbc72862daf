package plan

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A pricer values what is left in a store when the horizon ends. A store is a
// state that has a limit and that the reward does not read, such as a battery's
// charge or the heat in a building. With no value on it, every plan would end
// by running it down.
//
// A store is worth what it would cost to fill at the horizon's mean prices. This
// is the gradient correction of economic MPC (Zanon and Faulwasser 2018).
type pricer struct {
	scorer *scorer
	linear *linear
	value  *value
	stores []int
	qp     *qp

	slopes   []float64   // [action]: of the mean reward, in its code
	contents [][]float64 // [store][x]: what x adds to the store, over all later steps
	fills    [][]float64 // [store][action]: the same for one step of an action's code
}

// newPricer returns nil if there is no store.
func newPricer(s *scorer) *pricer {
	o := s.objective
	p := &pricer{scorer: s, slopes: make([]float64, len(o.Actions))}
	for _, l := range o.Limits {
		if o.reward != nil && !o.reward.Uses(l.State) && !o.reward.Uses(o.NextState()+l.State) && !slices.Contains(p.stores, l.State) {
			p.stores = append(p.stores, l.State)
		}
	}
	if p.stores == nil {
		return nil
	}
	p.linear, p.value, p.qp = newLinear(s), newValue(s.size, true), newQP(len(p.stores), 0)
	for range p.stores {
		p.contents, p.fills = append(p.contents, make([]float64, p.linear.n)), append(p.fills, make([]float64, len(o.Actions)))
	}
	return p
}

// price returns the stores' value, or nil if they have none.
func (p *pricer) price(plan sequence) *value {
	s, l, q := p.scorer, p.linear, p.qp
	p.average(plan)
	p.measureSlopes()
	l.markov.Load(l.x, s.in.Past)
	l.linearise()
	if floats.Norm(p.slopes, 2) == 0 || l.unstable() {
		return nil
	}

	// Find the prices at which filling the stores just pays for the actions.
	q.clear()
	size, priced := floats.Norm(p.slopes, 2), false
	for i := range p.stores {
		low, high := p.follow(i)
		q.bound(i, low, high)
		priced = priced || low < high
	}
	for i, fill := range p.fills {
		q.g[i] = floats.Dot(fill, p.slopes) / size
		for j, other := range p.fills {
			q.h[i*q.n+j] = floats.Dot(fill, other)
		}
		q.h[i*q.n+i] += 1e-6
	}
	if !priced || !q.solve() {
		return nil
	}
	copy(p.value.center, l.x)
	clear(p.value.weights)
	for i, content := range p.contents {
		for j, v := range content {
			p.value.weights[j] += float32(size * q.x[i] * v)
		}
	}
	return p.value
}

// average sets the linear model's input to the mean over the horizon.
func (p *pricer) average(plan sequence) {
	s, input := p.scorer, p.linear.input
	actions, horizon := len(s.space.actions), s.space.horizon
	clear(input)
	for i, code := range plan {
		input[i%actions] += decode(&s.space.actions[i%actions], code) / float64(horizon)
	}
	for i := range s.objective.Disturbances {
		input[actions+i] = meanOf(s.in.Disturbance[i:], horizon, len(s.objective.Disturbances))
	}
}

// measureSlopes takes wide differences, which give the middle of a buying and a
// selling price.
func (p *pricer) measureSlopes() {
	s, o := p.scorer, p.scorer.objective
	for i := range p.slopes {
		low, high := Bounds(&s.space.actions[i])
		if len(s.space.actions[i].Values) == 0 {
			half := (high - low) / 4
			low, high = max(p.linear.input[i]-half, low), min(p.linear.input[i]+half, high)
		}
		var rise float64
		for t := range s.space.horizon {
			o.fillAtRest(s.vars, s.in, t, s.now(), p.linear.input)
			s.vars[o.Action()+i], s.vars[o.PrevAction()+i] = high, high
			rise += o.Reward(s.vars, false)
			s.vars[o.Action()+i], s.vars[o.PrevAction()+i] = low, low
			rise -= o.Reward(s.vars, false)
		}
		if p.slopes[i] = rise / float64(s.space.horizon) / (high - low) * s.spread(o.Action()+i); !finite(p.slopes[i]) {
			p.slopes[i] = 0
		}
	}
}

// follow sets a store's content and fill, so that the fill has a length of 1. It
// returns the prices that the store may have. That is none but 0, unless the
// most rewarding actions would run it into a limit.
func (p *pricer) follow(store int) (low, high float64) {
	const dearest = 10
	s, l, o, state := p.scorer, p.linear, p.scorer.objective, p.stores[store]
	content, fill := p.contents[store], p.fills[store]
	clear(content)
	clear(l.v)
	l.v[state] = 1
	for range max(s.space.horizon, 100) {
		floats.Add(content, l.v)
		l.carryBack()
	}
	end := l.x[state] + floats.Dot(content, l.next) - floats.Dot(content, l.x)
	for i := range fill {
		var gain float64
		for j, c := range content {
			gain += c * l.b[j*len(l.input)+i]
		}
		fill[i] = gain * s.spread(o.Action()+i)
		if least, most := Bounds(&s.space.actions[i]); p.slopes[i] > 0 {
			end += gain * (most - l.input[i])
		} else if p.slopes[i] < 0 {
			end += gain * (least - l.input[i])
		}
	}
	length := floats.Norm(fill, 2)
	if !(length > 0) || math.IsInf(length, 0) {
		clear(fill)
		clear(content)
		return 0, 0
	}
	floats.Scale(1/length, fill)
	floats.Scale(1/length, content)
	for _, limit := range o.Limits {
		if limit.State == state && limit.Sign*(end-limit.Bound(s.in.Setpoint[s.space.horizon*len(o.Setpoints):])) > 0 {
			low, high = min(low, -limit.Sign*dearest), max(high, -limit.Sign*dearest)
		}
	}
	return low, high
}
