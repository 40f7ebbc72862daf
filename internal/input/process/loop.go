package process

// A Loop holds one state at a setpoint with one action. Loop i of a plant that
// is not priced follows setpoint i.
type Loop struct {
	State, Action int

	Kp, Ki      float64 // Ki is for each step
	Feedforward float64 // from the first measured disturbance
	Band        float64 // an on/off action switches this far from the setpoint

	Move float64 // the size of the setpoint changes in a log

	every int // the steps between those changes, if there are more than three
}

// Regulate returns a controller made of loops: for each a PI controller with
// anti-windup or, for an on/off action, a thermostat that keeps to MinSteps.
func (p *Plant) Regulate(loops []Loop) Controller {
	actions := p.Problem().Actions
	action, integral := p.RestInput()[:len(p.Drives)], p.RestInput()
	spells := make([]Spell, len(p.Drives))
	return func(r Reading) []float64 {
		for i, loop := range loops {
			a, e := loop.Action, r.Setpoint[i][0]-r.State[loop.State]
			if d := p.Drives[a]; d.MinSteps != nil {
				spells[a].Add(r.Applied[a])
				action[a] = r.Applied[a]
				if spells[a].MayEnd(d) && e > loop.Band {
					action[a] = 1
				} else if spells[a].MayEnd(d) && e < -loop.Band {
					action[a] = 0
				}
				continue
			}
			u := loop.Kp * e
			if loop.Feedforward != 0 {
				u += loop.Feedforward * (r.Disturbance[0][0] - p.Ambient[0])
			}
			wanted := u + integral[a] + loop.Ki*e
			action[a] = clip(wanted, actions[a].Range[0], actions[a].Range[1])
			if (wanted-action[a])*loop.Ki*e <= 0 { // not while it pushes further past a bound
				integral[a] += loop.Ki * e
			}
		}
		return action
	}
}
