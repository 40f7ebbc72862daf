package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/wary/wary/bench/internal/lab"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/seed"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/problem"
)

const pendulumFile = `step = 0.1
parameter = [{name = "gravity", range = [1, 20]}, {name = "drag", range = [0, 2]}, {name = "motor", range = [0, 10]}]
state = [{name = "theta", rate = "omega"}, {name = "omega", rate = "motor*u - gravity*sin(theta) - drag*omega"}]
action = [{name = "u", range = [-2, 2]}]
`

const gravity, drag, motor = 6.5, 0.4, 2.5

// An experiment is a way to log the pendulum.
type experiment struct {
	name            string
	gusts, feedback float64 // the deviation of an unmeasured torque, and a controller's gain
	withoutSpeed    bool
}

var experiments = []experiment{
	{name: "Noisy sensors"},
	{name: "Gusts too", gusts: 0.5},
	{name: "Gusts, under feedback", gusts: 0.5, feedback: 0.8},
	{name: "Gusts, and no sensor of speed", gusts: 0.5, withoutSpeed: true},
}

// log simulates the pendulum by the midpoint rule, in steps of 2 ms.
func (t experiment) log(run uint64) *series.Data {
	const rows, parts, h, noise = 500, 50, 0.002, 0.03
	rng, d := seed.Rand(run), &series.Data{States: 2, Inputs: 1}
	var theta, omega, level float64
	read := func() []float64 {
		reading := []float64{theta + noise*rng.NormFloat64(), omega + 3*noise*rng.NormFloat64()}
		if t.withoutSpeed {
			reading[1] = 0
		}
		return reading
	}
	note := func() {
		if t.withoutSpeed {
			d.SetReading(0, 1, math.NaN())
		}
	}
	reading := read()
	d.Begin(reading)
	note()
	for row := range rows {
		if row%5 == 0 {
			level = 2*rng.Float64() - 1
		}
		u := level - t.feedback*reading[1]
		torque := motor*u + t.gusts*rng.NormFloat64()
		turn := func(theta, omega float64) float64 { return torque - gravity*math.Sin(theta) - drag*omega }
		for range parts {
			midTheta, midOmega := theta+h/2*omega, omega+h/2*turn(theta, omega)
			theta, omega = theta+h*midOmega, omega+h*turn(midTheta, midOmega)
		}
		reading = read()
		d.Add([]float64{u}, reading, math.NaN(), false)
		note()
	}
	return d
}

// intervals counts the fits in which each parameter's interval holds its true value.
func intervals(targets lab.Targets) error {
	fits, truth := 4**seeds, []float64{gravity, drag, motor}
	table := lab.NewTable(fmt.Sprintf("Of %d fits, inside the 90%% interval (and its half width) | gravity | drag | motor", fits))
	var least []float64
	for number, t := range experiments {
		set := *settings
		if t.withoutSpeed {
			set = append([]string{"state.omega.measured=never"}, set...)
		}
		p, err := problem.Parse("pendulum", []byte(pendulumFile), set...)
		if err == nil {
			p, err = p.Complete()
		}
		if err != nil {
			return err
		}
		inside, widths := make([]float64, len(truth)), make([]float64, len(truth))
		for run := range fits {
			m, err := ensemble.Fit(ctx, p, t.log(seed.Mix(lab.TestSeed+run, number)), ensemble.Options{Seed: run, Pool: pool.New(0)})
			if err != nil {
				return err
			}
			for i, k := range m.Parameters() {
				if k.Interval[0] <= truth[i] && truth[i] <= k.Interval[1] {
					inside[i]++
				}
				widths[i] += (k.Interval[1] - k.Interval[0]) / 2 / truth[i] / float64(fits)
			}
		}
		cells := []string{t.name}
		for i := range truth {
			cells = append(cells, fmt.Sprintf("%.0f (%.1f%%)", inside[i], 100*widths[i]))
		}
		table.Row("%s", strings.Join(cells, " | "))
		least = append(least, slices.Min(inside)/float64(fits))
	}
	table.Print()
	worst := slices.Min(least)
	targets.Check("Fits whose interval holds a parameter, at worst", "80% or more", worst >= 0.8, "%.0f%%", 100*worst)
	return nil
}
