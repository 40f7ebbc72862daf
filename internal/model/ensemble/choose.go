package ensemble

import (
	"context"
	"math"
	"slices"

	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/problem"
)

// longestWindow is the longest window that is chosen without being asked for.
const longestWindow = 16

// timeConstants are those of the latent state's filters, in steps.
var timeConstants = []float64{3, 9, 27}

// chooseMemory returns the problem's window or, if it has none, what the data
// calls for. A linear model proposes a memory. But to a linear model the past also
// stands in for curvature, so small networks then try to do with less.
func chooseMemory(ctx context.Context, p *problem.Problem, d *series.Data, o Options, validated bool, progress func(float64)) (Memory, error) {
	if p.Model.History > 0 || d.Len() < MinRows || p.Known() {
		return Memory{Window: max(p.Model.History, 1)}, nil
	}
	small := *p
	small.Model = problem.Model{Members: folds, Hidden: []int{32, 32}, Noise: p.Model.Noise}
	shared := blank(&small, Memory{Window: 1}, Training{})
	if err := shared.prepare(d); err != nil {
		return Memory{}, err
	}
	var delays []int
	if !o.Reward && !o.Ending { // those heads need the action as it is given
		delays = shared.deadTimes(d)
	}
	proposals, all := shared.propose(o.Pool, d, delays)
	likeliest := proposals[len(proposals)-1]
	if likeliest.History() == 1 {
		return likeliest.memory, nil
	}
	// Memory costs time in every decision, so it must win by a margin.
	steps, floor, margin, rounds := judged, errorFloor, 0.1, 1
	if validated {
		margin, rounds = 0.02, 2
	}
	if all = atMost(all, 100_000); likeliest.openLoop(o.Pool, d, all) < len(all) {
		// In one step, memory foretells any smooth plant. It is needed only if it tells noise apart.
		steps, floor, margin = 1, 0.25, margin/2
	}
	best, least, curved := Memory{}, math.Inf(1), false
	for i, proposal := range proposals {
		m := blank(&small, proposal.memory, Training{Rollout: steps})
		m.norm = shared.norm
		m.trace(d)
		v := m.newValidator(ctx, o, d, m.regress(m.system(d, affordable(all, m.width()))), all, 32)
		v.floor = floor
		linear := v.score()
		for _, l := range []schedule{{updates: 300, rollout: 1}, {updates: 100, rollout: steps}} {
			l.first, l.last = 3e-3, 3e-3
			if _, err := v.train(l, rounds, func(float64) {}); err != nil {
				return Memory{}, err
			}
		}
		miss := min(v.score(), linear)
		needed := margin
		if curved && len(best.Filters) > 0 && validated { // with still more, networks learn a log by heart
			needed *= 10
		}
		if miss < least-needed || i == 0 {
			best, least, curved = m.memory, miss, miss < linear-3*margin
		}
		progress(float64(i+1) / float64(len(proposals)))
	}
	if !curved && best.rows() > 1 { // the evidence sees slow effects that a score misses
		return likeliest.memory, nil
	}
	return best, nil
}

// propose returns linear models with more and more memory, from none to that with
// the greatest evidence. It also returns the starts at which all have a real past.
func (m *Model) propose(workers *pool.Pool, d *series.Data, delays []int) (proposals []proposal, all []start) {
	const widest = 256
	rows, variables := d.Len(), m.states+m.inputs
	most := Memory{Window: 1, Delays: delays}
	for _, tau := range timeConstants {
		if 4*tau*float64(len(d.Episodes)) <= float64(rows) && (3+len(most.Filters))*variables <= min(widest, rows/4) {
			most.Filters = append(most.Filters, tau)
		}
	}
	for w := 2; w <= longestWindow && (w+len(most.Filters))*variables <= min(widest, rows/4) && 4*w*len(d.Episodes) <= rows; w *= 2 {
		most.Window = w
	}
	all = most.starts(d)
	some := affordable(all, (most.Window+len(most.Filters))*variables)
	// A feature must add this much to the evidence, since it costs time.
	price := max(0.2, 3e-5*float64(len(some)*m.states))
	var every []proposal
	for _, delays := range shorterDelays(delays) {
		wide := m.linear(Memory{most.Window, most.Filters, delays}, 0)
		wide.trace(d)
		system := wide.system(d, some)
		var tried []proposal
		for window := 1; window <= most.Window; window *= 2 {
			for filters := range 1 + len(most.Filters) {
				tried = append(tried, proposal{regression: regression{Model: m.linear(Memory{window, most.Filters[:filters], delays}, 0)}})
			}
		}
		workers.Do(len(tried), pool.Func(func(_, i int) {
			l := tried[i].Model
			tried[i].regression = l.regress(system.Select(l.inputsOf(wide)))
			tried[i].merit = tried[i].evidence() - price*float64(l.width())
		}))
		every = append(every, tried...)
	}
	for _, bound := range []struct{ window, filters, delay int }{{1, 0, 0}, {2, 0, maxDelay}, {4, 2, maxDelay}, {longestWindow, len(timeConstants), maxDelay}} {
		best := every[0]
		for _, p := range every {
			if p.merit > best.merit && p.memory.Window <= bound.window && len(p.memory.Filters) <= bound.filters && p.memory.longestDelay() <= bound.delay {
				best = p
			}
		}
		proposals = append(proposals, best)
	}
	return slices.CompactFunc(proposals, func(a, b proposal) bool { return a.Model == b.Model }), all
}

type proposal struct {
	regression
	merit float64
}

// shorterDelays lists the dead times to try: none, those found less a step in
// case the first effect was too faint to see, and those found.
func shorterDelays(delays []int) [][]int {
	tried := [][]int{nil}
	for _, less := range []int{1, 0} {
		shorter := slices.Clone(delays)
		for i := range shorter {
			shorter[i] = max(shorter[i]-less, 0)
		}
		if len(shorter) > 0 && slices.Max(shorter) > 0 {
			tried = append(tried, shorter)
		}
	}
	return tried
}
