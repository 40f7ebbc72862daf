package effect

import (
	"cmp"
	"math"
)

// Answers reports whether an action's next few moves follow a state's misses, as
// only a controller's can. For each of the misses, after returns the action so many
// steps later, if the log goes on that long. The moves' signs are enough, and are
// not drowned by the jumps of a setpoint or a test signal.
func Answers(misses []float64, after func(miss, steps int) (action float64, ok bool)) bool {
	const latest = 3
	for steps := 1; steps <= latest; steps++ {
		var sum, squares float64
		for i, miss := range misses {
			if action, ok := after(i, steps); ok {
				before, _ := after(i, steps-1)
				product := float64(cmp.Compare(action, before)) * miss
				sum, squares = sum+product, squares+product*product
			}
		}
		if math.Abs(sum) > convincing*math.Sqrt(squares) {
			return true
		}
	}
	return false
}
