package effect

import (
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"github.com/wary/wary/problem"
)

// The fewest and the most steps for which a response is followed.
const FewestSteps, MostSteps = 20, 400

// A Curve is a model's response of one state to a step in one action, for each
// unit of that step. Index 0 is one step later.
type Curve struct {
	Mean   []float64
	Doubt  []float64 // the variance among the model's members
	Spread []float64 // the variance among operating points, and between a step up and one down
}

// Describe sums up a model's curve, which is as long as the study's responses.
// The residual is the RMS error of the model's predictions of that state.
func (s *Study) Describe(p *problem.Problem, action, state int, c Curve, residual float64) Effect {
	f := s.Findings[action][state]
	e := Effect{Action: p.Actions[action].Name, State: p.States[state].Name, Identified: f == Seen || f == NoneSeen}
	// An action that only follows the states has answered this one's moves too, and
	// the log cannot say what would have happened had it been held.
	mixed := slices.ContainsFunc(s.Findings, func(of []Finding) bool { return of[0] == Feedback })
	for _, steps := range slices.Compact([]int{5, 20, len(c.Mean)}) {
		point := Point{Steps: steps, Change: c.Mean[steps-1]}
		if e.Identified && !mixed {
			point.Interval = s.interval(action, state, steps-1, c, residual)
		}
		e.Response = append(e.Response, point)
	}
	if f == NoneSeen && s.shows(action, state, c, e.Response) {
		f = Seen
	}
	e.Finding = f
	switch {
	case f == Seen:
		e.DeadTime, e.Settling = timing(c.Mean)
	case f == Tied:
		e.With = p.Actions[s.Partner[action]].Name
	}
	if f.Unidentified() {
		e.Dither = dither(&p.Actions[action], s.scale[len(s.states)+action])
	}
	return e
}

// OfEquations sums up the curve of a state that follows from the problem's equations alone.
func OfEquations(p *problem.Problem, action, state int, c Curve) Effect {
	e := Effect{Action: p.Actions[action].Name, State: p.States[state].Name, Finding: Known, Identified: true}
	for _, steps := range slices.Compact([]int{5, 20, len(c.Mean)}) {
		change, half := c.Mean[steps-1], normal90*math.Sqrt(c.Doubt[steps-1]+c.Spread[steps-1])
		e.Response = append(e.Response, Point{steps, change, &[2]float64{change - half, change + half}})
	}
	if floats.Norm(c.Mean, 1) > 0 {
		e.DeadTime, e.Settling = timing(c.Mean)
	}
	return e
}

const normal90 = 1.645

// shows reports whether a model has found an effect that least squares could not
// be sure of: a sizeable one whose interval leaves out zero, or a large one whose
// sign varies, and on which the members agree.
func (s *Study) shows(action, state int, c Curve, points []Point) bool {
	const sizeable, large = 0.1, 0.25 // standard deviations of the state, for one of the action
	unit := s.scale[state] / s.scale[len(s.states)+action]
	if unit == 0 {
		return false
	}
	for k, mean := range c.Mean[:FewestSteps] {
		if math.Sqrt(mean*mean+c.Spread[k]) > max(large*unit, convincing*math.Sqrt(c.Doubt[k])) {
			return true
		}
	}
	return slices.ContainsFunc(points, func(at Point) bool {
		return at.Interval != nil && at.Interval[0]*at.Interval[1] > 0 && math.Abs(at.Change) > sizeable*unit
	})
}

// interval bounds a curve at index k. Members that share their data share its
// errors, so their spread is not enough. The linear model adds the standard error
// that the data warrants and, where it predicts about as well, a second opinion.
func (s *Study) interval(action, state, k int, c Curve, residual float64) *[2]float64 {
	const curvature = 0.04 // of the response: a held step goes further than a test signal, and no plant is quite linear
	j := k*len(s.states) + state
	second, deviation := s.Linear.response[action][j], s.Linear.deviation[action][j]
	if !s.Linear.Rivals(state, residual) {
		second, deviation = c.Mean[k], deviation*residual/s.Linear.residual[state]
	}
	half := normal90 * math.Sqrt(c.Doubt[k]+c.Spread[k]+deviation*deviation+math.Pow(curvature*c.Mean[k], 2))
	low, high := min(c.Mean[k]-half, second-normal90*deviation), max(c.Mean[k]+half, second+normal90*deviation)
	if !(high-low < math.MaxFloat64) {
		return nil
	}
	return &[2]float64{low, high}
}

// timing returns the steps before a response starts and, if it stays settled for
// the last quarter of its length, before it settles.
func timing(response []float64) (deadTime, settling *int) {
	const starts, moving, settled = 0.05, 0.1, 0.05
	slopes := slices.Clone(response)
	floats.Sub(slopes[1:], response[:len(response)-1])
	steepest, peak, end := floats.Norm(slopes, math.Inf(1)), floats.Norm(response, math.Inf(1)), response[len(response)-1]
	// From where it has plainly started, go back for as long as it was moving that way.
	start := slices.IndexFunc(response, func(v float64) bool { return math.Abs(v) >= starts*peak })
	for way := math.Copysign(1, response[start]); start > 0 && way*slopes[start-1] > moving*steepest; {
		start--
	}
	last := len(response)
	for last > 0 && math.Abs(response[last-1]-end) <= settled*peak {
		last--
	}
	if 4*last >= 3*len(response) {
		return &start, nil
	}
	return &start, new(last + 1)
}

// dither suggests a test signal for an action with some standard deviation: about
// as large as the movement that the plant already bears, and 2% to 10% of its range.
func dither(a *problem.Action, deviation float64) float64 {
	size := deviation
	switch w := width(a); {
	case len(a.Values) > 1:
		return math.Abs(a.Values[1] - a.Values[0])
	case w > 0 && w < math.Inf(1):
		size = min(max(size, w/50), w/10)
	case size == 0:
		size = 1
	}
	size, _ = strconv.ParseFloat(strconv.FormatFloat(size, 'g', 1, 64), 64)
	return size
}
