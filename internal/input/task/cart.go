package task

import (
	"math"
	"math/rand/v2"
)

// cartpole is Gymnasium's CartPole with a continuous force.
var cartpole = Task{
	Name: "cartpole", file: cartpoleFile, Period: 0.02,
	States: 4, Size: 4, Actions: 1,
	Start: func(x []float64, rng *rand.Rand) { scatter(x, 0.05, rng) },
	Step:  func(x, input []float64) { pushCart(x, input[0], 0.02) },
}

// swingup is the same cart, starting with its pole hanging.
var swingup = Task{
	Name: "swingup", file: swingupFile, Period: 0.05,
	States: 4, Size: 4, Actions: 1,
	Start: func(x []float64, rng *rand.Rand) {
		scatter(x, 0.1, rng)
		x[2] += math.Pi
	},
	Step: func(x, input []float64) {
		for range 5 {
			pushCart(x, input[0], 0.01)
		}
	},
}

func scatter(x []float64, width float64, rng *rand.Rand) {
	for i := range x {
		x[i] = uniform(rng, -width, width)
	}
}

// pushCart takes one Euler step of dt seconds. x = (position, v, θ, ω), with
// θ = 0 upright.
func pushCart(x []float64, action, dt float64) {
	const (
		gravity    = 9.8
		poleMass   = 0.1
		mass       = 1 + poleMass
		halfLength = 0.5
		fullForce  = 10
	)
	v, omega := x[1], x[3]
	sin, cos := math.Sincos(x[2])
	push := (fullForce*clip(action, -1, 1) + poleMass*halfLength*omega*omega*sin) / mass
	alpha := (gravity*sin - cos*push) / (halfLength * (4.0/3 - poleMass/mass*cos*cos))
	x[0] += dt * v
	x[1] += dt * (push - poleMass*halfLength/mass*alpha*cos)
	x[2] += dt * omega
	x[3] += dt * alpha
}
