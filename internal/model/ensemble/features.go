package ensemble

import "math"

// far bounds every feature, in standard deviations, so that a wild reading or a
// column that used to be constant cannot blow up a prediction.
const far = 30

// A feature is one input of the networks.
type feature struct {
	kind     kind
	variable int // counting the states, the inputs, and then the derived inputs
	lag      int // rows before the current one; 0 in the latent state
	filter   int // in the latent state, which one, counting from 1
}

type kind int

const (
	level   kind = iota // a variable's normalised value
	sine                // of an angle
	cosine              // of an angle
	change              // the normalised change of a state that followed a row
	derived             // a formula's normalised value
)

// features lays out what the networks see: the current row, the window's earlier
// rows, and the latent state. A hidden variable keeps its places, which hold zeros.
type features struct {
	states, inputs int
	memory         Memory
	angles         []int
	isAngle        []bool
	hidden         []bool // [variable]
	derived        int    // how many inputs are

	list       []feature
	unseen     []int // the features of hidden variables
	derivedAt  int   // the first derived input
	inputAt    int   // the current row's first input
	current    int   // features of the current row, which come first
	latentAt   int   // the first filter's first state
	remembered []int // those after the current row's that are seen: the states', then the inputs'
	taps       []tap // in an order that lets the memory move on in place
}

// A tap moves some consecutive features of the memory on by a step: each becomes
// keep times itself, plus gain times its source.
type tap struct {
	to, from, count int
	keep, gain      float32
}

// lastChange, as the source of a tap, is the step's own change of state.
const lastChange = -1

func newFeatures(isAngle, hidden []bool, formulas int, memory Memory) features {
	inputs := len(hidden) - len(isAngle)
	f := features{states: len(isAngle), inputs: inputs, memory: memory, isAngle: isAngle, hidden: hidden, derived: formulas}
	filter := 0
	add := func(k kind, from, to, lag int) (at int) {
		at = len(f.list)
		for v := from; v < to; v++ {
			f.list = append(f.list, feature{k, v, lag, filter})
		}
		return at
	}
	width := f.states + inputs
	add(level, 0, f.states, 0)
	for s, angle := range isAngle {
		if angle {
			f.angles, f.list[s].kind = append(f.angles, s), sine
			add(cosine, s, s+1, 0)
		}
	}
	f.derivedAt = add(derived, width, width+formulas, 0)
	f.inputAt = add(level, f.states, width, 0)
	f.current = len(f.list)
	for lag := 1; lag < memory.Window; lag++ {
		add(change, 0, f.states, lag)
		add(level, f.states, width, lag)
	}
	if memory.Window > 1 {
		f.taps = append(f.taps,
			tap{f.current + width, f.current, (memory.Window - 2) * width, 0, 1},
			tap{f.current, lastChange, f.states, 0, 1},
			tap{f.current + f.states, f.inputAt, inputs, 0, 1})
	}
	f.latentAt = len(f.list)
	for _, tau := range memory.Filters {
		filter++
		keep := math.Exp(-1 / tau) // the gains keep both kinds near unit size
		f.taps = append(f.taps,
			tap{add(change, 0, f.states, 0), lastChange, f.states, float32(keep), float32(math.Sqrt(1 - keep*keep))},
			tap{add(level, f.states, width, 0), f.inputAt, inputs, float32(keep), float32(1 - keep)})
	}
	for _, k := range [...]kind{change, level} {
		for i := f.current; i < len(f.list); i++ {
			if f.list[i].kind == k && f.sees(i) {
				f.remembered = append(f.remembered, i)
			}
		}
	}
	for i := range f.list {
		if !f.sees(i) {
			f.unseen = append(f.unseen, i)
		}
	}
	return f
}

func (f *features) sees(feature int) bool {
	return f.list[feature].kind == derived || !f.hidden[f.list[feature].variable]
}

func (f *features) width() int { return len(f.list) }
