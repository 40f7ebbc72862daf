package rival

import (
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize/convex/lp"

	"github.com/wary/wary/internal/input/process"
)

// arbitrage solves the battery's linear programme at each step, over the prices
// of the next day.
func arbitrage(p *process.Plant) Rival {
	return Rival{
		Name: "LP",
		Tune: func() []float64 { return nil },
		New:  func([]float64) process.Controller { return newBattery(p).decide },
	}
}

type battery struct {
	charge, discharge float64 // what a step at unit power adds, and takes away
	power, low, high  float64
	horizon           int
}

func newBattery(p *process.Plant) battery {
	change := func(power float64) float64 {
		soc := []float64{p.Rest[0]}
		p.Step(soc, []float64{power}, nil)
		return soc[0] - p.Rest[0]
	}
	prob := p.Problem()
	limit := prob.States[0].Limit
	return battery{change(1), -change(-1), prob.Actions[0].Range[1], limit[0].Value, limit[1].Value, prob.Planner.Horizon}
}

// decide needs one power for each spell of constant price: to vary it within
// the spell gains nothing.
func (b battery) decide(r process.Reading) []float64 {
	var prices, steps []float64
	for t, price := range r.Setpoint[0][:b.horizon] {
		if t == 0 || price != r.Setpoint[0][t-1] {
			prices, steps = append(prices, price), append(steps, 0)
		}
		steps[len(steps)-1]++
	}
	// Spell k has these variables, none negative, and four equations.
	const in, out, spareIn, spareOut, above, below, variables = 0, 1, 2, 3, 4, 5, 6
	n, soc := len(prices), clip(r.State[0], b.low, b.high)
	costs, a, sums := make([]float64, variables*n), mat.NewDense(4*n, variables*n, nil), make([]float64, 0, 4*n)
	equation := func(sum float64, first, second int) (row int) {
		row, sums = len(sums), append(sums, sum)
		a.Set(row, first, 1)
		a.Set(row, second, 1)
		return row
	}
	for k := range n {
		at := variables * k
		costs[at+in], costs[at+out] = prices[k]*steps[k], -prices[k]*steps[k]
		equation(b.power, at+in, at+spareIn)
		equation(b.power, at+out, at+spareOut)
		equation(b.high-b.low, at+above, at+below)
		balance := equation(soc-b.low, at+above, at+above)
		for j := range k + 1 {
			a.Set(balance, variables*j+in, -b.charge*steps[j])
			a.Set(balance, variables*j+out, b.discharge*steps[j])
		}
	}
	_, x, err := lp.Simplex(costs, a, sums, 1e-10, nil)
	if err != nil {
		panic(err) // to do nothing is always feasible
	}
	return []float64{x[in] - x[out]}
}
