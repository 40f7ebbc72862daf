package ensemble

import (
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/model/effect"
)

// Effects returns the response of each state to a step in each action, and
// whether the training data identifies it. The table must not be changed. It is
// nil for a model from a file that has none.
//
// After a fit, the first call studies the data. That takes milliseconds, or up
// to a second for a large log.
func (m *Model) Effects() effect.Table {
	if m.effects == nil {
		return nil
	}
	return m.effects()
}

// noteEffects arranges for Effects to describe the model as fitted to d.
func (m *Model) noteEffects(d *series.Data) {
	m.effects = sync.OnceValue(func() (table effect.Table) {
		steps := responseSteps(d)
		study, from := sync.OnceValue(func() *effect.Study { return effect.Examine(m.problem, d, steps) }), m.operatingPoints(d)
		for a := range m.problem.Actions {
			response := from.stepResponse(a, steps)
			for s := range m.states {
				if m.closed(s) {
					table = append(table, effect.OfEquations(m.problem, a, s, response[s].Curve))
					continue
				}
				var residual float64
				for member := range m.members {
					residual += float64(m.residual[member*m.states+s]) * m.norm.change[s] / float64(len(m.members))
				}
				table = append(table, study().Describe(m.problem, a, s, response[s].Curve, residual))
			}
		}
		return table
	})
}

// responseSteps returns how far ahead d can speak for a step response.
func responseSteps(d *series.Data) int {
	longest := 0
	for e := range d.Episodes {
		longest = max(longest, d.Steps(e))
	}
	return min(max(longest/50*10, effect.FewestSteps), effect.MostSteps)
}

// A StepResponse is the change in one state for each unit of a step in an action.
type StepResponse struct {
	effect.Curve
	Members [][]float64 // [member][step]
}

// StepResponses returns each state's response to an action, in the conditions
// that are typical of d. Effects sums up those of the training data.
func (m *Model) StepResponses(d *series.Data, action, steps int) []StepResponse {
	return m.operatingPoints(d).stepResponse(action, steps)
}

// TypicalResponses is StepResponses on the Typical rows. The model keeps the
// result, which must not be changed.
func (m *Model) TypicalResponses(action, steps int) []StepResponse {
	key := [2]int{action, steps}
	kept, ok := m.responses.Load(key)
	if !ok {
		kept, _ = m.responses.LoadOrStore(key, m.StepResponses(m.Typical(), action, steps))
	}
	return kept.([]StepResponse)
}

// operating holds the conditions in which step responses are taken: a few typical
// rows of the data, from which every input is held at its median.
type operating struct {
	*Model
	pasts             []series.Episode
	low, middle, high []float64 // [the states, then the inputs]: the median, and quantiles a standard deviation off
}

func (m *Model) operatingPoints(d *series.Data) *operating {
	const points = 8
	starts, o := atMost(allStarts(d, warmUp(d, m.memory.Lead()+1)), 1024), &operating{Model: m}
	rows := make([][]float64, len(starts))
	for i, at := range starts {
		rows[i] = slices.Concat(d.State(int(at.episode), int(at.t)), d.Input(int(at.episode), int(at.t)))
	}
	distances, values := make([]float64, len(rows)), make([]float64, len(rows))
	for v := range m.states + m.inputs {
		for i, row := range rows {
			values[i] = row[v]
		}
		slices.Sort(values)
		low, middle, high := values[len(values)/6], values[len(values)/2], values[len(values)*5/6]
		if low == high {
			low, high = m.Seen(v)
		}
		if low == high {
			high += m.norm.scale[v]
		}
		o.low, o.middle, o.high = append(o.low, low), append(o.middle, middle), append(o.high, high)
		for i, row := range rows {
			distances[i] += math.Abs(row[v]-middle) / m.norm.scale[v]
		}
	}
	order := make([]int, len(rows))
	floats.ArgsortStable(distances, order)
	for _, i := range atMost(order[:(len(order)+1)/2], points) {
		e, t := int(starts[i].episode), int(starts[i].t)
		o.pasts = append(o.pasts, d.Slice(e, max(t+1-m.History(), 0), t))
	}
	return o
}

// hold forecasts from each operating point, with one action at each of some levels.
func (o *operating) hold(action int, levels []float64, steps int) [][]Forecast {
	input := slices.Clone(o.middle[o.states:])
	d := &series.Data{States: o.states, Inputs: o.inputs}
	var starts []start
	for e := range len(levels) * len(o.pasts) {
		past := o.pasts[e%len(o.pasts)]
		t := len(past.Input) / o.inputs
		input[action] = levels[e/len(o.pasts)]
		starts = append(starts, start{int32(e), int32(t), int32(t + steps)})
		d.Episodes = append(d.Episodes, series.Episode{
			State: slices.Concat(past.State, slices.Repeat(past.State[t*o.states:], steps)), // a forecast reads no later state
			Input: slices.Concat(past.Input, slices.Repeat(input, steps)),
		})
	}
	return slices.Collect(slices.Chunk(o.forecast(pool.New(1), d, starts, steps, 1), len(o.pasts)))
}

// stepResponse steps an action from its low level to its median, and from there
// to its high level. The two differ where the plant is not linear.
func (o *operating) stepResponse(action, steps int) []StepResponse {
	v := o.states + action
	levels := slices.Compact([]float64{o.low[v], o.middle[v], o.high[v]})
	held := o.hold(action, levels, steps)
	slope := func(from, to int, without, with float64) float64 {
		if change := (with - without) / (levels[to] - levels[from]); math.Abs(change) < MaxValue {
			return change
		}
		return 0 // the forecast ran away, as an unstable plant's may
	}
	responses, last := make([]StepResponse, o.states), len(levels)-1
	for s := range responses {
		r := &responses[s]
		r.Members = slices.Collect(slices.Chunk(make([]float64, len(o.members)*steps), steps))
		for k := range steps {
			var members, points moments
			j := k*o.states + s
			for member, path := range r.Members {
				for i := range o.pasts {
					path[k] += slope(0, last, held[0][i].Members[member][j], held[last][i].Members[member][j]) / float64(len(o.pasts))
				}
				members.add(path[k])
			}
			for l := range last {
				for i := range o.pasts {
					points.add(slope(l, l+1, held[l][i].Mean[j], held[l+1][i].Mean[j]))
				}
			}
			r.Mean, r.Doubt, r.Spread = append(r.Mean, members.mean), append(r.Doubt, members.variance()), append(r.Spread, points.variance())
		}
	}
	return responses
}

// encodeEffects adds the effects to a file's metadata.
func (m *Model) encodeEffects(meta map[string]string) error {
	table := m.Effects()
	if table == nil {
		return nil
	}
	text, err := json.Marshal(table)
	meta["effects"] = string(text)
	return err
}

// decodeEffects takes the effects from a file's metadata, if it has them.
func (m *Model) decodeEffects(meta map[string]string) error {
	var table effect.Table
	if err := json.Unmarshal([]byte(cmp.Or(meta["effects"], "null")), &table); err != nil || table != nil && !table.Describes(m.problem) {
		return errors.New("its effects cannot be read, or are not those of its variables")
	}
	m.effects = func() effect.Table { return table }
	return nil
}
