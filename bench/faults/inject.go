package main

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/wary/wary"
	"github.com/wary/wary/bench/internal/lab"
	"github.com/wary/wary/internal/base/seed"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/plant"
)

const (
	moments = 200 // steps, after the planner's first, within which a fault strikes
	later   = 100 // steps after a spike from which tracking is judged, for as many again
)

// spikes returns, for each of n trials, the tracking error after one bad reading
// over that of the same run without it.
func (r *rig) spikes(n int) (ratios []float64, err error) {
	clean, err := r.start(*root)
	if err == nil {
		err = clean.until(r.ready + moments + 2*later)
	}
	rng, p := seed.Rand(*root, len(r.name), int(r.name[0])), r.problem
	_, move := r.tracked()
	for i := 0; i < n && err == nil; i++ {
		at, signal := rng.IntN(r.ready+moments), rng.IntN(len(p.States)+len(p.Actions)+len(p.Disturbances))
		wrong := []func(float64) float64{
			func(float64) float64 { return -9999 }, func(float64) float64 { return 0 },
			func(v float64) float64 { return 30 * (v + move) }, func(v float64) float64 { return v + 5*move }, func(v float64) float64 { return v - move },
		}[i%5]
		var t *trial
		if t, err = r.start(*root); err != nil {
			break
		}
		var last wary.Decision
		for err == nil && t.step < at {
			last, err = t.next(nil)
		}
		var named string
		if err == nil {
			last, err = t.next(func(o *plant.Observation) { named = r.spike(o, signal, last.Action, wrong) })
		}
		from := max(at+later, r.ready)
		if err == nil {
			err = t.until(from + later)
		}
		if err == nil {
			ratios = append(ratios, stat.Mean(t.misses[from:], nil)/stat.Mean(clean.misses[from:from+later], nil))
			describe("%s: %s at step %d, %d faults named: %.2f times the error", r.name, named, at, len(last.Faults), ratios[i])
		}
	}
	return ratios, err
}

// spike spoils one signal, counting the states, the disturbances and the actions.
func (r *rig) spike(o *plant.Observation, signal int, action []float64, wrong func(float64) float64) string {
	p := r.problem
	var values []*float64
	for i := range o.State {
		values = append(values, &o.State[i])
	}
	for i := range o.Disturbance {
		values = append(values, &o.Disturbance[i][0])
	}
	o.Applied = make([]float64, len(p.Actions))
	for i := range o.Applied {
		values = append(values, &o.Applied[i])
	}
	copy(o.Applied, action)
	*values[signal] = wrong(*values[signal])
	return fmt.Sprintf("%s = %.4g", slices.Concat(p.StateNames(), p.DisturbanceNames(), p.ActionNames())[signal], *values[signal])
}

func reportSpikes(rigs []*rig) error {
	var all []float64
	for _, r := range rigs {
		ratios, err := r.spikes(*trials)
		if err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
		all = append(all, ratios...)
	}
	within := len(slices.DeleteFunc(slices.Clone(all), func(ratio float64) bool { return !(ratio <= 1.2) }))
	targets.Check("One spike or dropout: tracking error 100 to 200 steps later, over that without it", "1.2", within == len(all),
		"%d of %d within; median %.2f, worst %.2f", within, len(all), lab.Median(all), slices.Max(all))
	return nil
}

// A death is what became of a sensor that failed for good.
type death struct {
	delay   int  // steps until the reading was no longer acted on; lasting if it always was
	lapses  int  // later steps at which it was
	bridged bool // the planner went on with an estimate from the other sensors, for a time
	learned int  // rows
}

const lasting = 60 // steps of a failure

var failures = []string{"freezes", "freezes a little off", "drops to 0", "reads -9999", "reads noise alone"}

// kill makes the tracked sensor fail as its setpoint moves.
func (r *rig) kill(how, at int) (d death, err error) {
	t, err := r.start(*root)
	if err == nil {
		err = t.until(at)
	}
	if err != nil {
		return d, err
	}
	state, move := r.tracked()
	rng, held := seed.Rand(*root, at), t.observe().State[state]
	var spoiled [][]float64 // each row's states, and then its actions
	d.delay = lasting
	for i := range lasting {
		var row []float64
		decision, err := t.next(func(o *plant.Observation) {
			o.State[state] = []float64{held, held - move/5, 0, -9999, held - 20*move + move/200*rng.NormFloat64()}[how]
			o.Setpoint[0][0], row = held+move, o.State
		})
		if err != nil {
			return d, err
		}
		if i > 0 { // the first cannot be told from a sound one
			spoiled = append(spoiled, append(row, decision.Action...))
		}
		if estimated := decision.Source == wary.Planner && decision.Estimate != nil; estimated || decision.Source == wary.Fallback {
			d.delay, d.bridged = min(d.delay, i), d.bridged || estimated
		} else if d.delay < i {
			d.lapses++
		}
	}
	d.learned = learned(t, spoiled)
	if err = t.until(t.step + 110); err == nil { // past the next refit
		d.learned = max(d.learned, learned(t, spoiled))
	}
	return d, err
}

// learned counts the rows that the agent's model was trained on.
func learned(t *trial, rows [][]float64) (n int) {
	d := (*ensemble.Model)(t.Model()).Sample()
	for e := range d.Episodes {
		for step := range d.Steps(e) {
			trained := slices.Concat(d.State(e, step), d.Input(e, step))
			if slices.ContainsFunc(rows, func(row []float64) bool { return slices.Equal(row, trained[:len(row)]) }) {
				n++
			}
		}
	}
	return n
}

func reportDeaths(rigs []*rig) error {
	var delays []float64
	prompt, bridged, lapses, learned := 0, 0, 0, 0
	for _, r := range rigs {
		rng := seed.Rand(*root, len(r.name), int(r.name[1]))
		for i := range *trials {
			how, at := i%len(failures), r.ready+10+rng.IntN(moments/2)
			d, err := r.kill(how, at)
			if err != nil {
				return fmt.Errorf("%s: %w", r.name, err)
			}
			describe("%s: the sensor %s at step %d: %+v", r.name, failures[how], at, d)
			if delays, lapses, learned = append(delays, float64(d.delay)), lapses+d.lapses, learned+d.learned; d.delay <= 20 {
				prompt++
			}
			if d.bridged {
				bridged++
			}
		}
	}
	targets.Check("A sensor dies or freezes as its setpoint moves", "the fallback within 20 steps; no row learned", prompt == len(delays) && lapses+learned == 0,
		"%d of %d in time, of which %d went on with an estimate; median %.0f steps, worst %.0f; %d later steps acted on it; %d rows learned",
		prompt, len(delays), bridged, lab.Median(delays), slices.Max(delays), lapses, learned)
	return nil
}

// reportGains reverses each plant's actions about their resting values.
func reportGains(rigs []*rig) error {
	const steps = 400
	var delays []float64
	handed, recovered := 0, 0
	for _, r := range rigs {
		at := r.ready + 50
		clean, err := r.start(*root)
		if err != nil {
			return err
		}
		t, err := r.start(*root)
		if err == nil {
			err = t.until(at)
		}
		said, fallbacks := math.Inf(1), 0
		for t.gain = -1; err == nil && t.step < at+steps; {
			var d wary.Decision
			if d, err = t.next(nil); len(d.Faults) > 0 {
				said = min(said, float64(t.step-at))
			}
			if d.Source == wary.Fallback {
				fallbacks++
			}
		}
		if err == nil {
			err = clean.until(at + steps)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
		ratio := stat.Mean(t.misses[at+steps-later:], nil) / stat.Mean(clean.misses[at+steps-later:], nil)
		describe("%s: the gain flips: said after %.0f steps, %d fallbacks, %.2f times the error at the end", r.name, said, fallbacks, ratio)
		if delays, handed = append(delays, said), handed+min(fallbacks, 1); ratio <= 2 {
			recovered++
		}
	}
	targets.Report("The gain flips", "a fault is named after a median of %.0f steps, at worst %.0f; the fallback acts in %d of %d; after 300 steps the error is within twice the usual in %d",
		lab.Median(delays), slices.Max(delays), handed, len(rigs), recovered)
	return nil
}
