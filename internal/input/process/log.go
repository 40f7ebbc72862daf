package process

import (
	"encoding/csv"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/wary/wary/internal/base/seed"
	"github.com/wary/wary/internal/base/series"
)

// A LogKind says how a plant was run while it was logged.
type LogKind string

// The kinds of log. All but OpenLoop and Together are made under the plant's Loops.
const (
	OpenLoop  LogKind = "open"      // random steps of each action
	Dither    LogKind = "dither"    // with a test signal added to each action
	Setpoints LogKind = "setpoints" // with three changes of each setpoint
	Both      LogKind = "both"      // with dither and those changes
	Quiet     LogKind = "quiet"     // with neither
	Noisy     LogKind = "noisy"     // with neither, and noise on the logged action
	Together  LogKind = "together"  // open loop, the second action always moving with the first
)

// LogKinds lists the kinds of log that a plant has. An on/off action has no
// Quiet log, because a thermostat's cycling is a test signal of its own.
func (p *Plant) LogKinds() []LogKind {
	kinds := []LogKind{OpenLoop}
	if p.Loops != nil {
		kinds = append(kinds, Dither, Setpoints, Both)
		if p.Drives[0].MinSteps == nil {
			kinds = append(kinds, Quiet, Noisy)
		}
	}
	if len(p.Drives) > 1 {
		kinds = append(kinds, Together)
	}
	return kinds
}

// Log returns so many transitions, with none of the test's faults. They are one
// episode, except that the robot is put somewhere else on every 100th step.
func (p *Plant) Log(kind LogKind, logSeed uint64, rows int) *series.Data {
	rng := seed.Rand(logSeed, operatorStream)
	s := p.start(seed.Mix(logSeed, logStream), 1000+rng.IntN(10_000)) // under other weather than the test's
	var operate Controller
	if kind == OpenLoop || kind == Together {
		operate = p.stepTest(rng, kind == Together)
	} else {
		operate = p.closedLoop(rng, kind, rows)
	}
	d := &series.Data{States: len(p.Sensors), Inputs: len(s.input)}
	d.Begin(s.State)
	for row := range rows {
		if p.place != nil && row%100 == 0 {
			s = p.start(rng.Uint64(), 0)
			d.Begin(s.State)
		}
		disturbance := now(s.Disturbance)
		s.Step(operate(s.Reading))
		logged := slices.Clone(s.Applied)
		for a, drive := range p.Drives {
			if kind == Noisy {
				logged[a] += drive.Dither / 10 * rng.NormFloat64()
			}
			if p.accept == nil { // else the log is exact
				logged[a] = quantise(logged[a], math.Pow10(int(math.Floor(math.Log10(drive.Dither)))-2))
			}
		}
		d.Add(append(logged, disturbance...), s.State, math.NaN(), false)
	}
	return d
}

// stepTest moves each action at random times to a random level about its rest.
func (p *Plant) stepTest(rng *rand.Rand, together bool) Controller {
	queued := make([][]float64, len(p.Drives)) // each action's coming levels, from -1 to 1
	action := make([]float64, len(p.Drives))
	return func(Reading) []float64 {
		levels := make([]float64, len(p.Drives))
		for a, d := range p.Drives {
			if len(queued[a]) == 0 {
				level, steps := 2*rng.Float64()-1, 1+int(float64(p.hold-1)*rng.ExpFloat64())
				if d.MinSteps != nil {
					steps = max(steps, slices.Max(d.MinSteps))
				}
				if p.integrating {
					steps = min(steps, 2*p.hold)
					queued[a] = filled(nil, steps, -level)
				}
				queued[a] = filled(queued[a], steps, level)
			}
			levels[a], queued[a] = queued[a][0], queued[a][1:]
			if together && a == 1 {
				levels[a] = levels[0]
			}
			action[a] = d.Rest + d.Swing*levels[a]
			if d.MinSteps != nil {
				action[a] = math.Round((levels[a] + 1) / 2)
			}
		}
		return action
	}
}

// closedLoop runs the plant's loops about its operating point.
func (p *Plant) closedLoop(rng *rand.Rand, kind LogKind, rows int) Controller {
	regulate, actions := p.Regulate(p.Loops), p.Problem().Actions
	dither, spells := make([]float64, len(p.Drives)), make([]Spell, len(p.Drives))
	levels := make([]float64, len(p.Loops)) // of the setpoints, in moves from rest
	t := -1
	return func(r Reading) []float64 {
		t++
		r.Setpoint = nil
		for i, loop := range p.Loops {
			switch {
			case kind != Setpoints && kind != Both:
			case loop.every == 0:
				quarter := (4*t + i*rows/len(p.Loops)) / rows // the loops take turns
				levels[i] = []float64{0, 1, -0.5, 0.5, 0.5}[quarter]
			case t%loop.every == 0:
				levels[i] = 2*rng.Float64() - 0.7
			}
			r.Setpoint = append(r.Setpoint, []float64{p.Rest[loop.State] + loop.Move*levels[i]})
		}
		action := slices.Clone(regulate(r))
		if kind != Dither && kind != Both {
			return action
		}
		for a, d := range p.Drives {
			if d.MinSteps != nil { // its dither is a switch that the thermostat did not ask for
				if spells[a].Add(r.Applied[a]); rng.Float64() < 0.04 && spells[a].MayEnd(d) {
					action[a] = 1 - action[a]
				}
				continue
			}
			if t%max(1, p.hold/5) == 0 {
				dither[a] = d.Dither * float64(2*rng.IntN(2)-1)
			}
			action[a] = clip(action[a]+dither[a], actions[a].Range[0], actions[a].Range[1])
		}
		return action
	}
}

// WriteCSV writes one of the plant's logs as wary reads it. A gap in time parts
// the episodes.
func (p *Plant) WriteCSV(w io.Writer, log *series.Data) error {
	prob := p.Problem()
	records := [][]string{slices.Concat([]string{"time (s)"}, prob.StateNames(), prob.ActionNames(), prob.DisturbanceNames())}
	for e := range log.Episodes {
		for t := range log.Steps(e) {
			clock := float64(len(records)-1+100*e) * prob.Step
			var record []string
			for _, v := range slices.Concat([]float64{clock}, log.State(e, t), log.Input(e, t)) {
				record = append(record, strconv.FormatFloat(v, 'g', 12, 64))
			}
			records = append(records, record)
		}
	}
	return csv.NewWriter(w).WriteAll(records)
}
