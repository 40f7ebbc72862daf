package server

import (
	"math"
	"testing"

	"github.com/wary/wary"
)

// estimating returns a server with a model of the tank, whose level may go unread.
func estimating(t *testing.T) *fixture {
	f := (&fixture{set: []string{`state.level.measured="sometimes"`}}).start(t)
	f.drive(func(a answer) bool { return a.Source == wary.Planner })
	return f
}

func TestNullsAndLateReadings(t *testing.T) {
	t.Parallel()
	f := estimating(t)
	f.step(`"state": {"level": 20}, "first": true`)
	f.step(`"state": {"level": null}`)
	silent := f.step(`"state": {}`).Estimate["level"]
	late := f.step(`"state": {"level": {"value": %v, "age": 1}}`, silent.Value).Estimate["level"]
	read := f.step(`"state": {"level": %v}`, late.Value).Estimate["level"]
	if !(silent.Deviation > late.Deviation && late.Deviation > read.Deviation) || math.Abs(read.Value-late.Value) > 1 {
		t.Errorf("the estimates are %v in silence, %v after a late reading and %v after a fresh one", silent, late, read)
	}
}
