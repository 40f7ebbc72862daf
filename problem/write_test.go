package problem

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestTOMLIsTidy(t *testing.T) {
	p := minimal()
	p.Reward, p.Planner.Horizon = "-x^2", 30
	const want = `format = 1
reward = "-x^2"

[[state]]
name = "x"

[[action]]
name = "u"
from = "2*v"

[planner]
horizon = 30
`
	if got := string(p.TOML()); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

// randomProblem varies the full problem with awkward numbers and text.
func randomProblem(r *rand.Rand) *Problem {
	number := func() float64 {
		x := r.NormFloat64() * math.Pow10(r.IntN(56)-28)
		return []float64{x, math.Round(x)}[r.IntN(2)]
	}
	text := func() string {
		pieces := []string{`"`, `'`, `\`, "\n", "\r\n", "\t", "\x00", "\x7f", "\u2028", "é", "😀", " ", "#", "0", "7", "-", "=", ".", "a"}
		var s string
		for range r.IntN(4) {
			s += pieces[r.IntN(len(pieces))]
		}
		return s
	}
	p := full()
	p.DoneReward, p.Planner.Caution, p.Model.History = new(number()), number(), r.IntN(3)
	p.Reward = []string{"", "1", "-0", "007", "1e+21", "1e3", "0.50", "inf", "true", "T -\n 1"}[r.IntN(10)]
	p.States[1] = State{Name: "θ", Unit: text(), Column: text(), Limit: []Bound{{Value: number()}, {Value: math.Inf(1)}}}
	p.Actions[1].Name, p.Learn.Base = "λ", map[string]string{"Q": writeNumber(number()), "λ": "T"}
	p.Log.Time, p.Log.Sheet = text(), text()
	for i := range r.IntN(20) {
		p.Setpoints[1].Schedule = append(p.Setpoints[1].Schedule, Change{3 * i, number()})
	}
	if r.IntN(2) == 0 {
		p.Learn = Learn{Random: r.IntN(2) == 0}
		p.Plant = Plant{Gym: "a" + text(), Dir: text(), Kwargs: map[string]any{
			text(): number(), "list": []any{int64(1), 1.0, text(), true}, "table": map[string]any{text(): text()},
		}}
	}
	return p
}

func TestRoundTrips(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		p := randomProblem(r)
		checkEqual(t, parse(t, string(p.TOML())), p)
		q := complete(t, p)
		checkEqual(t, complete(t, q), q)
		checkEqual(t, parse(t, string(q.TOML())), q)
	}
}
