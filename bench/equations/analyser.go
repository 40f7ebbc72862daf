package main

import (
	"math"
	"slices"

	"github.com/wary/wary/bench/internal/lab"
	"github.com/wary/wary/bench/internal/rival"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/input/process"
	"github.com/wary/wary/plant"
)

// The analyser's state, and the steps by which its results are late.
const impurity, delay = 2, 5

// A form is a way for lab's analyser to report.
type form struct {
	name, label string
	stamped     bool
}

var forms = []form{
	{"sparse", "wary, with nulls", false},
	{"stamped", "wary, with nulls and each result stamped", true},
}

// means sums up a controller's scores over the seeds.
type means struct{ cost, miss, travel float64 }

func (m *means) add(s process.Score) {
	n := float64(*seeds)
	m.cost, m.miss, m.travel = m.cost+s.Cost/n, m.miss+s.Error/n, m.travel+s.Travel/n
}

// analyser runs lab under its rivals, and under wary with each form of its analyser.
func analyser(targets lab.Targets) error {
	table := lab.NewTable("`lab` | Cost | Error | Travel")
	row := func(name string, m means) { table.Row("%s | %.2f | %.4f | %.0f", name, m.cost, m.miss, m.travel) }
	var rivals []means
	for _, r := range rival.For(process.Lab) {
		var scores means
		tuned := r.Tune()
		for seed := range *seeds {
			scores.add(process.Lab.Test(seed, r.New(tuned)))
		}
		rivals = append(rivals, scores)
		row(r.Name, scores)
	}
	for _, f := range forms {
		var scores means
		for seed := range *seeds {
			t, err := f.run(seed)
			if err != nil {
				return err
			}
			progress("%s, seed %d: cost %.2f, error %.4f, travel %.0f, %d fallbacks", f.name, seed, t.Cost, t.Error, t.Travel, t.fallbacks(0, len(t.decisions)))
			scores.add(t.Score)
		}
		row(f.label, scores)
		if cascade := rivals[0]; !f.stamped {
			miss, travel := scores.miss/cascade.miss, scores.travel/cascade.travel
			targets.Check("`lab` with nulls, over the cascade PI", "error 1.1, travel 1", miss <= 1.1 && travel <= 1, "error %.2f, travel %.2f", miss, travel)
		}
	}
	table.Print()
	return nil
}

func (f form) run(seed uint64) (trial, error) {
	sim, age := process.Lab, 0
	d, every := sim.Log(sim.Usual, seed, sim.Rows), sim.Sensors[impurity].Every
	if f.stamped {
		age = delay
	}
	thinOut(d, age)
	p := sim.Problem(append([]string{`state.x.measured="sometimes"`}, *settings...)...)
	m, err := fit("lab-"+f.name, p, d, seed)
	if err != nil {
		return trial{}, err
	}
	return runTrial(sim, p, m, seed, func(step int, o *plant.Observation) {
		if o.Age = []int{impurity: age}; step%every != 0 {
			o.State[impurity] = math.NaN()
		}
	})
}

// thinOut leaves each result in one row of a log: so many before that in which it came.
func thinOut(d *series.Data, age int) {
	e, every := &d.Episodes[0], process.Lab.Sensors[impurity].Every
	held := slices.Clone(e.State)
	first := 1 // the log begins anywhere in the analyser's cycle
	for held[first*d.States+impurity] == held[impurity] {
		first++
	}
	for t := range d.Steps(0) + 1 {
		if d.State(0, t)[impurity] = math.NaN(); (t+age)%every == first%every && t+age <= d.Steps(0) {
			d.State(0, t)[impurity] = held[(t+age)*d.States+impurity]
		}
	}
	e.Hold(impurity, d.States, 0)
}
