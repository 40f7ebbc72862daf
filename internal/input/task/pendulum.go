package task

import (
	"math"
	"math/rand/v2"
)

const pendulumPeriod = 0.05

// pendulum is Gymnasium's Pendulum-v1, with x = (θ, ω) and θ = 0 upright.
var pendulum = Task{
	Name: "pendulum", file: pendulumFile, Period: pendulumPeriod,
	States: 2, Size: 2, Actions: 1,
	Start: func(x []float64, rng *rand.Rand) {
		x[0], x[1] = uniform(rng, -math.Pi, math.Pi), uniform(rng, -1, 1)
	},
	Step: func(x, input []float64) {
		theta, omega, torque := x[0], x[1], clip(input[0], -2, 2)
		omega = clip(omega+pendulumPeriod*(15*math.Sin(theta)+3*torque), -8, 8)
		x[0], x[1] = theta+pendulumPeriod*omega, omega
	},
}
