package effect

import (
	"math"
	"strings"
	"testing"

	"github.com/wary/wary/problem"
)

func TestWhatMustBeIdentifiedIsWhatIsControlled(t *testing.T) {
	table := func(ax, ay, b Finding) Table {
		return Table{
			{Action: "a", State: "x", Finding: ax, Dither: 2}, {Action: "a", State: "y", Finding: ay, Dither: 2},
			{Action: "b", State: "x", Finding: b, Dither: 0.05, With: "a"}, {Action: "b", State: "y", Finding: b, Dither: 0.05, With: "a"},
		}
	}
	for _, c := range []struct {
		table        Table
		reward       string
		limitY       bool
		unidentified bool
		words        string
	}{
		{nil, "x", false, false, ""},
		{table(Seen, NoneSeen, NoneSeen), "x + y", false, false, ""},
		{table(Untested, Untested, Untested), "x", false, false, ""},
		{table(NoneSeen, NoneSeen, NoneSeen), "x", false, true, "though the actions move freely"},
		{table(Seen, NoneSeen, Constant), "next.x - b^2", false, false, "the effect of b: b never moves"},
		{table(Seen, NoneSeen, Feedback), "next.y", false, true, "learn.dither = {b = 0.05}"},
		{table(Seen, NoneSeen, Feedback), "x", true, true, "any action's effect on y: b merely follows the state"},
		{table(Seen, NoneSeen, Feedback), "x - gap", false, true, "effect on y"},
		{table(Seen, NoneSeen, Faint), "", false, true, "effect on y"},
		{table(Faint, Faint, Tied), "x + y", false, true, "on x or y"},
		{table(Faint, Faint, Tied), "-a^2", false, false, "b only moves with a; record the plant with a test signal added to its controller's output, as learn.dither = {a = 2, b = 0.05} does"},
	} {
		p := variables(2, 2)
		p.Define = map[string]string{"gap": "abs(y - 1)"}
		if p.Reward = c.reward; c.limitY {
			p.States[1].Limit = []problem.Bound{{Value: 0}, {Value: 1}}
		}
		words := c.table.Finding(p)
		if c.table.Unidentified(p) != c.unidentified || !strings.Contains(words, c.words) || c.words == "" && words != "" {
			t.Errorf("%v for %q: unidentified is %t, and the finding %q", c.table, c.reward, !c.unidentified, words)
		}
	}
}

func TestTiming(t *testing.T) {
	for name, c := range map[string]struct {
		response           func(t float64) float64
		deadTime, settling int
	}{
		"a lag":           {func(t float64) float64 { return 1 - math.Exp(-t/10) }, 0, 30},
		"a delayed lag":   {func(t float64) float64 { return math.Exp(-max(t-18, 0)/6) - 1 }, 18, 36},
		"a delayed ramp":  {func(t float64) float64 { return max(t-3, 0) }, 3, -1},
		"an undamped one": {func(t float64) float64 { return 1 - math.Cos(t) }, 0, -1},
	} {
		response := make([]float64, 200)
		for k := range response {
			response[k] = c.response(float64(k + 1))
		}
		deadTime, settling := timing(response)
		if settling == nil {
			settling = new(-1)
		}
		if *deadTime != c.deadTime || *settling != c.settling {
			t.Errorf("%s starts after %d steps and settles in %d, want %d and %d", name, *deadTime, *settling, c.deadTime, c.settling)
		}
	}
}
