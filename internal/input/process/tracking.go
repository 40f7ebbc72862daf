package process

import "math"

// Quad is Johansson's quadruple tank, in its non-minimum-phase setting. The upper
// two levels are hidden, the valves stick, and the flows wander slightly. In the
// test a pump fades, and a tank springs a leak.
var Quad = &Plant{
	Name: "quad",
	file: `step = 5.0
reward = "-(next.h1 - next.r1)^2 - (next.h2 - next.r2)^2 - (v1 - prev.v1)^2 - (v2 - prev.v2)^2"
state = [{name = "h1", range = [0, 20]}, {name = "h2", range = [0, 20]}]
action = [{name = "v1", range = [0, 6], fallback = 3.15}, {name = "v2", range = [0, 6], fallback = 3.15}]
setpoint = [{name = "r1", value = 12.5}, {name = "r2", value = 13.2}]
plant.episode_steps = 840
`,
	Step: func(h, v, upset []float64) {
		area, outlet := [4]float64{28, 32, 28, 32}, [4]float64{0.071, 0.057, 0.071, 0.057}
		leak, pump1, pump2 := upset[0], 3.14*(1+upset[1])*v[0], 3.29*v[1]
		for range 5 {
			var out [4]float64
			for i := range out {
				out[i] = outlet[i] * math.Sqrt(2*981*max(h[i], 0))
			}
			in := [4]float64{out[2] + 0.43*pump1 - leak, out[3] + 0.34*pump2, 0.66 * pump2, 0.57 * pump1}
			for i := range in {
				h[i] = clip(h[i]+(in[i]-out[i])/area[i], 0, 20)
			}
		}
	},
	Rest:    []float64{12.44, 13.17, 4.73, 4.99},
	Sensors: []Sensor{{Noise: 0.05, Resolution: 0.02}, {Noise: 0.05, Resolution: 0.02}},
	Drives:  []Drive{{Rest: 3.15, Swing: 0.85, Dither: 0.25, Stiction: 0.05}, {Rest: 3.15, Swing: 0.85, Dither: 0.25, Stiction: 0.05}},
	Upsets: []Upset{
		{Spread: 0.02, Memory: 0.99, fault: schedule{600: 0.6}.at},
		{Spread: 0.002, Memory: 0.99, fault: func(t int) float64 { return -0.03 * float64(min(t, 840)) / 840 }},
	},
	Loops: []Loop{{State: 0, Action: 1, Kp: 0.3, Ki: 0.0075, Move: 1.5}, {State: 1, Action: 0, Kp: 0.3, Ki: 0.0075, Move: 1.5}},
	Usual: OpenLoop, Rows: 2400, hold: 25,
	setpoints: []signal{schedule{0: 12.5, 20: 14, 420: 12}.at, schedule{0: 13.2, 220: 15, 420: 13}.at},
}

// CSTR is a stirred tank with an exothermic reaction, which runs away if it is
// cooled too little. The feed's temperature wanders, and in the test it jumps.
var CSTR = &Plant{
	Name: "cstr",
	file: `step = 6.0
reward = "-(next.T - next.target)^2 - 0.03*(Tc - prev.Tc)^2"
state = [{name = "Ca", range = [0, 1.1]}, {name = "T", range = [250, 600], limit = [-inf, 332]}]
action = [{name = "Tc", range = [270, 320], fallback = 295}]
setpoint = [{name = "target", value = 320}]
plant.episode_steps = 400
`,
	Step: func(x, input, upset []float64) {
		const dt = 0.002 // minutes
		ca, t, coolant, feed := x[0], x[1], input[0], 350+upset[0]
		for range 50 {
			rate := 7.2e10 * math.Exp(-8750/t)
			ca = (ca + dt) / (1 + dt*(1+rate)) // implicit, to stay stable in a runaway
			t += dt * (feed - t + 209.2*rate*ca + 2.092*(coolant-t))
		}
		x[0], x[1] = ca, t
	},
	Rest:    []float64{0.9122, 320},
	Sensors: []Sensor{{Noise: 0.002, Resolution: 0.001}, {Noise: 0.05, Resolution: 0.1}},
	Drives:  []Drive{{Rest: 296.9, Swing: 3, Dither: 1}},
	Upsets:  []Upset{{Spread: 1.5, Memory: 0.98, fault: schedule{320: 3}.at}},
	Loops:   []Loop{{State: 1, Kp: 3, Ki: 0.43, Move: 2}},
	Usual:   Both, Rows: 4000, hold: 25,
	setpoints: []signal{schedule{0: 320, 50: 324, 150: 317, 250: 322}.at},
}

// TwoDelays is two separate lags, with dead times of 1 and 6 steps. It is linear,
// has no upsets, and its log is short.
var TwoDelays = &Plant{
	Name: "two_delays",
	file: `step = 1.0
reward = "-(next.x - next.rx)^2 - (next.y - next.ry)^2 - 0.01*(a - prev.a)^2 - 0.01*(b - prev.b)^2"
state = [{name = "x"}, {name = "y"}]
action = [{name = "a", range = [-1, 1], fallback = 0}, {name = "b", range = [-1, 1], fallback = 0}]
setpoint = [{name = "rx", value = 0}, {name = "ry", value = 0}]
plant.episode_steps = 250
`,
	Step: func(x, input, _ []float64) {
		lag(&x[0], 3*delay(x[2:3], input[0]), 5)
		lag(&x[1], 3*delay(x[3:9], input[1]), 5)
	},
	Rest:    make([]float64, 9),
	Sensors: []Sensor{{Noise: 0.01, Resolution: 0.001}, {Noise: 0.01, Resolution: 0.001}},
	Drives:  []Drive{{Swing: 1, Dither: 0.2}, {Swing: 1, Dither: 0.2}},
	Loops:   []Loop{{Kp: 0.4, Ki: 0.08, Move: 1}, {State: 1, Action: 1, Kp: 0.1, Ki: 0.02, Move: 1}},
	Usual:   OpenLoop, Rows: 240, hold: 6,
	setpoints: []signal{schedule{10: 1, 90: -1, 170: -0.3}.at, schedule{10: -1, 90: 1, 170: 0.3}.at},
}

// Level is a surge tank that a pump empties, so it integrates. Its inflow wanders,
// and in the test it jumps. x = (level, outflow).
var Level = &Plant{
	Name: "level",
	file: `step = 2.0
reward = "-(next.L - next.target)^2 - 0.05*(pump - prev.pump)^2"
state = [{name = "L", range = [0, 100], limit = [10, 90]}]
action = [{name = "pump", range = [0, 100], fallback = 50}]
setpoint = [{name = "target", value = 50}]
plant.episode_steps = 400
`,
	Step: func(x, input, upset []float64) {
		lag(&x[1], input[0], 3)
		x[0] = clip(x[0]+0.04*(50+upset[0]-x[1]), 0, 100)
	},
	Rest:    []float64{50, 50},
	Sensors: []Sensor{{Noise: 0.1, Resolution: 0.1}},
	Drives:  []Drive{{Rest: 50, Swing: 15, Dither: 4}},
	Upsets:  []Upset{{Spread: 0.6, Memory: 0.97, fault: schedule{300: 6}.at}},
	Loops:   []Loop{{Kp: -2.5, Ki: -0.06, Move: 5}},
	Usual:   Both, Rows: 2000, hold: 15, integrating: true,
	setpoints: []signal{schedule{0: 50, 30: 55, 130: 47, 220: 51}.at},
}

// Paper is a paper machine, whose sheet is weighed 18 steps after the stock valve.
// The stock's consistency wanders. x = (weight, the valve's last 18 positions).
var Paper = &Plant{
	Name: "paper",
	file: `step = 5.0
reward = "-(next.weight - next.target)^2 - 0.5*(valve - prev.valve)^2"
state = [{name = "weight", range = [0, 250]}]
action = [{name = "valve", range = [20, 80], fallback = 50}]
setpoint = [{name = "target", value = 80}]
plant.episode_steps = 600
`,
	Step: func(x, input, upset []float64) {
		lag(&x[0], 1.6*(1+upset[0])*delay(x[1:], input[0]), 6)
	},
	Rest:    filled([]float64{80}, 18, 50),
	Sensors: []Sensor{{Noise: 0.2, Resolution: 0.1}},
	Drives:  []Drive{{Rest: 50, Swing: 6, Dither: 1.5}},
	Upsets:  []Upset{{Spread: 0.008, Memory: 0.99, fault: schedule{480: -0.04}.at}},
	Loops:   []Loop{{Kp: 0.1, Ki: 0.014, Move: 6}},
	Usual:   OpenLoop, Rows: 2000, hold: 25,
	setpoints: []signal{schedule{0: 80, 30: 86, 180: 76, 330: 82}.at},
}
