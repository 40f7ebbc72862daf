package main

import (
	"path/filepath"
	"slices"
	"time"

	"github.com/wary/wary/bench/internal/lab"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/control/assess"
	"github.com/wary/wary/internal/input/logs"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/problem"
)

// A pump fills the upper tank, which drains and overflows into the lower. Only the
// lower has a sensor. A parameter that the equations do not name is not fitted.
const tanksFile = `step = 4
parameter = [
  {name = "pump", value = 0.05, range = [0, 1]}, {name = "fill", value = 0.05, range = [0, 1]},
  {name = "drain1", value = 0.05, range = [0, 1]}, {name = "drain2", value = 0.05, range = [0, 1]},
  {name = "weir", range = [0, 0.5]}, {name = "spill", value = 0.5, range = [0, 2]},
  {name = "loss1", range = [-0.1, 0.1]}, {name = "loss2", range = [-0.1, 0.1]}, {name = "gain", range = [-0.1, 0.1]},
  {name = "idle", range = [-2, 2]}, {name = "outlet", range = [-2, 2]},
]
define.overflow = "weir*max(upper - 10, 0)"
state = [
  {name = "upper", range = [0, 15], start = 5, measured = "never", rate = "0"},
  {name = "lower", range = [0, 10], column = "yEst"},
]
action = [{name = "u", column = "uEst"}]
`

var tankForms = []struct{ name, upper, lower string }{
	{
		"Square-root outflows, and a weir",
		"pump*u - drain1*sqrt(upper) - overflow",
		"fill*sqrt(upper) - drain2*sqrt(lower) + spill*overflow",
	}, {
		"With linear losses",
		"pump*u - drain1*sqrt(upper) - loss1*upper - overflow",
		"fill*sqrt(upper) + loss1*upper - drain2*sqrt(lower) - loss2*lower + spill*overflow",
	}, {
		"With offsets of the pump and the outlet too",
		"pump*max(u - idle, 0) - drain1*sqrt(upper) - loss1*upper - overflow",
		"fill*sqrt(upper) + gain*upper - drain2*sqrt(max(lower - outlet, 0)) - loss2*lower + spill*overflow",
	},
}

// tanks fits each form of the equations, and judges the one that best fits the training run.
func tanks(targets lab.Targets) error {
	const what, target = "Cascaded Tanks, free-run RMSE", "0.25 or less"
	if *data == "" {
		targets.Skip(what, target, "give -data")
		return nil
	}
	table := lab.NewTable("Cascaded Tanks | Parameters | Free run, training | Free run, test | A fit")
	var training, test []float64
	for _, form := range tankForms {
		p, err := problem.Parse("tanks", []byte(tanksFile), append([]string{"state.upper.rate=" + form.upper, "state.lower.rate=" + form.lower}, *settings...)...)
		if err != nil {
			return err
		}
		r, err := fitTanks(p)
		if err != nil {
			return err
		}
		table.Row("%s | %d | %.3f | %.3f | %.1f s", form.name, r.parameters, r.free[0], r.free[1], r.seconds)
		training, test = append(training, r.free[0]), append(test, r.free[1])
	}
	table.Print()
	free := test[slices.Index(training, slices.Min(training))]
	targets.Check(what, target, free <= 0.25, "%.3f", free)
	return nil
}

type tankResult struct {
	parameters int
	free       [2]float64 // RMSE on the training run, and on the test run
	seconds    float64
}

func fitTanks(p *problem.Problem) (r tankResult, err error) {
	paths, workers := []string{filepath.Join(*data, "cascaded_tanks", "dataBenchmark.csv")}, pool.New(0)
	log, err := logs.Read(p, paths, logs.Options{})
	if err != nil {
		return r, err
	}
	if p, err = p.Complete(); err != nil {
		return r, err
	}
	for seed := range *seeds {
		began := time.Now()
		m, err := ensemble.Fit(ctx, p, &log.Data, ensemble.Options{Seed: seed, Pool: workers})
		if err != nil {
			return r, err
		}
		r.parameters, r.seconds = len(m.Parameters()), r.seconds+time.Since(began).Seconds()/float64(*seeds)
		for i, columns := range []map[string]string{nil, {"lower": "yVal", "u": "uVal"}} {
			report, _, err := assess.Logs(ctx, m, p, paths, logs.Options{From: 50, Columns: columns}, workers)
			if err != nil {
				return r, err
			}
			r.free[i] += float64(report.States[len(report.States)-1].RMSE.Free) / float64(*seeds)
		}
	}
	return r, nil
}
