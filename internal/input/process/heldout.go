package process

import (
	"math"
	"math/rand/v2"
)

// Crane places a hanging load, which swings with a period of 16 steps and little
// damping, in a gusty wind. x = (load, its speed, trolley).
var Crane = &Plant{
	Name: "crane", HeldOut: true,
	file: `step = 0.25
reward = "-(next.load - next.target)^2 - 0.5*(trolley - prev.trolley)^2"
state = [{name = "load", range = [-10, 10]}]
action = [{name = "trolley", range = [-4, 4], fallback = 0}]
setpoint = [{name = "target", value = 0}]
plant.episode_steps = 400
`,
	Step: func(x, input, wind []float64) {
		const omega, damping, dt = 2 * math.Pi / 16, 0.08, 0.1
		for range 10 {
			lag(&x[2], input[0], 2/dt)
			x[1] += dt * (omega*omega*(x[2]+wind[0]-x[0]) - 2*damping*omega*x[1])
			x[0] += dt * x[1]
		}
	},
	Rest:    make([]float64, 3),
	Sensors: []Sensor{{Noise: 0.01, Resolution: 0.005}},
	Drives:  []Drive{{Swing: 1.5, Dither: 0.2}},
	Upsets:  []Upset{{Spread: 0.04, Memory: 0.95, fault: schedule{320: 0.3}.at}},
	Loops:   []Loop{{Kp: 0.02, Ki: 0.025, Move: 1.5}},
	Usual:   OpenLoop, Rows: 2000, hold: 15,
	setpoints: []signal{schedule{20: 1.5, 120: -1, 220: 0.5}.at},
}

// Column is Shell's heavy-oil fractionator: three draws and three qualities, in
// scaled units, each pair joined by a lag and a dead time. Its gains have a condition
// number of 24. x = (3 qualities, 9 lags, each draw's last 8 values).
var Column = &Plant{
	Name: "column", HeldOut: true,
	file: `step = 240.0
reward = """-(next.y1 - next.r1)^2 - (next.y2 - next.r2)^2 - (next.y3 - next.r3)^2 \
  - 2*((u1 - prev.u1)^2 + (u2 - prev.u2)^2 + (u3 - prev.u3)^2)"""
state = [{name = "y1"}, {name = "y2"}, {name = "y3"}]
action = [
  {name = "u1", range = [-0.5, 0.5], fallback = 0},
  {name = "u2", range = [-0.5, 0.5], fallback = 0},
  {name = "u3", range = [-0.5, 0.5], fallback = 0},
]
setpoint = [{name = "r1", value = 0}, {name = "r2", value = 0}, {name = "r3", value = 0}]
plant.episode_steps = 600
`,
	Step: func(x, input, upset []float64) {
		gain := [3][3]float64{{4.05, 1.77, 5.88}, {5.39, 5.72, 6.90}, {4.38, 4.42, 7.20}}
		constant := [3][3]float64{{13, 15, 13}, {13, 15, 10}, {8, 11, 5}}
		deadTime := [3][3]int{{7, 7, 7}, {4, 4, 4}, {5, 5, 0}}
		clear(x[:3])
		for a := range 3 {
			past := x[12+8*a:][:8]
			delay(past, input[a])
			for s := range 3 {
				part := &x[3+3*s+a]
				lag(part, gain[s][a]*(past[deadTime[s][a]]+upset[a]), constant[s][a])
				x[s] += *part
			}
		}
	},
	Rest:    make([]float64, 36),
	Sensors: []Sensor{{Noise: 0.01, Resolution: 0.005}, {Noise: 0.01, Resolution: 0.005}, {Noise: 0.01, Resolution: 0.005}},
	Drives:  []Drive{{Swing: 0.2, Dither: 0.05}, {Swing: 0.2, Dither: 0.05}, {Swing: 0.2, Dither: 0.05}},
	Upsets:  []Upset{{Spread: 0.006, Memory: 0.99, fault: schedule{480: 0.06}.at}, {Spread: 0.006, Memory: 0.99}, {Spread: 0.006, Memory: 0.99}},
	Loops: []Loop{
		{State: 0, Action: 0, Kp: 0.12, Ki: 0.008, Move: 0.2},
		{State: 1, Action: 1, Kp: 0.12, Ki: 0.008, Move: 0.2},
		{State: 2, Action: 2, Kp: 0.2, Ki: 0.03, Move: 0.2},
	},
	Usual: OpenLoop, Rows: 3000, hold: 25,
	setpoints: []signal{schedule{20: 0.4, 320: -0.1}.at, schedule{20: 0.4, 170: 0.7, 320: -0.2}.at, schedule{20: 0.4, 170: 0.55, 320: -0.3}.at},
}

// Drum is a boiler's drum. Its level integrates, and at first moves the wrong way:
// cold feed collapses the bubbles, and a demand for steam swells them. The steam
// is measured. x = (level, water, bubbles from steam, bubbles from feed, feed).
var Drum = &Plant{
	Name: "drum", HeldOut: true,
	file: `step = 3.0
reward = "-(next.L - next.target)^2 - 0.2*(feed - prev.feed)^2"
state = [{name = "L", range = [-60, 60]}]
action = [{name = "feed", range = [20, 100], fallback = 60}]
disturbance = [{name = "steam", value = 60}]
setpoint = [{name = "target", value = 0}]
plant.episode_steps = 500
`,
	Step: func(x, input, blowdown []float64) {
		steam := input[1]
		lag(&x[4], input[0], 2)
		x[1] += 0.04 * (x[4] - steam - blowdown[0])
		lag(&x[2], 0.3*(steam-60), 4)
		lag(&x[3], -0.3*(x[4]-60), 4)
		x[0] = clip(x[1]+x[2]+x[3], -60, 60)
	},
	Rest:    []float64{0, 0, 0, 0, 60},
	Ambient: []float64{60},
	Sensors: []Sensor{{Noise: 0.1, Resolution: 0.1}},
	Drives:  []Drive{{Rest: 60, Swing: 12, Dither: 3}},
	Upsets:  []Upset{{Spread: 0.4, Memory: 0.97, fault: schedule{400: 3}.at}},
	Loops:   []Loop{{Kp: 1.2, Ki: 0.012, Move: 5}},
	Usual:   Both, Rows: 3000, hold: 20, integrating: true,
	setpoints: []signal{schedule{30: 4, 160: -3, 290: 1}.at},
	disturbances: []signal{func(t int) float64 {
		return 60 + math.Round(3*math.Sin(2.4*float64(t/45))+2*math.Sin(float64(t/28)))
	}},
}

// Exchanger heats a stream with steam, through an equal-percentage valve, two lags
// and 24 steps of pipe. x = (outlet, shell, the valve's last 24 positions).
var Exchanger = &Plant{
	Name: "exchanger", HeldOut: true,
	file: `step = 2.0
reward = "-(next.T - next.target)^2 - 0.2*(valve - prev.valve)^2"
state = [{name = "T", range = [0, 150]}]
action = [{name = "valve", range = [0, 80], fallback = 50}]
setpoint = [{name = "target", value = 60}]
plant.episode_steps = 800
`,
	Step: func(x, input, inlet []float64) {
		lag(&x[1], 40*math.Exp(0.025*(delay(x[2:], input[0])-50)), 4)
		lag(&x[0], 20+inlet[0]+x[1], 12)
	},
	Rest:    filled([]float64{60, 40}, 24, 50),
	Sensors: []Sensor{{Noise: 0.1, Resolution: 0.1}},
	Drives:  []Drive{{Rest: 50, Swing: 12, Dither: 3, Stiction: 0.2}},
	Upsets:  []Upset{{Spread: 0.6, Memory: 0.995, fault: schedule{650: -3}.at}},
	Loops:   []Loop{{Kp: 0.25, Ki: 0.015, Move: 6}},
	Usual:   Both, Rows: 3000, hold: 40,
	setpoints: []signal{schedule{0: 60, 30: 66, 240: 55, 450: 62}.at},
}

// Blend mixes a hot stream and a cold one, to a flow and a temperature. Its gains
// change with the flow. x = (flow, temperature, hot, cold, 3 steps of pipe).
var Blend = &Plant{
	Name: "blend", HeldOut: true,
	file: `step = 1.0
reward = "-(next.F - next.flow)^2 - (next.T - next.temperature)^2 - 0.2*((hot - prev.hot)^2 + (cold - prev.cold)^2)"
state = [{name = "F", range = [0, 150]}, {name = "T", range = [0, 100]}]
action = [{name = "hot", range = [5, 100], fallback = 40}, {name = "cold", range = [5, 100], fallback = 60}]
setpoint = [{name = "flow", value = 50}, {name = "temperature", value = 40}]
plant.episode_steps = 400
`,
	Step: func(x, input, upset []float64) {
		lag(&x[2], 0.5*input[0], 3)
		lag(&x[3], 0.5*(1+upset[1])*input[1], 2)
		x[0] = x[2] + x[3]
		lag(&x[1], delay(x[4:], (x[2]*(77.5+upset[0])+x[3]*15)/x[0]), 5)
	},
	Rest:    filled([]float64{50, 40, 20, 30}, 3, 40),
	Sensors: []Sensor{{Noise: 0.2, Resolution: 0.1}, {Noise: 0.1, Resolution: 0.1}},
	Drives:  []Drive{{Rest: 40, Swing: 15, Dither: 3}, {Rest: 60, Swing: 18, Dither: 3}},
	Upsets:  []Upset{{Spread: 1, Memory: 0.99, fault: schedule{330: -6}.at}, {Spread: 0.015, Memory: 0.97}},
	Loops:   []Loop{{State: 0, Action: 1, Kp: 0.6, Ki: 0.3, Move: 6}, {State: 1, Action: 0, Kp: 0.4, Ki: 0.07, Move: 4}},
	Usual:   Both, Rows: 2000, hold: 15,
	setpoints: []signal{schedule{0: 50, 20: 56, 170: 46}.at, schedule{0: 40, 90: 44, 250: 38}.at},
}

// Lab is a column whose reflux moves two quick temperatures and a slow impurity.
// An analyser gives that on every tenth step, five steps late, and its last result
// is held. x = (T1, T2, impurity, its logarithm, its last 5 values).
var Lab = &Plant{
	Name: "lab", HeldOut: true,
	file: `step = 60.0
reward = "-(next.x - next.target)^2 - 0.003*(R - prev.R)^2"
state = [{name = "T1"}, {name = "T2"}, {name = "x", range = [0, 20]}]
action = [{name = "R", range = [35, 65], fallback = 50}]
setpoint = [{name = "target", value = 2}]
plant.episode_steps = 900
`,
	Step: func(x, input, upset []float64) {
		reflux, feed, drift := input[0]-50, upset[0], upset[1]
		delay(x[4:], x[2])
		lag(&x[0], 80-0.3*reflux+feed, 5)
		lag(&x[1], 95-0.1*reflux+1.5*feed, 8)
		lag(&x[3], 0.2*(x[0]-80), 20)
		x[2] = 2 * math.Exp(x[3]+drift)
	},
	Rest:    filled([]float64{80, 95, 2, 0}, 5, 2),
	Sensors: []Sensor{{Noise: 0.05, Resolution: 0.1}, {Noise: 0.05, Resolution: 0.1}, {Noise: 0.02, Resolution: 0.01, Every: 10, Source: 8}},
	Drives:  []Drive{{Rest: 50, Swing: 8, Dither: 2}},
	Upsets:  []Upset{{Spread: 0.87, Memory: 0.992, jumps: true}, {Spread: 0.1, Memory: 0.9998}},
	Loops:   []Loop{{State: 2, Kp: -6, Ki: -0.22, Move: 0.5}},
	Usual:   OpenLoop, Rows: 3000, hold: 30,
	setpoints: []signal{schedule{0: 2, 100: 1.5, 400: 2.4}.at},
}

// Robot is a unicycle whose speed and rate of turn lag its controls. Each goal
// that it reaches is replaced by another. x = (x, y, heading, speed, rate of turn).
var Robot = &Plant{
	Name: "robot", HeldOut: true,
	file: `step = 0.1
reward = "-hypot(next.x - gx, next.y - gy)"
state = [{name = "x"}, {name = "y"}, {name = "th", angle = true}, {name = "v"}, {name = "w"}]
action = [{name = "gas", range = [-1, 1], fallback = 0}, {name = "steer", range = [-1, 1], fallback = 0}]
setpoint = [{name = "gx", value = 0}, {name = "gy", value = 0}]
plant.episode_steps = 300
`,
	Step: func(x, input, _ []float64) {
		const dt = 0.1
		heading, v, w := x[2], x[3], x[4]
		x[0] += dt * v * math.Cos(heading)
		x[1] += dt * v * math.Sin(heading)
		x[2] = math.Remainder(heading+dt*w, 2*math.Pi)
		x[3] += dt * (3*math.Tanh(1.5*input[0]) - v*(0.8+0.4*math.Abs(v)+0.3*math.Abs(w)))
		x[4] += dt * (8*input[1]/(1+0.3*v*v) - 3*w)
	},
	Rest:    make([]float64, 5),
	Sensors: make([]Sensor, 5),
	Drives:  []Drive{{Swing: 1, Dither: 0.2}, {Swing: 1, Dither: 0.2}},
	Usual:   OpenLoop, Rows: 1200, hold: 6,
	setpoints: make([]signal, 2),
	place: func(x []float64, rng *rand.Rand) {
		x[0], x[1] = spot(rng)
		x[2] = math.Pi * (2*rng.Float64() - 1)
	},
	goals: func(s *Sim) {
		gx, gy := &s.Setpoint[0][0], &s.Setpoint[1][0]
		if s.t == 0 || math.Hypot(s.x[0]-*gx, s.x[1]-*gy) < 0.25 {
			*gx, *gy = spot(s.goalRNG)
			s.reached += min(s.t, 1)
		}
	},
}

// spot draws a place on the robot's map.
func spot(rng *rand.Rand) (x, y float64) { return 8*rng.Float64() - 4, 8*rng.Float64() - 4 }
