package ensemble

import (
	"math"

	"github.com/wary/wary/internal/model/nn"
)

// Paths are rollouts that each have a start and inputs of their own.
type Paths struct {
	X     []float64 // [row][x], which moves on to the last step
	Input []float64 // [row][step][input]

	// These are [row][step][state], and each may be nil.
	Noise           []float64 // standard normal draws
	State, Variance []float64
}

// Follow takes each row through a member, as Step would one step at a time. It
// stops at a state whose equation gives no number, and names that.
func (k *Markov) Follow(member int, p Paths, rows, steps int) (undefined string) {
	if k.many == nil {
		k.many = k.r.NewRollout(1)
	}
	for first := 0; first < rows && undefined == ""; first += MaxRows {
		undefined = k.follow(member, &p, first, min(rows-first, MaxRows), steps)
	}
	return undefined
}

// follow carries one block. The states and the delayed inputs stay in X throughout,
// and the rest of the memory in the batch.
func (k *Markov) follow(member int, p *Paths, first, count, steps int) (undefined string) {
	r, n := k.many, len(k.row)-k.r.inputs
	r.begin(nn.Pad(count), member)
	clear(r.x)
	clear(r.z)
	for row := range count {
		for i, feature := range r.remembered {
			r.x[feature*r.rows+row] = float32(p.X[(first+row)*n+r.states+i])
		}
	}
	for step := range steps {
		for row := range count {
			k.enter(row, p.X[(first+row)*n:][:n], p.Input[((first+row)*steps+step)*r.inputs:])
		}
		moved, std := r.predict(), []float32(nil)
		if p.Noise != nil || p.Variance != nil {
			std = r.deviations()
		}
		for row := range count {
			if undefined = r.undefined(row); undefined != "" {
				return undefined
			}
			state, at := p.X[(first+row)*n:][:r.states], ((first+row)*steps+step)*r.states
			for s, unit := range r.norm.change {
				i := s*r.rows + row
				if p.Noise != nil {
					moved[i] += std[i] * float32(min(max(p.Noise[at+s], -far), far))
				}
				if p.Variance != nil {
					p.Variance[at+s] = math.Pow(unit*float64(std[i]), 2)
				}
				state[s] = r.possible(s, state[s]+unit*float64(moved[i]))
			}
			if p.State != nil {
				copy(p.State[at:], state)
			}
		}
		r.remember(&r.batch, moved)
	}
	for row := range count {
		for i, feature := range r.remembered {
			p.X[(first+row)*n+r.states+i] = float64(r.x[feature*r.rows+row])
		}
	}
	return ""
}

// enter puts a row's states and inputs in the batch, and moves its delayed inputs on.
func (k *Markov) enter(row int, x, input []float64) {
	r := k.many
	if r.loadState(row, x[:r.states]); r.eval != nil {
		r.give(row, input)
	}
	for i, at := range k.queue {
		arriving := r.normalised(r.states+i, input[i])
		if queue := x[at:][:r.memory.delay(i)]; len(queue) > 0 {
			oldest := queue[len(queue)-1]
			copy(queue[1:], queue)
			queue[0], arriving = float64(arriving), float32(oldest)
		}
		r.x[(r.inputAt+i)*r.rows+row] = arriving
	}
}

// Undefined names a state whose equation gave no number in the last Step or Jacobian.
// It is empty if there was none.
func (k *Markov) Undefined() string { return k.r.undefined(0) }
