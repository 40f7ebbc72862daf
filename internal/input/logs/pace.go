package logs

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/stat"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/input/screen"
	"github.com/wary/wary/internal/input/table"
)

// trend counts how often values rise, fall and stay from row to row within episodes.
func trend(values []float64, episode *table.Column) (rises, falls, stays int) {
	for r := 1; r < len(values); r++ {
		switch d := values[r] - values[r-1]; {
		case episode != nil && episode.Values[r] != episode.Values[r-1]:
		case d > 0:
			rises++
		case d < 0:
			falls++
		case d == 0:
			stays++
		}
	}
	return rises, falls, stays
}

// isRegular reports whether values mostly rise by the same amount, as a time or a counter does.
func isRegular(values []float64) bool {
	interval, even := typicalInterval(values, nil), 0
	for r := 1; r < len(values); r++ {
		if math.Abs(values[r]-values[r-1]-interval) < 0.2*interval {
			even++
		}
	}
	return len(values) > 3 && even*5 >= 4*(len(values)-1)
}

func (f *file) newestFirst() bool {
	rises, falls, _ := trend(f.time, f.episode)
	return falls > rises
}

// typicalInterval returns the mean time between rows, leaving out gaps and
// repeats, as the roundest number that the jitter allows; or 0.
func typicalInterval(time []float64, episode *table.Column) float64 {
	steps := make([]float64, 0, len(time))
	for r := 1; r < len(time); r++ {
		if d := math.Abs(time[r] - time[r-1]); d > 0 && !math.IsInf(d, 0) && (episode == nil || episode.Values[r] == episode.Values[r-1]) {
			steps = append(steps, d)
		}
	}
	if len(steps) == 0 {
		return 0
	}
	slices.Sort(steps)
	median := steps[(len(steps)-1)/2]
	steps = slices.DeleteFunc(steps, func(d float64) bool { return d < screen.RepeatBelow*median || d > screen.GapAbove*median })
	mean, sd := stat.PopMeanStdDev(steps, nil)
	slack := max(0.001*mean, min(0.01*mean, sd), min(0.03*mean, 3*sd/math.Sqrt(float64(len(steps)))))
	for digits := 1; digits <= 4; digits++ {
		if round := roundTo(mean, digits); math.Abs(round-mean) <= slack {
			return round
		}
	}
	return median
}

func roundTo(v float64, digits int) float64 {
	round, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', digits, 64), 64)
	return round
}

// pace sets the file's interval and its rows to a step, and returns the step.
func (f *file) pace(step float64) (float64, error) {
	// A logger that sleeps for its period runs a few percent slow.
	const sameStep, wholeRatio = 0.1, 0.02
	const longestStep = 1e8 // as in a problem file

	f.ratio = 1
	if f.time == nil {
		return step, nil
	}
	if rises, _, stays := trend(f.time, f.episode); stays > rises/2 {
		return 0, bad.Input("%s: %d of %d rows repeat the time above them (%s); set log.time to a finer column, or to %q if the rows are one step apart",
			f.path, stays, f.rows, f.clock, noTime)
	}
	if f.interval = typicalInterval(f.time, f.episode); f.interval > longestStep {
		return 0, bad.Input("%s: its rows are %s apart (%s), and a step is at most %s; check log.time and log.time_unit",
			f.path, seconds(f.interval), f.clock, seconds(longestStep))
	}
	if f.interval == 0 || step == 0 {
		return cmp.Or(step, f.interval), nil
	}
	hint := ""
	if f.unit != "" {
		hint = fmt.Sprintf(", or log.time_unit if the times are not in %s (a spreadsheet's dates are in d)", f.unit)
	}
	switch ratio := step / f.interval; {
	case ratio < 1-sameStep:
		return 0, bad.Input("%s: its rows are %s apart, so it cannot give a step of %s; set step = %g or more%s",
			f.path, seconds(f.interval), seconds(step), f.interval, hint)
	case ratio > float64(f.rows):
		return 0, bad.Input("%s: its %s, %s apart, span less than one step of %s; set a shorter step%s",
			f.path, count(f.rows, "row"), seconds(f.interval), seconds(step), hint)
	case math.Abs(ratio-math.Round(ratio)) <= wholeRatio*ratio:
		f.ratio = math.Round(ratio)
	case ratio > 1+sameStep:
		f.ratio = ratio
		f.warnf("a step is %.4g rows, so states are interpolated, which smooths them; a multiple of %s avoids that", ratio, seconds(f.interval))
	default:
		f.warnf("rows are %s apart, and count as one step of %s", seconds(f.interval), seconds(step))
	}
	return step, nil
}
