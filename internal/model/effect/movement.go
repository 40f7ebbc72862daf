package effect

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/wary/wary/problem"
)

// A history describes the states and disturbances up to each row. Its columns
// are [variable][span], and then some others.
type history struct {
	columns [][]float64
	spans   []span
}

func (r *record) history() history {
	const rowsEach, mostSpans = 10, 24 // columns that overfit would bias the test
	measured := slices.Concat(r.states, r.disturbances)
	h := history{spans: spans(min(max(r.spansEach(rowsEach), fewestSpans), r.spansEach(rowsPerColumn), mostSpans), r.reach)}
	for _, x := range measured {
		h.columns = append(h.columns, r.past(x, h.spans)...)
	}
	if len(h.spans) > 1 {
		h.columns = append(h.columns, r.smoothed(measured)...)
	}
	h.columns = append(h.columns, r.lagged(r.circle, 0)...)
	return h
}

// A movement is what the history leaves unexplained of an action.
type movement struct {
	signal // nil if there is none

	free       bool // there is no controller to speak of, or it leaves much of the range unexplained
	ample      bool // it is free, or a large part of all that the action does
	deliberate bool // it is free, and cannot be noise
}

// movements regresses each action on the history and on a little of the actions' past.
//
// An integrator is the action's last value plus a little of the state or, where
// that value is noisy, the same with both filtered. More of the actions' past would
// explain away a periodic test signal, so it serves only to ask whether the states
// add anything to the prediction of a smooth one.
func (r *record) movements(h history, actions []problem.Action) []movement {
	const (
		arithmetic = 0.01 // of an action's usual move: no more is left by rounding it
		unaided    = 0.85 // of the error without the history
		much       = 0.05 // of the range, in one step
		largePart  = 0.3  // of the standard deviation, and of the usual move
	)
	now, last := r.lagged(r.actions, 0), r.lagged(r.actions, 1)
	own, earlier := slices.Concat(r.ones(), last, r.smoothed(r.actions)), [][]float64(nil)
	used := len(own) + len(h.columns)
	for lag := 2; lag <= fewestSpans && 2*(used+len(earlier)+len(actions)) < len(r.rows); lag++ {
		earlier = append(earlier, r.lagged(r.actions, lag)...)
	}
	fit, alone := regress(slices.Concat(own, h.columns, earlier), now), regress(slices.Concat(own, earlier), now)
	weights, all := fit.weights(used), make([]movement, len(actions))
	for a, left := range fit.residuals(used) {
		moves := floats.SubTo(make([]float64, len(left)), now[a], last[a])
		if squares(moves) == 0 { // it was set as each episode began, and answers nothing
			all[a] = movement{r.actions[a], true, true, true}
			continue
		}
		unexplained, bounds, smooth := fit.deviation(a, used), width(&actions[a]), persistence(moves) > 0.5
		free := unexplained > unaided*fit.deviation(a, len(own)) || unexplained*r.scale[len(r.states)+a] > much*bounds ||
			smooth && fit.deviation(a, len(fit.columns))+arithmetic*rms(moves) > unaided*alone.deviation(a, len(alone.columns))
		law := controller{r, h.spans, mat.Col(nil, a, weights)[len(own):]}
		if unexplained > arithmetic*rms(moves) && (free || !law.rounds(left) && !law.foresees(left)) {
			all[a] = movement{
				signal: r.accumulate(left), free: free, ample: free || unexplained > largePart*max(1, rms(moves)),
				deliberate: free && (smooth || r.bold(a, moves, bounds)),
			}
		}
	}
	return all
}

// bold reports whether an action covers much of its range with moves that are
// not small jitter, or makes large steps and holds them.
func (r *record) bold(action int, moves []float64, width float64) bool {
	const wide, jitter, large, held = 0.1, -0.25, 0.04, 0.8
	x, mean, scale := r.actions[action], r.mean[len(r.states)+action], r.scale[len(r.states)+action]
	if scale > wide*width && (scale*rms(moves) > wide*width || persistence(moves) > jitter) {
		return true
	}
	if math.IsInf(width, 0) {
		width = math.Abs(mean) + scale*floats.Norm(x, math.Inf(1))
	}
	steps := slices.DeleteFunc(slices.Clone(moves), func(move float64) bool { return move == 0 })
	return float64(len(steps)) < (1-held)*float64(len(moves)) && persistence(x) > held && scale*rms(steps) > large*width
}

// persistence returns the correlation of each value with the next.
func persistence(x []float64) float64 { return stat.Correlation(x[1:], x[:len(x)-1], nil) }

// A controller is the linear law by which an action answers the states. It may
// have seen more than the log keeps. What it did with that is unexplained, and
// foretells the states without being their cause.
type controller struct {
	*record
	spans []span
	gains []float64 // [state][span]
}

// rounds reports whether the log's rounding of the states accounts for some moves.
func (c controller) rounds(moves []float64) bool {
	var variance float64
	for s, changes := range c.changes {
		resolution := math.Inf(1)
		for _, change := range changes {
			if change != 0 {
				resolution = min(resolution, math.Abs(change))
			}
		}
		if !slices.Contains(changes, 0) || math.IsInf(resolution, 0) {
			continue
		}
		for i, lags := range c.spans {
			variance += float64(lags.to-lags.from) * math.Pow(c.gains[s*len(c.spans)+i]*resolution, 2) / 12
		}
	}
	return floats.Norm(moves, math.Inf(1)) < convincing*math.Sqrt(variance)
}

// foresees reports whether some moves are an early answer to the next row, as
// those of an action that is averaged over the step are. Taken for a cause, they
// would imply strong positive feedback within one step, which no loop is built with.
func (c controller) foresees(moves []float64) bool {
	const strong = 0.1
	answer := make([]float64, len(moves))
	for s, change := range c.lagged(c.changes, 0) {
		floats.AddScaled(answer, c.gains[s*len(c.spans)], change)
	}
	loopGain := floats.Dot(moves, answer) / squares(moves)
	return loopGain > max(strong, convincing*rms(answer)/floats.Norm(moves, 2))
}

// accumulate turns a column of an action's unexplained moves into a signal of
// its unexplained level, whose sums over wide spans still show a short pulse.
func (r *record) accumulate(moves []float64) signal {
	const memory = 0.9
	level := make(signal, len(r.age))
	for i, t := range r.rows {
		if level[t] = moves[i]; r.age[t] > 0 {
			level[t] += memory * level[t-1]
		}
	}
	return level
}

// partner returns the action that one is most like, and whether it is a blend of
// the others but for noise. Noise on two copies of one signal would pass a test
// of significance, since their mean is a better copy than either.
func (r *record) partner(action int) (likest int, tied bool) {
	if len(r.actions) == 1 || len(r.age) < 2*len(r.actions) {
		return 0, false
	}
	likeness := 0.0
	for other, x := range r.actions {
		if c := math.Abs(floats.Dot(r.actions[action], x)); other != action && c >= likeness {
			likest, likeness = other, c
		}
	}
	others := slices.Delete(slices.Clone(r.actions), action, action+1)
	left := regress(others, r.actions[action:action+1]).residuals(len(others))[0]
	const none, slight, white = 0.01, 0.2, 0.3 // standard deviations, twice, and a correlation
	return likest, rms(left) < none || rms(left) < slight && persistence(left) < white
}
