// Package valuenet holds a learned value function and the policy that goes with it:
// their networks, the regression that fits them, and their file. Package plan
// makes up what they learn from.
package valuenet

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/wary/wary/internal/base/kernel"
	"github.com/wary/wary/internal/input/formula"
	"github.com/wary/wary/internal/model/nn"
)

// A Function says what a state is worth, and what to do in it. Once its fit
// has returned it never changes.
type Function struct {
	Inputs  []Input  `json:"inputs"`
	Actions []Action `json:"actions"`
	Hidden  []int    `json:"hidden"`
	Range   Range    `json:"range"`
	Origin  Origin   `json:"origin"`

	// Policy gives each action's code, which runs from -1 to 1 over its bounds.
	Policy *nn.Net `json:"-"`
	// The value is the least of the critics', since a search finds any one
	// network's errors (Fujimoto et al. 2018).
	critics [2]*nn.Net
}

// An Input is one number of a state. The networks see (x - Center) / Scale,
// held within Far. Of an angle they see the sine, and after all the inputs its cosine.
type Input struct {
	Name   string  `json:"name"`
	Center float64 `json:"center"`
	Scale  float64 `json:"scale"`
	Angle  bool    `json:"angle,omitempty"`
}

// Far bounds a normalised input.
const Far = 25

// An Action has bounds, and may have only some values between them.
type Action struct {
	Name   string    `json:"name"`
	Low    float64   `json:"low"`
	High   float64   `json:"high"`
	Values []float64 `json:"values,omitempty"`
}

// Decode returns the action that a code stands for.
func (a Action) Decode(code float32) float64 {
	share := (float64(code) + 1) / 2
	if n := len(a.Values); n > 0 {
		return a.Values[min(max(int(share*float64(n-1)+0.5), 0), n-1)]
	}
	return (1-share)*a.Low + share*a.High
}

// A Range turns a critic's output y into the value Center + Scale*y, held
// between the least and the greatest that it was lately fitted to.
type Range struct {
	Center float64 `json:"center"`
	Scale  float64 `json:"scale"`
	Low    float64 `json:"low"`
	High   float64 `json:"high"`
}

// An Origin says what a function was fitted for.
type Origin struct {
	Goal      string       `json:"goal"`      // a digest of the reward, the limits and the like
	Model     string       `json:"model"`     // tells the model from the run's others
	Step      int          `json:"step"`      // of the run
	Setpoints [][2]float64 `json:"setpoints"` // the least and the greatest of each
}

// Covers reports whether the function was fitted for these setpoints.
func (o *Origin) Covers(setpoints []float64) bool {
	for i, ends := range o.Setpoints {
		if setpoints[i] < ends[0] || setpoints[i] > ends[1] {
			return false
		}
	}
	return true
}

// New returns a function whose value is level everywhere, and whose policy keeps
// near the middle of each action. Scale is the least difference of value that matters.
func New(inputs []Input, actions []Action, hidden []int, level, scale float64, rng *rand.Rand) *Function {
	f := &Function{Inputs: inputs, Actions: actions, Hidden: hidden, Range: Range{level, scale, level, level}}
	f.allocate()
	for _, net := range f.nets() {
		net.Randomize(rng, 0.1)
	}
	return f
}

func (f *Function) allocate() {
	f.Policy = nn.New(f.features(), f.Hidden, len(f.Actions))
	for i := range f.critics {
		f.critics[i] = nn.New(f.features(), f.Hidden, 1)
	}
}

func (f *Function) nets() []*nn.Net { return append([]*nn.Net{f.Policy}, f.critics[:]...) }

func (f *Function) features() int {
	n := len(f.Inputs)
	for _, in := range f.Inputs {
		if in.Angle {
			n++
		}
	}
	return n
}

// Reads reports whether the function has these inputs, however they are scaled.
func (f *Function) Reads(inputs []Input) bool {
	return slices.EqualFunc(f.Inputs, inputs, func(a, b Input) bool { return a.Name == b.Name && a.Angle == b.Angle })
}

// Rescaled returns a copy to go on fitting, which computes the same from inputs
// that are scaled anew. Where one that hardly moved now does, its weights mean
// nothing, and are not blown up to match.
func (f *Function) Rescaled(inputs []Input) *Function {
	const growth = 4
	g := *f
	g.Inputs, g.Policy = inputs, f.Policy.Clone()
	for i, critic := range f.critics {
		g.critics[i] = critic.Clone()
	}
	for i, now := range inputs {
		was := f.Inputs[i]
		ratio := min(now.Scale/was.Scale, growth)
		for _, net := range g.nets() {
			net.Substitute(i, float32(ratio), float32(ratio*(now.Center-was.Center)/now.Scale))
		}
	}
	return &g
}

// Act returns the policy's actions for one row of inputs, in the user's units.
func (f *Function) Act(inputs []float64) []float64 {
	e, row := f.NewEvaluator(kernel.Lanes), make([]formula.Vec, len(inputs))
	for i, v := range inputs {
		row[i].Offset = v
	}
	e.Load(row, kernel.Lanes)
	codes, actions := e.Codes(), make([]float64, len(f.Actions))
	for i, a := range f.Actions {
		actions[i] = a.Decode(codes[i*kernel.Lanes])
	}
	return actions
}

// An Evaluator runs a function on many rows. It allocates nothing, and belongs
// to one goroutine.
type Evaluator struct {
	f              *Function
	policy, critic *nn.Pass
	rows           int
	value          []float32
}

// NewEvaluator returns one for up to so many rows.
func (f *Function) NewEvaluator(rows int) *Evaluator {
	return &Evaluator{f, nn.NewPass(f.Policy, rows, false), nn.NewPass(f.critics[0], rows, false), rows, kernel.Make(rows)}
}

// Load sets the inputs, and returns what the networks see, [feature][row].
func (e *Evaluator) Load(inputs []formula.Vec, rows int) []float32 {
	if rows != e.rows {
		e.rows = rows
		e.policy.Resize(rows)
		e.critic.Resize(rows)
	}
	x := e.policy.Input()
	cosines := x[len(inputs)*rows:]
	for i, v := range inputs {
		in, line := &e.f.Inputs[i], x[i*rows:][:rows]
		if in.Angle {
			v.Offset = math.Remainder(v.Offset, 2*math.Pi)
			kernel.Map(kernel.Sin, line, v.Arg())
			kernel.Map(kernel.Cos, cosines[:rows], v.Arg())
			cosines = cosines[rows:]
			continue
		}
		v.Scale, v.Offset = v.Scale/in.Scale, (v.Offset-in.Center)/in.Scale
		kernel.Clamp(line, v.Arg(), -Far, Far)
	}
	return x
}

// Codes returns the policy's actions, [action][row].
func (e *Evaluator) Codes() []float32 {
	codes := e.policy.Forward(e.f.Policy)
	kernel.Clamp(codes, kernel.Of(codes), -1, 1)
	return codes
}

// Value returns each row's value.
func (e *Evaluator) Value() []float32 {
	value, r := e.value[:e.rows], e.f.Range
	copy(e.critic.Input(), e.policy.Input())
	copy(value, e.critic.Forward(e.f.critics[0]))
	kernel.Map2(kernel.Min, value, kernel.Of(value), kernel.Of(e.critic.Forward(e.f.critics[1])))
	kernel.Clamp(value, kernel.Arg{X: value, Scale: float32(r.Scale), Offset: float32(r.Center)}, float32(r.Low), float32(r.High))
	return value
}
