package impute

import (
	"math"

	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/problem"
)

// lags are the time constants, in steps, of the filters through which a variable
// passes in turn. Mixed, their outputs make slow responses and dead times.
var lags = []float64{2, 4, 8, 16, 32}

// regressors are what drives a state from each row to the next: a one, and then
// each other variable, as it is and through the lags.
type regressors struct {
	width  int
	x      []float32 // [row][width]
	groups [][]int   // those of one variable, and those of one lag
}

func newRegressors(p *problem.Problem, d *series.Data, states []int) regressors {
	const widest = 96
	var signals [][]float64 // [row]
	add := func(value func(e, t int) float64) {
		var values []float64
		for e := range d.Episodes {
			for t := range d.Steps(e) + 1 {
				values = append(values, value(e, t))
			}
		}
		signals = append(signals, values)
	}
	for i := range d.Inputs {
		add(func(e, t int) float64 {
			if d.Steps(e) == 0 {
				return 0
			}
			return d.Input(e, min(t, d.Steps(e)-1))[i]
		})
	}
	for _, s := range states { // as the step leaves them, since one upset may move several at once
		next := func(e, t int) float64 { return d.State(e, min(t+1, d.Steps(e)))[s] }
		if p.States[s].Angle {
			add(func(e, t int) float64 { return math.Sin(next(e, t)) })
			add(func(e, t int) float64 { return math.Cos(next(e, t)) })
		} else {
			add(next)
		}
	}
	signals = signals[:min(len(signals), widest)]
	each := min(1+len(lags), widest/len(signals))
	r := regressors{width: 1 + each*len(signals), groups: make([][]int, len(signals)+each)}
	r.x = make([]float32, len(signals[0])*r.width)
	for i := 0; i < len(r.x); i += r.width {
		r.x[i] = 1
	}
	for i, values := range signals {
		for k := range each {
			r.groups[i], r.groups[len(signals)+k] = append(r.groups[i], 1+i*each+k), append(r.groups[len(signals)+k], 1+i*each+k)
		}
		center, scale := spread(values)
		row, stage := 0, make([]float64, each)
		for e := range d.Episodes {
			for t := range d.Steps(e) + 1 {
				stage[0] = (values[row] - center) / scale
				for k := 1; k < each; k++ {
					if stage[k] += (stage[k-1] - stage[k]) / lags[k-1]; t == 0 {
						stage[k] = stage[0]
					}
				}
				for k, v := range stage {
					r.x[row*r.width+1+i*each+k] = float32(v)
				}
				row++
			}
		}
	}
	return r
}

func (r *regressors) row(i int) []float32 { return r.x[i*r.width:][:r.width] }
