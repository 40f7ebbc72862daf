package ensemble

import (
	"math"
	"slices"

	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/model/nn"
)

// calibrated lists the steps ahead at which the bands are calibrated.
var calibrated = []int{1, 2, 5, 10, 20}

// A miss is the error of a forecast from a start.
type miss struct {
	start
	size []float64 // [step][state]
}

func (m *Model) misses(p *pool.Pool, d *series.Data, starts []start) (all []miss) {
	for i, f := range m.forecast(p, d, starts, calibrated[len(calibrated)-1], 1) {
		truth := starts[i].window(d).State[(int(starts[i].t)+1)*m.states:]
		for j, mean := range f.Mean {
			f.Mean[j] = math.Abs(m.Difference(j%m.states, mean, truth[j]))
		}
		all = append(all, miss{starts[i], f.Mean})
	}
	return all
}

// heldOutMisses returns each member's on the rows that it held out, as it would
// be blended with its rival.
func (v *validator) heldOutMisses(rivals []*nn.Net, shares []float32) (all []miss) {
	defer v.restore(clones(v.members))
	v.blend(rivals, shares)
	for member, held := range v.held {
		all = append(all, v.alone(member).misses(v.pool, v.data, atMost(held, 192))...)
	}
	return all
}

// covering returns the factors on the bands, [calibrated][state], that cover a
// share of the misses.
func (m *Model) covering(p *pool.Pool, d *series.Data, misses []miss, share float64) (all [][]float64) {
	starts := make([]start, len(misses))
	for i := range misses {
		starts[i] = misses[i].start
	}
	forecasts := m.forecast(p, d, starts, calibrated[len(calibrated)-1], 8)
	factors := slices.Repeat([]float64{1}, m.states)
	for _, ahead := range calibrated {
		for s := range factors {
			var ratios []float64
			j := (ahead-1)*m.states + s
			for i, f := range forecasts {
				if j < len(f.Mean) && f.Band[j] > 0 {
					ratios = append(ratios, misses[i].size[j]/f.Band[j])
				}
			}
			if len(ratios) >= 10 { // or else the shorter horizon's factor stands
				factors[s] = min(max(quantile(ratios, share), 0.01), 100)
			}
		}
		all = append(all, slices.Clone(factors))
	}
	return all
}

// Held-out rows lie among the others, so the bands aim a little high, and are not
// narrowed by much.
const held90, narrowest = 0.93, 0.7

// calibrate widens each state's band to cover 90% of the held-out misses, and
// further where the log shows that its later rows surprise a model of the earlier.
func (r regression) calibrate(o Options, d *series.Data, all []start, heldOut []miss) {
	calibration, later := r.covering(o.Pool, d, heldOut, held90), r.forward(o, d, all)
	for i, factors := range calibration {
		for s := range factors {
			factors[s] = max(factors[s]*later[i][s], narrowest)
		}
	}
	r.calibration = calibration
}

// forward fits a linear ensemble to the first two thirds of the starts. It returns
// how much wider its bands must be for the last third, [calibrated][state], beyond
// what the shorter log accounts for.
func (r regression) forward(o Options, d *series.Data, all []start) [][]float64 {
	const usual, most = 1.2, 3
	earlier, later := slices.Clone(all[:len(all)*2/3]), all[len(all)*2/3:]
	for i := range earlier {
		if earlier[i].episode == later[0].episode {
			earlier[i].end = later[0].t
		}
	}
	m := r.linear(r.memory, folds)
	m.traced = r.traced
	early := m.regress(m.system(d, affordable(earlier, m.width())))
	early.solve(early.system, m.members...)
	for s := range m.states {
		early.diversify(s, o.Seed)
	}
	m.survey(o.Pool, d, earlier)
	needed := func(starts []start) [][]float64 {
		return m.covering(o.Pool, d, m.misses(o.Pool, d, atMost(starts, 384)), 0.9)
	}
	before, after := needed(earlier), needed(later)
	for i := range after {
		for s := range after[i] {
			after[i][s] = min(max(after[i][s]/before[i][s]/usual, 1), most)
		}
	}
	return after
}

// widening interpolates the calibration, and holds its last value.
func (m *Model) widening(ahead, state int) float64 {
	if len(m.calibration) < len(calibrated) {
		return 1
	}
	i, exact := slices.BinarySearch(calibrated, min(ahead, calibrated[len(calibrated)-1]))
	if exact {
		return m.calibration[i][state]
	}
	share := float64(ahead-calibrated[i-1]) / float64(calibrated[i]-calibrated[i-1])
	return (1-share)*m.calibration[i-1][state] + share*m.calibration[i][state]
}

// quantile sorts x and returns the value that a new draw stays under with
// chance q.
func quantile(x []float64, q float64) float64 {
	slices.Sort(x)
	return x[min(int(math.Ceil(q*float64(len(x)+1))), len(x))-1]
}
