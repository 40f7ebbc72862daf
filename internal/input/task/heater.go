package task

import "math/rand/v2"

// heater warms a flow of water through an element E, three steps after the
// power is set. x = (T, E, Q[t-1], Q[t-2], Q[t-3]), and only T is measured.
var heater = Task{
	Name: "heater", file: heaterFile, Period: 1,
	States: 1, Size: 5, Actions: 1, Disturbances: 1,
	Start: func(x []float64, rng *rand.Rand) {
		t := uniform(rng, 20, 30)
		x[0], x[1], x[2], x[3], x[4] = t, t, 0, 0, 0
	},
	Step: func(x, input []float64) {
		const inlet = 15
		t, e, power, flow := x[0], x[1], x[4], input[1]
		x[0] = t + 0.02*(e-t) - 0.03*flow*(t-inlet)
		x[1] = e + 0.25*(0.9*power-(e-t))
		x[2], x[3], x[4] = clip(input[0], 0, 100), x[2], x[3]
	},
	noise: 0.05,
	disturb: func(flow []float64, step int, rng *rand.Rand) {
		if step%40 == 0 {
			flow[0] = uniform(rng, 0.7, 1.3)
		}
	},
}
