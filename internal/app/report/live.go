package report

import (
	_ "embed"
	"encoding/json"
	"math"
	"slices"
	"time"

	"github.com/wary/wary/internal/base/chart"
	"github.com/wary/wary/internal/control/plan"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/internal/control/watch"
)

//go:embed live.js
var liveScript string

// LivePage returns the page that shows the view at the relative address "view".
func LivePage(title string) ([]byte, error) {
	return render("live", page{Title: title}, liveScript, "connect-src 'self'")
}

const liveRows = 400 // that the page draws

// Live follows a run in bounded space. It is not safe for concurrent use.
type Live struct {
	Dir string // of the run, if it is kept: what it holds from before a restart is shown too

	recent []*sample
	places places
	chronicle

	last      *watch.Step
	planned   *watch.Step // the last with an Outlook, unless the planner has since stood aside
	scores    [][]string
	intervals []time.Duration
}

// Add takes in the agent's next post.
func (l *Live) Add(p watch.Post) {
	switch {
	case p.Step != nil:
		l.addStep(p.Step)
	case p.Event != nil:
		if p.Event.Kind == rundir.StartEvent && p.Event.Row > 1 && l.Dir != "" {
			if err := l.recall(p.Event); err != nil {
				l.warn("the page cannot show what came before the restart: " + err.Error())
			}
		}
		l.tellChange(*p.Event)
	default:
		l.warn(p.Warning)
	}
}

func (l *Live) warn(text string) {
	l.tell("warning", event{Row: l.rows() + 1, Tone: mixed, Text: sentence(text)})
}

func (l *Live) rows() int {
	if len(l.recent) == 0 {
		return 0
	}
	return l.recent[len(l.recent)-1].number
}

func (l *Live) addStep(step *watch.Step) {
	s := &sample{Row: &step.Row, number: step.Number, problem: step.Problem, setAside: step.SetAside, reason: step.Reason, breach: step.Breach}
	if step.Number > l.rows() {
		var before *sample
		if len(l.recent) > 0 {
			before = l.recent[len(l.recent)-1]
			if step.Applied != nil && before.number == s.number-1 {
				before.Action, before.Reward = step.Applied, step.Earned
			}
		}
		if before != nil && before.problem == s.problem {
			s.limits = before.limits
		} else if objective, err := plan.NewObjective(s.problem, nil); err == nil {
			s.limits = objective.Limits
		}
		l.addSample(s)
	}
	if l.last != nil {
		l.intervals = latest(append(l.intervals, step.At.Sub(l.last.At)), 15)
	}
	if l.last = step; step.Outlook != nil {
		l.planned, l.scores = step, scoreTable(step.Problem, step.Forecasts)
	} else if math.IsNaN(step.PlanMS) || l.planned != nil && l.planned.Episode != step.Episode {
		l.planned = nil
	}
}

func (l *Live) addSample(s *sample) {
	l.recent = latest(append(l.recent, s), liveRows)
	l.chronicle.add(s)
	if l.places.add(s); len(l.places) > 4*mostPlaces {
		l.places = l.places.thin(l.list())
	}
}

// latest keeps the last n values.
func latest[T any](values []T, n int) []T { return values[max(len(values)-n, 0):] }

// recall reads what the folder held before a start.
func (l *Live) recall(start *rundir.Event) error {
	faults, err := rundir.Faults[faultLine](l.Dir)
	if err != nil {
		return err
	}
	for _, f := range faults {
		if f.Row < start.Row {
			l.tellFault(f)
		}
	}
	for e, err := range rundir.Events(l.Dir) {
		if err != nil {
			return err
		}
		if e.Time.Before(start.Time) {
			l.tellChange(e)
		}
	}
	return readSamples(l.Dir, faults, func(s *sample) bool {
		l.addSample(s.clone())
		return s.number < start.Row-1
	})
}

// View returns the JSON that the page draws.
func (l *Live) View(now time.Time) ([]byte, error) {
	const mostEvents = 100
	status, stale := l.status(now)
	events := l.places.locate(l.list())
	return json.Marshal(struct {
		Status   verdict
		Stale    bool
		Figures  []figure
		Scores   [][]string
		Events   []event
		Timeline *chart.Group
	}{status, stale, l.figures(), l.scores, append([]event{}, latest(events, mostEvents)...), l.timeline()})
}

// timeline draws the recent rows up to time 0, and the plan after it.
func (l *Live) timeline() *chart.Group {
	if len(l.recent) == 0 {
		return nil
	}
	now := l.recent[len(l.recent)-1]
	p := now.problem
	_, novelty, _ := decisionStrips()
	advice := slices.ContainsFunc(l.recent, func(s *sample) bool { return s.Advised != nil && !slices.Equal(s.Advised, s.action()) })
	t := newTimeline(append(variableStrips(p, advice), novelty), 0, nil)

	// The past is drawn about three times as long as the plan, so that both can be read.
	shown := latest(l.recent, max(3*plan.UsualHorizon(p), 3*l.steps(), liveRows/3))
	for _, s := range shown {
		t.add(s)
	}
	clock := newClock("time from the last reading", p.Step, liveRows/3)
	charts := t.charts(clock, now.number, [2]int{shown[0].number, now.number}, l.places)
	if l.planned != nil {
		l.drawOutlook(t.strips, charts, func(step int) float64 { return clock.at(l.planned.Number - now.number + step) })
	}
	first, _ := l.places.find(shown[0].number)
	return &chart.Group{
		Charts: slices.DeleteFunc(charts, func(c chart.Chart) bool { return len(c.Series) == 0 }),
		Step:   clock.perStep, Origin: now.number, Places: l.places[first:],
	}
}
