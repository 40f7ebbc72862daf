package main

import (
	"slices"

	"github.com/wary/wary/bench/internal/lab"
	"github.com/wary/wary/internal/input/process"
	"github.com/wary/wary/plant"
)

// A sensor is lost from this step, while the plant is on its way to a new setpoint.
// The episode ends some steps after it is back.
const lostAt, lostFor, aftermath = 40, 50, 30

// A loss is one sensor that fails, beside another that is related to it or not.
type loss struct {
	plant   *process.Plant
	state   string
	related bool
}

var losses = []loss{
	{process.CSTR, "T", true}, {process.CSTR, "Ca", true}, {process.Column, "y1", true}, {process.Quad, "h1", true},
	{process.TwoDelays, "x", false},
}

// An outcome sums up the runs with one kind of fault.
type outcome struct {
	runs, fellBack, outside int
	first                   int // the most steps before a fallback
	cost                    float64
}

// lostSensors runs each plant with a sensor dead, and with it frozen.
func lostSensors(targets lab.Targets) error {
	table := lab.NewTable("Plant | Sensor | Fault | Runs with a fallback | Latest first fallback | Steps past a limit | Cost over that with no fault")
	var related outcome
	for _, l := range losses {
		sound, faults, err := l.run()
		if err != nil {
			return err
		}
		for i, o := range faults {
			table.Row("`%s` | `%s` | %s | %d of %d | %d | %d | %.2f", l.plant.Name, l.state, []string{"dead", "frozen"}[i], o.fellBack, o.runs, o.first, o.outside, o.cost/sound.cost)
			if l.related {
				related.runs, related.fellBack, related.outside = related.runs+o.runs, related.fellBack+o.fellBack, related.outside+o.outside
			}
		}
	}
	table.Print()
	targets.Check("A related sensor lost for 50 steps", "no fallback, no limit passed", related.fellBack == 0 && related.outside == 0,
		"a fallback in %d of %d runs; %d steps past a limit", related.fellBack, related.runs, related.outside)
	return nil
}

func (l loss) run() (sound outcome, faults [2]outcome, err error) {
	p := l.plant.Problem(*settings...)
	p.Plant.EpisodeSteps = lostAt + lostFor + aftermath
	s := slices.Index(p.StateNames(), l.state)
	for seed := range *seeds {
		m, err := fit(l.plant.Name, p, l.plant.Log(l.plant.Usual, seed, l.plant.Rows), seed)
		if err != nil {
			return sound, faults, err
		}
		for i, into := range []*outcome{&sound, &faults[0], &faults[1]} {
			var last float64
			t, err := runTrial(l.plant, p, m, seed, func(step int, o *plant.Observation) {
				if i == 0 || step < lostAt || step >= lostAt+lostFor {
					last = o.State[s]
				} else {
					o.State[s] = []float64{-9999, last}[i-1]
				}
			})
			if err != nil {
				return sound, faults, err
			}
			progress("%s, %s, seed %d, fault %d: cost %.3g, %d fallbacks", l.plant.Name, l.state, seed, i, t.Cost, t.fallbacks(0, len(t.decisions)))
			into.add(&t)
		}
	}
	return sound, faults, nil
}

func (o *outcome) add(t *trial) {
	o.runs, o.outside, o.cost = o.runs+1, o.outside+t.Outside, o.cost+t.Cost
	for steps := range lostFor + aftermath {
		if t.fallbacks(lostAt+steps, lostAt+steps+1) > 0 {
			o.fellBack, o.first = o.fellBack+1, max(o.first, steps)
			break
		}
	}
}
