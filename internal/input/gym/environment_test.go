package gym

import (
	"strings"
	"testing"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/problem"
)

func TestFileMustFitEnvironment(t *testing.T) {
	env := Environment{States: make([]space, 2), Actions: []space{{Low: new(-1.0), High: new(1.0)}, {Values: []float64{0, 1}}}}
	for want, p := range map[string]problem.Problem{
		"states is 2 in the environment and 1": {States: []problem.State{{Name: "x"}}},
		"actions is 2":                         {Actions: []problem.Action{{Name: "u"}}},
		"no disturbances":                      {Disturbances: []problem.Signal{{Name: "wind"}}},
		"allows only [-1, 1]":                  {Actions: []problem.Action{{Range: []float64{0, 2}}, {}}},
		"a1 takes only":                        {Actions: []problem.Action{{}, {Values: []float64{1, 2}}}},
		"whole numbers 0 to 1":                 {Actions: []problem.Action{{}, {Range: []float64{0, 1}}}},
	} {
		_, err := env.Complete(&p)
		if !bad.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("want bad input that says %q, got %v", want, err)
		}
	}
}
