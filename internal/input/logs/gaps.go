package logs

import (
	"math"
	"slices"
	"strings"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/input/table"
	"github.com/wary/wary/problem"
)

// askAges returns the column that says how late a state's readings are, if there is one.
func (f *file) askAges(v variable, o Options) *table.Column {
	if i := f.exactly(v.name + ".age"); i >= 0 && v.estimated != nil && v.estimated.Measured == problem.Sometimes {
		return f.ask(table.Column{Index: i, From: o.From, To: o.To})
	}
	return nil
}

// backdate moves each late reading to the row that it belongs to. One that
// belongs before its episode is left out.
func (f *file) backdate() error {
	for i := range f.states {
		v := &f.states[i]
		if v.ages == nil {
			continue
		}
		moved, start := slices.Repeat([]float64{math.NaN()}, f.rows), 0
		for r, value := range v.values {
			if reason, _ := f.breakBetween(r-1, r); reason != "" {
				start = r
			}
			switch age := math.Round(v.ages.Values[r]); {
			case !isSet(value):
			case !isSet(age):
				moved[r] = value
			case age < 0:
				return bad.Input("%s:%d: %s.age is %g; it counts the rows since the sample was taken, so it cannot be negative", f.path, f.frame.Line[r], v.name, age)
			case age <= float64(r-start):
				moved[r-int(age)] = value
			}
		}
		v.values = moved
	}
	return nil
}

// nearest returns the reading nearest to position x of a run, among the rows of a
// step centred there, or NaN.
func (v *variable) nearest(run []int32, x, ratio float64) float64 {
	value, least := math.NaN(), math.Inf(1)
	for i := max(int(math.Floor(x-ratio/2))+1, 0); v.values != nil && i < len(run) && float64(i) <= x+ratio/2; i++ {
		if distance := math.Abs(float64(i) - x); isSet(v.values[run[i]]) && distance < least {
			value, least = v.values[run[i]], distance
		}
	}
	return value
}

// holdReadings keeps an episode's readings apart from its estimates, if some may be missing.
func (f *file) holdReadings(e *series.Episode) {
	for s, v := range f.states {
		if v.estimated != nil {
			e.Hold(s, len(f.states), v.estimated.Guess())
		}
	}
}

// gapAdvice says how to keep rows that were dropped for want of a value, if they are many.
func (l *Log) gapAdvice(dropped event, rows int) string {
	_, name, found := strings.Cut(dropped.reason, "with no value for ")
	switch isState := slices.Contains(l.states, name); {
	case found && isState && 5*dropped.n >= rows:
		return `; to keep them, give that state measured = "sometimes", or fill = "hold" if it is recorded on change`
	case found && !isState && 25*dropped.n >= rows:
		return `; if it is recorded on change, give it fill = "hold"`
	}
	return ""
}
