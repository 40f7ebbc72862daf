package main

import (
	"github.com/wary/wary/bench/internal/lab"
	"github.com/wary/wary/bench/internal/rival"
	"github.com/wary/wary/internal/input/process"
)

// battery trades for three days on the equation alone, beside the linear programme.
func battery(targets lab.Targets) error {
	p, err := problemOf(process.Battery, "state.soc.next=soc + 0.25*(P > 0 ? 0.95*P : P/0.95)")
	if err != nil {
		return err
	}
	best := process.Battery.Test(0, rival.For(process.Battery)[0].New(nil))
	var profit, left float64
	var outside int
	var ms []float64
	for seed := range *seeds {
		d, err := newDriver(p, nil, seed)
		if err != nil {
			return err
		}
		score := process.Battery.Test(seed, d.episode())
		if err := d.close(); err != nil {
			return err
		}
		progress("battery, seed %d: %d steps past a limit, by up to %.2g kWh", seed, score.Outside, score.Excess)
		profit, left = profit-score.Cost/float64(*seeds), left+score.Final[0]/float64(*seeds)
		outside, ms = outside+score.Outside, append(ms, d.ms...)
	}
	table := lab.NewTable("Battery | Profit | Left at the end | Steps past a limit | A decision")
	table.Row("wary, from its equation | %.2f | %.2f kWh | %d | %.1f ms", profit, left, outside, lab.Median(ms))
	table.Row("LP | %.2f | %.2f kWh | %d | ", -best.Cost, best.Final[0], best.Outside)
	table.Print()
	share := profit / -best.Cost
	targets.Check("The battery's profit over the LP's", "98% or more", share >= 0.98 && outside == 0, "%.1f%%", 100*share)
	return nil
}
