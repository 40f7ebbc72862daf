package process

import "math"

// House is heated by an on/off heat pump, with minimum runs, at a price that is
// known a day ahead. Most of the heat goes into a slab that nobody measures, and
// the forecast of the outside air is imperfect. x = (air, slab).
var House = &Plant{
	Name: "house",
	file: `step = 900.0
reward = "-price*hp*0.625"
state = [{name = "Ti", range = [0, 40], limit = [20, 23]}]
action = [{name = "hp", values = [0, 1], fallback = 0, min_steps = [2, 4]}]
disturbance = [{name = "Ta"}, {name = "sun"}]
setpoint = [{name = "price", value = 0.2}]
plant.episode_steps = 384
planner.horizon = 96
`,
	Step: func(x, input, upset []float64) {
		const dt = 1.0 / 12 // hours
		outside, sun, occupants := input[1], input[2], 0.3+upset[0]
		heat := 2.5 * input[0] * (3 + 0.06*outside)
		for range 3 {
			air, slab := x[0], x[1]
			x[0] += dt * (1.5*(slab-air) + 0.2*(outside-air) + 1.5*sun + occupants + 0.2*heat) / 2
			x[1] += dt * (1.5*(air-slab) + 0.8*heat) / 15
		}
	},
	Rest:    []float64{20.7, 22.5},
	Ambient: []float64{3, 0.2},
	Sensors: []Sensor{{Noise: 0.03, Resolution: 0.1}},
	Drives:  []Drive{{Dither: 0.5, MinSteps: []int{2, 4}}},
	Upsets:  []Upset{{Spread: 0.115, Memory: 0.95, jumps: true}},
	Loops:   []Loop{{Band: 0.3, Move: 1.75, every: 24}},
	Usual:   Both, Rows: 21 * day, hold: 8,
	Preview:   day,
	setpoints: []signal{price},
	disturbances: []signal{
		func(t int) float64 { return 3 + 4*daily(t-36) + 2.5*math.Sin(float64(t)/83) },
		func(t int) float64 { return max(0, daily(t-24)-0.3) * (1 + 0.6*math.Sin(float64(t)/57)) },
	},
	forecastBias: func(disturbance, t, ahead int) float64 {
		if disturbance != 0 {
			return 0
		}
		return float64(ahead) / day * math.Sin(float64(t)/31)
	},
}

// Battery stores 10 kWh, and loses 5% each way. It is exact, and its reward is
// linear, so the best plan lies along the limits.
var Battery = &Plant{
	Name: "batt",
	file: `step = 900.0
reward = "-price*P*0.25"
state = [{name = "soc", range = [0, 10], limit = [1, 9]}]
action = [{name = "P", range = [-5, 5], fallback = 0}]
setpoint = [{name = "price", value = 0.2}]
plant.episode_steps = 288
planner.horizon = 96
`,
	Step:    func(soc, power, _ []float64) { soc[0] = clip(soc[0]+0.25*min(0.95*power[0], power[0]/0.95), 0, 10) },
	accept:  func(soc, power []float64) { power[0] = clip(power[0], -soc[0]*4*0.95, (10-soc[0])*4/0.95) },
	Rest:    []float64{5},
	Sensors: []Sensor{{}},
	Drives:  []Drive{{Swing: 5, Dither: 0.25}},
	Usual:   OpenLoop, Rows: 3000, hold: 1,
	Preview:   day,
	setpoints: []signal{price},
}

const day = 96 // steps of a quarter of an hour

func daily(t int) float64 { return math.Sin(2 * math.Pi * float64(t) / day) }

// tariff is the price of a kWh from each hour on.
var tariff = schedule{0: 0.10, 6: 0.35, 9: 0.20, 16: 0.45, 21: 0.15}

// price is the tariff, scaled differently on each day.
func price(t int) float64 { return tariff.at(t/4%24) * (1 + 0.15*math.Sin(2.1*float64(t/day))) }
