package ensemble

import (
	"math"
	"slices"

	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/problem"
)

// withoutWildRows cuts the data around the few values that lie so far from the
// rest that they alone would set the normaliser and the least squares. Readings
// are screened before they come here; this is for whatever got through.
func withoutWildRows(p *problem.Problem, d *series.Data) *series.Data {
	rows := d.Len()
	few := max(6, rows/100)
	if rows < 5*few {
		return d
	}
	wild := map[Row]bool{} // transitions
	for v := range d.States + d.Inputs {
		if v < d.States && p.States[v].Angle {
			continue
		}
		found := wildValues(p, d, v, few)
		for _, at := range found {
			if wild[at] = true; v < d.States {
				wild[Row{at.Episode, at.T - 1}] = true
			}
		}
	}
	if len(wild) == 0 || len(wild) > rows/5 {
		return d
	}
	tame := &series.Data{States: d.States, Inputs: d.Inputs}
	for e := range d.Episodes {
		for from, t := 0, 0; t <= d.Steps(e); t++ {
			if t == d.Steps(e) || wild[Row{e, t}] {
				if t > from {
					tame.Episodes = append(tame.Episodes, d.Slice(e, from, t))
				}
				from = t + 1
			}
		}
	}
	return tame
}

// wildValues returns the rows in which a variable leaps away for a moment and comes
// back, by many times more than it moves in all but a few other steps.
func wildValues(p *problem.Problem, d *series.Data, variable, few int) (found []Row) {
	const longest, times = 3, 12 // rows that a spike lasts; its size in the usual greatest steps
	values := func(e int) (all []float64, stride int) {
		if variable < d.States {
			return d.Episodes[e].State[variable:], d.States
		}
		input := d.Episodes[e].Input
		return input[min(variable-d.States, len(input)):], d.Inputs
	}
	var steps []float64
	every := 1 + d.Len()/4096
	for e, n := 0, 0; e < len(d.Episodes); e++ {
		for all, stride := values(e); len(all) > stride; all = all[stride:] {
			if n++; n%every == 0 {
				steps = append(steps, math.Abs(all[stride]-all[0]))
			}
		}
	}
	if len(steps) <= few/every {
		return nil
	}
	slices.Sort(steps)
	leap := times * steps[len(steps)-1-few/every]
	if a := variable - d.States; a >= 0 && a < len(p.Actions) && len(p.Actions[a].Range) == 2 {
		leap = max(leap, 2*(p.Actions[a].Range[1]-p.Actions[a].Range[0])) // a pulse within its bounds is real
	}
	for e := 0; e < len(d.Episodes) && leap > 0; e++ {
		all, stride := values(e)
		count := (len(all) + stride - 1) / stride
		apart := func(a, b int) bool { return math.Abs(all[a*stride]-all[b*stride]) > leap }
		for t := 1; t < count; t++ {
			if !apart(t, t-1) {
				continue
			}
			back := t + 1
			for back < count && back-t <= longest && apart(back, t-1) {
				back++
			}
			switch {
			case back-t <= longest && !(back == count && d.Episodes[e].Terminated): // a crash is no spike
				for ; t < back; t++ {
					found = append(found, Row{e, t})
				}
			case t == 1:
				found = append(found, Row{e, 0})
			}
		}
	}
	return found
}
