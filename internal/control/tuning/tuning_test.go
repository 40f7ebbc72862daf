package tuning

import (
	"testing"

	"github.com/wary/wary/problem"
)

const oven = `
	reward = "-gap^2 - price*Q"
	define = {gap = "T - target"}
	parameter = [{name = "price", value = 0.1}]
	constraint = [{name = "mild", formula = "Q + T <= 200"}]
	state = [{name = "T", limit = [0, 90]}]
	action = [{name = "Q", range = [0, 100], safe = 0}, {name = "fan", values = [0, 1], fallback = "1"}]
	setpoint = [{name = "target", schedule = [[0, 40], [50, 60]], repeat = 100}]
	learn = {base = {Q = "target - T", fan = "0"}, dither = {Q = 2, fan = 1}}`

// Each change must be all that differs, and be made again from the record of it alone.
func TestChangesCanBeRedone(t *testing.T) {
	p, err := problem.Parse("oven", []byte(oven))
	if err == nil {
		p, err = p.Complete()
	}
	if err != nil {
		t.Fatal(err)
	}
	for set, changes := range map[string]int{
		`reward=-abs(gap)`: 1, `define.gap=next.T - target`: 1, `define.more=2*T`: 1, `parameter.price.value=2`: 1, `constraint.mild.formula=Q <= T`: 1,
		`state.T.limit=default`: 1, `state.T.limit=[-inf, target]`: 1, `action.Q.safe=5`: 2, `action.Q.range=[0, target]`: 1, `action.fan.min_steps=[2, 3]`: 1,
		`setpoint.target.value=45`: 3, `planner.horizon=30`: 1, `planner.horizon=auto`: 0, `planner.deadline=0.01`: 1,
		`learn.dither=default`: 1, `learn.dither={Q = 3}`: 1, `learn.dither.Q=3`: 1, `learn.base=random`: 1, `learn.base.Q=50`: 1,
	} {
		tuned, err := Apply(p, []string{set})
		if err != nil {
			t.Errorf("%s: %v", set, err)
			continue
		}
		c := Between(p, tuned)
		if len(c) != changes {
			t.Errorf("%s changes %v", set, c)
		}
		if redone, err := c.Redo(p); err != nil {
			t.Errorf("%s: %v", set, err)
		} else if rest := Between(tuned, redone); len(rest) > 0 {
			t.Errorf("%s is redone but for %v", set, rest)
		}
	}
}
