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

// A miss is the error of a member's forecast from a row that it held out.
type miss struct {
	start
	size []float64 // [step][state]
}

// misses returns those of the members as they would be blended with their rivals.
func (v *validator) misses(rivals []*nn.Net, shares []float32) (all []miss) {
	defer v.restore(clones(v.members))
	v.blend(rivals, shares)
	for member, held := range v.held {
		held = atMost(held, 192)
		for i, f := range v.alone(member).forecast(v.pool, v.data, held, calibrated[len(calibrated)-1], 1) {
			truth := held[i].window(v.data).State[(int(held[i].t)+1)*v.states:]
			for j, mean := range f.Mean {
				f.Mean[j] = math.Abs(v.Difference(j%v.states, mean, truth[j]))
			}
			all = append(all, miss{held[i], f.Mean})
		}
	}
	return all
}

// calibrate finds by how much each state's band must widen to cover 90% of the misses.
func (m *Model) calibrate(p *pool.Pool, d *series.Data, misses []miss) {
	// Later rows are further from the data than held-out ones among it, so the
	// bands aim a little high, and are not narrowed by much.
	const held90, narrowest = 0.93, 0.7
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
				factors[s] = min(max(quantile(ratios, held90), narrowest), 100)
			}
		}
		m.calibration = append(m.calibration, slices.Clone(factors))
	}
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
