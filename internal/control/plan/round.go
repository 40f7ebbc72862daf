package plan

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A rounder turns a programme's solution, in which discrete actions may lie
// between their values, into one that keeps to their values and to min_steps.
//
// It is a beam search through the knots in order of time. By duality, what a
// plan loses against the relaxed solution is a sum of terms that are never
// negative: one for each side of the programme, and one for each row of its
// Hessian's triangular factor. Each term is known once its last knot is chosen,
// so partial plans can be compared, with the future already priced in.
type rounder struct {
	knots *knots
	qp    *qp

	width   int       // the programme's rows, then the factor's
	columns []float64 // [knot][row]: each row's coefficient
	closing []int     // the sides whose last knot is being chosen
	binding []int     // the sides with a multiplier
	factor  []float64

	beam, next []node
	children   []child
}

// A node is a plan whose later knots are still those of the relaxed solution.
type node struct {
	x    []float64 // [knot]: less the relaxed solution
	rows []float64 // likewise
	runs []run     // [action]
	loss float64
}

type child struct {
	parent     int
	run        run
	change     float64
	loss, rank float64
}

const (
	beamWidth = 48
	guide     = 0.5 // the share of a multiplier that being off course costs
)

func newRounder(k *knots, p *qp) *rounder {
	rows := cap(p.rows) + p.n
	r := &rounder{
		knots: k, qp: p, columns: make([]float64, p.n*rows), binding: make([]int, 0, cap(p.sides)), factor: make([]float64, p.n*p.n),
		children: make([]child, 0, beamWidth*branches), closing: make([]int, 0, cap(p.sides)),
	}
	for range beamWidth {
		for _, beam := range [...]*[]node{&r.beam, &r.next} {
			*beam = append(*beam, node{x: make([]float64, p.n), rows: make([]float64, rows), runs: make([]run, len(k.space.actions))})
		}
	}
	return r
}

// branches is the most values that a node tries: those nearest to the relaxed
// one, and the one that it has.
const branches = 4

// round replaces the programme's solution, which is a step from some knots.
func (r *rounder) round(from []float64) bool {
	p := r.qp
	if !r.tabulate() {
		return false
	}
	r.beam = r.beam[:1]
	root := &r.beam[0]
	clear(root.x)
	clear(root.rows)
	root.loss = 0
	for action, a := range r.knots.space.actions {
		if len(a.Values) > 0 {
			root.runs[action] = r.knots.space.firstRun(action)
		}
	}
	for i := range p.n {
		r.branch(i, from[i]+p.x[i])
		r.prune(i)
	}
	floats.Add(p.x, r.beam[0].x)

	mixed := false
	for i, step := range p.x {
		if r.knots.discrete(i) {
			p.bound(i, step, step)
		} else {
			mixed = true
		}
	}
	return !mixed || p.solve()
}

// tabulate lays the programme out by knot.
func (r *rounder) tabulate() bool {
	p, n := r.qp, r.qp.n
	r.width = len(p.rows) + n
	clear(r.columns[:n*r.width])
	for j := range p.rows {
		row := &p.rows[j]
		row.value = row.at(p.x)
		for i, v := range row.a {
			r.columns[(row.from+i)*r.width+j] = v
		}
	}
	r.binding = r.binding[:0]
	for j, side := range p.sides[2*n:] {
		if side.multiplier > 1e-4 {
			r.binding = append(r.binding, 2*n+j)
		}
	}
	// In reverse order, the factor's rows each read the knots up to their own.
	copy(r.factor, p.h)
	slices.Reverse(r.factor)
	if !cholesky(r.factor, n) {
		return false
	}
	for i := range n {
		for j := i; j < n; j++ {
			r.columns[i*r.width+len(p.rows)+j] = r.factor[(n-1-i)*n+n-1-j]
		}
	}
	return true
}

// branch lists the ways in which the beam's nodes can go on at knot i.
func (r *rounder) branch(i int, relaxed float64) {
	r.children, r.closing = r.children[:0], r.closing[:0]
	for j, side := range r.qp.sides {
		if r.last(side) == i {
			r.closing = append(r.closing, j)
		}
	}
	knot, a := r.knots.list[i], r.knots.action(i)
	for parent := range r.beam {
		if len(a.Values) == 0 {
			r.add(i, child{parent: parent})
			continue
		}
		was, first := r.beam[parent].runs[knot.action], len(r.children)
		near := index(a, float32(relaxed))
		for _, want := range [branches]int{was.index, near, near - 1, near + 1} {
			run := was.next(a, min(max(want, 0), len(a.Values)-1), knot.to-knot.from)
			if !slices.ContainsFunc(r.children[first:], func(c child) bool { return c.run == run }) {
				r.add(i, child{parent: parent, run: run, change: float64(codeOf(a, run.index)) - relaxed})
			}
		}
	}
}

// last returns the last knot that a side reads.
func (r *rounder) last(s side) int { return r.qp.rows[s.row].from + len(r.qp.rows[s.row].a) - 1 }

func (r *rounder) add(i int, c child) {
	p, parent, column := r.qp, &r.beam[c.parent], r.columns[i*r.width:]
	moved := func(row int) float64 { return parent.rows[row] + c.change*column[row] }
	c.loss = parent.loss + moved(len(p.rows)+i)*moved(len(p.rows)+i)/2
	for _, j := range r.closing {
		s := &p.sides[j]
		over := s.sign*(p.rows[s.row].value+moved(s.row)) - s.bound
		if c.loss -= s.multiplier * over; over > 0 && s.price < hard {
			c.loss += s.price * over
		}
	}
	// Among plans that have lost the same so far, prefer those that are on course
	// for the limits on which the relaxed solution will rest.
	c.rank = c.loss
	for _, j := range r.binding {
		if s := &p.sides[j]; r.last(*s) > i {
			c.rank += guide * s.multiplier * math.Abs(moved(s.row))
		}
	}
	r.children = append(r.children, c)
}

// prune makes the best children the beam, best first.
func (r *rounder) prune(i int) {
	slices.SortFunc(r.children, func(a, b child) int { return cmp.Compare(a.rank, b.rank) })
	r.next = r.next[:min(len(r.children), beamWidth)]
	for k := range r.next {
		c, n := r.children[k], &r.next[k]
		parent := &r.beam[c.parent]
		copy(n.x, parent.x)
		copy(n.runs, parent.runs)
		floats.AddScaledTo(n.rows[:r.width], parent.rows[:r.width], c.change, r.columns[i*r.width:][:r.width])
		n.x[i], n.runs[r.knots.list[i].action], n.loss = c.change, c.run, c.loss
	}
	r.beam, r.next = r.next, r.beam
}
