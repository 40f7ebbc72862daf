package rival

import (
	"math"
	"slices"

	"github.com/wary/wary/internal/input/process"
)

// pi is a PI controller on each of the plant's loops, with feedforward from a
// measured disturbance.
func pi(p *process.Plant) Rival {
	r := Rival{Name: "PI"}
	var start []float64
	for _, loop := range p.Loops {
		r.Settings, start = append(r.Settings, "Kp", "Ki"), append(start, loop.Kp, loop.Ki)
	}
	if p.Ambient != nil {
		r.Settings, start = append(r.Settings, "feedforward"), append(start, 1)
	}
	r.New = func(gains []float64) process.Controller {
		loops := slices.Clone(p.Loops)
		for i := range loops {
			loops[i].Kp, loops[i].Ki = gains[2*i], gains[2*i+1]
		}
		if p.Ambient != nil {
			loops[0].Feedforward = gains[len(gains)-1]
		}
		return p.Regulate(loops)
	}
	r.Tune = func() []float64 {
		episodes := meanOf(p, r.New, cost)
		return loss(func(gains []float64) float64 {
			for i, loop := range p.Loops {
				if gains[2*i+1]*loop.Ki < 0 { // unstable, though an episode may be too short to show it
					return math.MaxFloat32
				}
			}
			return episodes(gains)
		}).minimise(start)
	}
	return r
}

// cascade has a PI controller on the analyser set the target of another, on the
// first temperature.
func cascade(p *process.Plant) Rival {
	r := Rival{Name: "cascade PI", Settings: []string{"outer Kp", "Ki", "inner Kp", "Ki"}}
	r.New = func(gains []float64) process.Controller {
		inner, integral := p.Regulate([]process.Loop{{Kp: gains[2], Ki: gains[3]}}), p.Rest[0]
		return func(r process.Reading) []float64 {
			e := r.Setpoint[0][0] - r.State[p.Loops[0].State]
			integral += gains[1] * e
			r.Setpoint = [][]float64{{integral + gains[0]*e}}
			return inner(r)
		}
	}
	r.Tune = func() []float64 { return meanOf(p, r.New, cost).minimise([]float64{2.5, 0.08, -4, -0.8}) }
	return r
}

// thermostat has the cheapest fixed setpoint and band that keep to the limits.
func thermostat(p *process.Plant) Rival {
	r := Rival{Name: "thermostat", Settings: []string{"setpoint", "band"}}
	r.New = func(settings []float64) process.Controller {
		regulate := p.Regulate([]process.Loop{{Band: settings[1]}})
		return func(r process.Reading) []float64 {
			r.Setpoint = [][]float64{settings[:1]}
			return regulate(r)
		}
	}
	r.Tune = func() []float64 {
		var grid [][]float64
		for tenths := range 10 {
			for _, band := range []float64{0.05, 0.15, 0.25, 0.35, 0.55} {
				grid = append(grid, []float64{20 + float64(tenths)/10, band})
			}
		}
		return meanOf(p, r.New, cost).best(grid...)
	}
	return r
}

// pursuit turns the robot towards its goal, and drives as it comes to face it. It
// is tuned for goals, since the reward would have it stop just short of the first.
func pursuit(p *process.Plant) Rival {
	r := Rival{Name: "pursuit", Settings: []string{"turn", "its damping", "drive", "its damping"}}
	r.New = func(gains []float64) process.Controller {
		return func(r process.Reading) []float64 {
			dx, dy := r.Setpoint[0][0]-r.State[0], r.Setpoint[1][0]-r.State[1]
			bearing := math.Remainder(math.Atan2(dy, dx)-r.State[2], 2*math.Pi)
			gas := gains[2]*math.Hypot(dx, dy)*math.Cos(bearing) - gains[3]*r.State[3]
			return []float64{clip(gas, -1, 1), clip(gains[0]*bearing-gains[1]*r.State[4], -1, 1)}
		}
	}
	r.Tune = func() []float64 {
		return meanOf(p, r.New, func(s process.Score) float64 { return -float64(s.Goals) }).minimise([]float64{3, 0.3, 2, 0.5})
	}
	return r
}
