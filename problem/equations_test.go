package problem

import (
	"strings"
	"testing"
)

func TestMistakesInEquationsArePlaced(t *testing.T) {
	const file = `step = 1
setpoint = [{name = "target", value = 1}]
action = [{name = "u"}]
[[state]]
name = "x"
rate = "u - x"
[[input]]
formula = "x*u"
`
	for _, c := range []struct{ old, new, want string }{
		{`u - x`, `u - y`, `:6: state.x.rate: at character 5 of "u - y": unknown name "y"`},
		{`u - x`, `target`, `:6: state.x.rate: at character 1`},
		{`rate = "u - x"`, `next = "next.x"`, `:6: state.x.next: at character 1`},
		{`rate =`, "next = \"u\"\nrate =", `:7: state.x.rate: a state has a next value or a rate`},
		{`step = 1`, ``, `:6: state.x.rate: a rate is for each second`},
		{`rate = "u - x"`, `residual = true`, `:6: state.x.residual: a residual is what an equation misses`},
		{`rate = "u - x"`, `measured = "never"`, `:6: state.x.measured: a state that is never measured needs its equation`},
		{`x*u`, `x*`, `:8: input.input1.formula:`},
	} {
		p, err := Parse("e.toml", []byte(strings.Replace(file, c.old, c.new, 1)))
		if err == nil {
			_, err = p.Complete()
		}
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %s: got %v, want %s", c.new, err, c.want)
		}
	}
}
