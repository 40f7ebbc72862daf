package wary

import (
	"math"
	"slices"

	"github.com/wary/wary/internal/control/plan"
	"github.com/wary/wary/internal/model/ensemble"
)

// A Score says how forecasts of a state came true, in the state's units. A forecast
// is the members' mean, under the actions and disturbances that really followed.
type Score struct {
	State string `json:"state"`
	Ahead int    `json:"ahead"` // steps
	Count int    `json:"count"` // of the comparisons

	RMSE float64 `json:"rmse"`
	Bias float64 `json:"bias"` // the mean of the forecast less the reading

	// Unchanged is the RMSE of taking the state to stay as it was. A model is of
	// use as far ahead as it does clearly better.
	Unchanged float64 `json:"unchanged"`
}

// add takes in a comparison, with the weight of one in so many at least.
func (s *Score) add(miss, change float64, memory int) {
	s.Count++
	weight := 1 / float64(min(s.Count, memory))
	s.RMSE = math.Sqrt((1-weight)*s.RMSE*s.RMSE + weight*miss*miss)
	s.Unchanged = math.Sqrt((1-weight)*s.Unchanged*s.Unchanged + weight*change*change)
	s.Bias += weight * (miss - s.Bias)
}

func scored(scores []Score) []Score {
	return slices.DeleteFunc(slices.Clone(scores), func(s Score) bool { return s.Count == 0 })
}

// Forecasts scores the models in use on a live plant, by state, from 1 step ahead to
// about the planner's horizon. Each score follows its last 500 forecasts or so.
func (a *Agent) Forecasts() []Score {
	if a.learner == nil {
		return nil
	}
	return scored(a.learner.archive.forecasts)
}

// scoredAhead lists the steps at which forecasts are scored.
var scoredAhead = []int{1, 2, 5, 10, 20, 50, 100, 200}

// The forecaster keeps a few forecasts under way, and moves each on as the plant does.
type forecaster struct {
	inUse    [4]forecast
	proposed forecast
	since    int // steps since one of the model in use began
}

type forecast struct {
	model *learnedModel // nil when there is none under way
	entry *entry

	ahead, length int
	from, offset  []float64 // [state]
	x             []float64 // [member][the size of the model's Markov state]
}

// follow scores the forecasts that have reached a moment, and begins those that are due.
func (f *forecaster) follow(l *learner, now *moment, horizon int) {
	if now.repeat {
		return
	}
	const saveEvery = 1000 // steps
	s := l.archive
	for i := range f.inUse {
		f.inUse[i].advance(now, &s.forecasts)
	}
	f.proposed.advance(now, nil)
	s.unsaved = s.unsaved || now.row%saveEvery == 0 && s.forecasts != nil

	at, _ := slices.BinarySearch(scoredAhead, horizon)
	length := scoredAhead[min(at, len(scoredAhead)-1)]
	every := length
	if slices.Contains(now.advisory, true) { // someone is waiting to judge
		every = (length-1)/len(f.inUse) + 1
	}
	free := slices.IndexFunc(f.inUse[:], func(c forecast) bool { return c.model == nil })
	if f.since++; f.since >= every && free >= 0 && f.inUse[free].begin(l.fitted, s.inUse, now, length) {
		f.since = 0
	}
	if f.proposed.model == nil {
		f.proposed.begin(l.proposal, s.proposed, now, length)
	}
}

// begin starts from a moment as a plan would, and reports whether it could.
func (c *forecast) begin(m *learnedModel, e *entry, now *moment, length int) bool {
	if m == nil || e == nil || now.blind > 0 || now.unbroken < m.ensemble.Memory().Lead() {
		return false
	}
	own, shared := m.markov.Size()
	size := (own + shared) * m.ensemble.Members()
	c.model, c.entry, c.ahead, c.length, c.x = m, e, 0, length, slices.Grow(c.x[:0], size)[:size]
	c.from, c.offset = append(c.from[:0], now.state...), append(c.offset[:0], now.state...)
	if now.estimator.model == m.ensemble {
		m.start(&plan.Input{Offset: c.offset}, now)
	} else {
		m.probe.Offset(now.window, now.unbroken, c.offset)
	}
	for x := range slices.Chunk(c.x, own+shared) {
		m.markov.Load(x, now.window)
	}
	return true
}

// advance follows a moment's transition, and adds to the model's scores and to
// the run's, unless those are nil.
func (c *forecast) advance(now *moment, run *[]Score) {
	const memory = 500
	m := c.model
	if m == nil || !now.linked || now.noLearn {
		c.model, c.entry = nil, nil
		return
	}
	members := m.ensemble.Members()
	size := len(c.x) / members
	for member := range members {
		x := c.x[member*size:][:size]
		m.markov.Step(member, x, now.transition.input, c.offset, x)
	}
	c.ahead++
	states, at := m.ensemble.Problem().States, slices.Index(scoredAhead, c.ahead)
	if len(c.entry.scores) != len(states) {
		c.entry.scores = make([]Score, len(states))
	}
	if run != nil && len(*run) != len(states)*len(scoredAhead) {
		*run = make([]Score, len(states)*len(scoredAhead))
	}
	for s, reading := range now.readings[:len(states)] {
		if math.IsNaN(reading) || now.age[s] > 0 {
			continue
		}
		miss, change := 0.0, m.ensemble.Difference(s, c.from[s], reading)
		for member := range members {
			miss += m.ensemble.Difference(s, c.x[member*size+s], reading) / float64(members)
		}
		if wild(miss) {
			miss = ensemble.MaxValue
		}
		own := &c.entry.scores[s]
		own.State, own.Ahead = states[s].Name, max(own.Ahead, c.ahead)
		if own.add(miss, change, math.MaxInt); run != nil && at >= 0 {
			score := &(*run)[s*len(scoredAhead)+at]
			score.State, score.Ahead = states[s].Name, c.ahead
			score.add(miss, change, memory)
		}
	}
	if c.ahead == c.length {
		c.model, c.entry = nil, nil
	}
}
