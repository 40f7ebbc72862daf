package ensemble

import (
	"math"
	"testing"

	"github.com/wary/wary/internal/base/kernel"
	"github.com/wary/wary/internal/input/formula"
)

func TestDisagreementIsThatOfTheMembers(t *testing.T) {
	d := spin(1, 1, 80)
	eachKind(t, d, func(t *testing.T, m *Model, memory Memory) {
		w, input := upTo(d, 40), d.Input(0, 40)
		var squares float64
		for s, v := range next(m, 0, w) {
			squares += math.Pow(m.Difference(s, v, next(m, 1, w)[s])/m.norm.change[s], 2)
		}
		usual := m.coverage.usual / (2 * coverageSlack)
		want := math.Log1p(squares/2/float64(m.states)/(usual*usual)) / 2

		r := m.NewRollout(1)
		r.Compare()
		r.Start([]int{1}, kernel.Lanes, w, nil)
		r.Step([]formula.Vec{{Offset: input[0]}, {Offset: input[1]}}, nil)
		got := r.Disagreement()
		near(t, "the disagreement", got.Scale*float64(got.X[3]), want, 1e-3)
	})
}

func TestEndRewardIsTheJumpAtAnEnding(t *testing.T) {
	d := spin(1, 0, 10, 10)
	near(t, "with no ending, the end reward", endReward(d), 0, 0)
	e := &d.Episodes[1]
	e.Terminated, e.Reward[9] = true, e.Reward[8]+100
	near(t, "the end reward", endReward(d), 100, 1e-9)
}
