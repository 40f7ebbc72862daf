package ensemble

import (
	"math"
	"slices"

	"github.com/wary/wary/internal/base/kernel"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/seed"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/model/nn"
)

// A Row names row T of an episode.
type Row struct{ Episode, T int }

// A Forecast holds the states that follow a row, each slice [step][state].
type Forecast struct {
	Members   [][]float64 // each member's path without noise
	Mean      []float64   // of those paths
	Epistemic []float64   // their variance
	Aleatoric []float64   // the variance of particles about their member's path
	Band      []float64   // half the width of the calibrated 90% band about the mean

	// Known is set where the data has gaps. It holds the recent rows as they were
	// estimated at the start, and then a row with an input for each step.
	Known series.Episode

	// Undefined names the first state whose equation gave no number on a member's
	// path, if one did. It then held its value.
	Undefined string
}

// Forecast follows each row for up to so many steps, under its episode's
// inputs. It reads no state after the row.
func (m *Model) Forecast(p *pool.Pool, d *series.Data, rows []Row, steps int) []Forecast {
	starts := make([]start, len(rows))
	for i, r := range rows {
		starts[i] = start{int32(r.Episode), int32(r.T), int32(d.Steps(r.Episode))}
	}
	particles := 8
	if len(rows) < 16 {
		particles = MaxRows
	}
	if d.Estimated() {
		return m.forecastEstimated(p, d, rows, steps, particles)
	}
	return m.forecast(p, d, starts, steps, particles)
}

// forecast gives each start so many rows of a rollout, of which the first has
// no noise. With one particle it finds the mean and epistemic variance alone.
func (m *Model) forecast(p *pool.Pool, d *series.Data, starts []start, steps, particles int) []Forecast {
	all := make([]Forecast, len(starts))
	each := MaxRows / particles
	rollouts := make([]*Rollout, p.Workers())
	p.Do((len(starts)+each-1)/each, pool.Func(func(worker, task int) {
		if rollouts[worker] == nil {
			rollouts[worker] = m.NewRollout(1)
		}
		from, to := task*each, min((task+1)*each, len(starts))
		for i, at := range starts[from:to] {
			size := min(steps, int(at.end-at.t)) * m.states
			f := &all[from+i]
			room := slices.Collect(slices.Chunk(make([]float64, (4+len(m.members))*size), max(size, 1)))
			if size > 0 {
				f.Mean, f.Epistemic, f.Aleatoric, f.Band, f.Members = room[0], room[1], room[2], room[3], room[4:]
			}
		}
		for member := range m.members {
			rollouts[worker].follow(member, d, starts[from:to], all[from:to], particles, seed.Mix(seed.Forecast, task, member))
		}
		for i := from; i < to; i++ {
			m.summarise(&all[i])
		}
	}))
	return all
}

// follow adds one member's part to the forecasts.
func (r *Rollout) follow(member int, d *series.Data, starts []start, into []Forecast, particles int, key uint64) {
	r.begin(nn.Pad(len(starts)*particles), member)
	var noise []float32
	var ids []uint32
	if particles > 1 {
		noise, ids = kernel.Make(len(r.z)), make([]uint32, len(r.z))
		for i := range ids {
			ids[i] = uint32(2 * i)
		}
	}
	steps := 0
	for _, f := range into {
		steps = max(steps, len(f.Mean)/r.states)
	}
	turns := make([]float64, len(starts)*r.states) // what z leaves out: whole turns, or the start of a floating state
	for row := range r.rows {
		i := min(row/particles, len(starts)-1)
		if row != i*particles {
			r.copyRow(row, row-1)
			continue
		}
		r.loadStart(row, d, starts[i])
		for s, value := range d.State(int(starts[i].episode), int(starts[i].t)) {
			if r.isAngle[s] {
				turns[i*r.states+s] = value - Wrap(value)
			} else if r.floats(s) {
				turns[i*r.states+s], r.origin[s] = value, 0
			}
		}
	}
	r.fence()
	for k := range steps {
		for row := range r.rows {
			if at := starts[min(row/particles, len(starts)-1)]; int(at.t)+k < int(at.end) {
				r.loadInput(row, at.window(d), int(at.t)+k)
			}
		}
		change := r.predict()
		if noise != nil {
			kernel.Normal(noise, ids, seed.Mix(key, k))
			for s := range r.states {
				for i := range starts {
					r.line(noise, s)[i*particles] = 0
				}
			}
			kernel.MulAdd(change, r.deviations(), noise, change)
		}
		r.move(change)
		for i, f := range into {
			if k*r.states < len(f.Mean) && f.Undefined == "" {
				into[i].Undefined = r.undefined(i * particles)
			}
			for s := 0; s < r.states && k*r.states < len(f.Mean); s++ {
				z, scale := r.line(r.z, s)[i*particles:][:particles], r.norm.scale[s]
				f.Members[member][k*r.states+s] = r.origin[s] + turns[i*r.states+s] + scale*float64(z[0])
				var variance float64
				if k == 0 && noise != nil { // known exactly
					variance = math.Pow(float64(r.line(r.std, s)[i*particles])*r.norm.change[s], 2)
				} else {
					for _, v := range z[1:] {
						miss := scale * float64(v-z[0])
						variance += miss * miss / float64(particles-1)
					}
				}
				f.Aleatoric[k*r.states+s] += variance / float64(len(r.members))
			}
		}
	}
}

// normal90 is the half width of a standard normal's central 90%.
const normal90 = 1.6448536269514722

func (m *Model) summarise(f *Forecast) {
	for j := range f.Mean {
		var spread moments
		for _, path := range f.Members {
			spread.add(path[j])
		}
		f.Mean[j], f.Epistemic[j] = spread.mean, spread.variance()
		f.Band[j] = normal90 * math.Sqrt(f.Epistemic[j]+f.Aleatoric[j]) * m.widening(1+j/m.states, j%m.states)
	}
}

// oneStepErrors returns the errors of the members' mean, in normalised changes, [start][state].
func (m *Model) oneStepErrors(d *series.Data, starts []start) []float64 {
	errors, r := make([]float64, 0, len(starts)*m.states), m.NewRollout(1)
	for some := range slices.Chunk(starts, MaxRows) {
		r.begin(nn.Pad(len(some)), 0)
		r.gather(d, some)
		from := len(errors)
		for _, at := range some {
			for s := range m.states {
				errors = append(errors, float64(m.change(at.window(d).State, int(at.t), s)))
			}
		}
		for r.blocks[0] = range m.members {
			change := r.predict()
			for i := range errors[from:] {
				errors[from+i] -= float64(change[i%m.states*r.rows+i/m.states]) / float64(len(m.members))
			}
		}
	}
	return errors
}

// supposing returns the past of each start as an episode of its own, which goes
// on for so many steps, and the start within it. The inputs of those steps are the
// logged ones or else the last, as a function alters them. Their states are not real.
func (m *Model) supposing(d *series.Data, starts []start, steps int, alter func(input, first []float64)) (*series.Data, []start) {
	supposed, within := &series.Data{States: d.States, Inputs: d.Inputs}, make([]start, len(starts))
	for i, at := range starts {
		episode, t := int(at.episode), int(at.t)
		from := max(t-m.History(), 0)
		e := d.Slice(episode, from, t)
		e.State = append(e.State, make([]float64, steps*d.States)...)
		for k := range steps {
			e.Input = append(e.Input, d.Input(episode, min(t+k, int(at.end)-1))...)
			alter(e.Input[len(e.Input)-d.Inputs:], d.Input(episode, t))
		}
		supposed.Episodes, within[i] = append(supposed.Episodes, e), start{int32(i), int32(t - from), int32(t - from + steps)}
	}
	return supposed, within
}
