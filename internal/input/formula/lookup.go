package formula

import (
	"math"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/wary/wary/internal/base/spatial"
)

// A tableFunction takes some numbers, and then some columns of one table.
type tableFunction struct {
	op                   op
	kind                 *kind
	numbers, least, most int // least and most count the columns
	usage                string
}

var tableFunctions = map[string]tableFunction{
	"interp":      {opInterpolate, curve, 1, 2, 2, "x, curve.x, curve.y"},
	"along":       {opInterpolate, profile, 1, 3, 3, "s, path.x, path.y, path.speed"},
	"length":      {opLength, path, 0, 2, 2, "path.x, path.y"},
	"distance":    ofPath(opDistance),
	"progress":    ofPath(opProgress),
	"cross_track": ofPath(opCrossTrack),
	"direction":   ofPath(opDirection),
	"clearance":   {opDistance, obstacles, 2, 2, 3, "x, y, obstacles.x, obstacles.y, obstacles.radius"},
}

func ofPath(o op) tableFunction { return tableFunction{o, path, 2, 2, 2, "x, y, path.x, path.y"} }

// callTable translates a call of a table function. It folds no constants, since
// the table's rows may be replaced.
func (tr *translator) callTable(n ast.Node, name string, arguments []ast.Node) int {
	f := tableFunctions[name]
	if count := len(arguments) - f.numbers; count < f.least || count > f.most {
		return tr.fail(n, "wrong number of arguments (%d); write %s(%s)", len(arguments), name, f.usage)
	}
	var operands []int
	for _, argument := range arguments[:f.numbers] {
		operands = append(operands, tr.translate(argument))
	}
	if operands == nil {
		operands = append(operands, tr.constant(0))
	}

	var table *Table
	var columns []int
	for _, argument := range arguments[f.numbers:] {
		full, _ := nameOf(argument)
		prefix, column, dotted := strings.Cut(full, ".")
		switch t := tr.scope.Table(prefix); {
		case !dotted:
			return tr.fail(argument, "a table's column belongs here; write %s(%s)", name, f.usage)
		case t == nil:
			return tr.fail(argument, "%v", tr.scope.unknownTable(prefix))
		case table != nil && t != table:
			return tr.fail(argument, "the columns must be of one table, not of both %s and %s", table.Name, t.Name)
		default:
			table = t
		}
		c, err := table.find(column)
		if err != nil {
			return tr.fail(argument, "%v", err)
		}
		columns = append(columns, c)
	}
	v, err := table.view(f.kind, columns)
	if err != nil {
		return tr.fail(n, "%v", err)
	}
	tr.mentioned.Tables = append(tr.mentioned.Tables, table.Name)
	return tr.push(node{op: f.op, x: operands[0], y: operands[len(operands)-1], cond: operands[0], view: v})
}

// lookUp defines each op that reads a table.
func (s *shape) lookUp(o op, x, y float64) float64 {
	switch o {
	case opInterpolate:
		value, _ := s.interpolate(x)
		return value
	case opLength:
		return s.knots[len(s.knots)-1]
	}
	return s.measure(o, s.index().Nearest(x, y), x, y)
}

// measure is lookUp for a point whose nearest site is known.
func (s *shape) measure(o op, i int, x, y float64) float64 {
	if i == spatial.None {
		if finite(x) && finite(y) {
			return math.Inf(1)
		}
		return math.NaN()
	}
	if o == opDistance {
		return s.sites[i].Distance(s.sites[i].Local(x, y))
	}
	i, ahead, left := s.onward(i, x, y)
	site := &s.sites[i]
	switch o {
	case opDirection:
		return math.Atan2(site.UY, site.UX)
	case opCrossTrack:
		return left
	}
	return s.progress(i, ahead)
}

func (s *shape) progress(i int, ahead float64) float64 {
	return s.knots[i] + (s.sites[i].Half + s.sites[i].Clamp(ahead))
}

// onward returns a point in the frame of its nearest segment. Outside a corner,
// two are equally near, and the one that leaves the corner is taken.
func (s *shape) onward(i int, x, y float64) (segment int, ahead, left float64) {
	ahead, left = s.sites[i].Local(x, y)
	if ahead > s.sites[i].Half && (i+1 < len(s.sites) || s.closed) {
		i = (i + 1) % len(s.sites)
		ahead, left = s.sites[i].Local(x, y)
	}
	return i, ahead, left
}

// partials returns the derivatives of lookUp.
func (s *shape) partials(o op, x, y float64) partials {
	switch o {
	case opInterpolate:
		_, slope := s.interpolate(x)
		return partials{x: slope}
	case opLength, opDirection:
		return partials{}
	}
	i := s.index().Nearest(x, y)
	if i == spatial.None {
		return partials{}
	}
	ahead, left := s.sites[i].Local(x, y)
	if o != opDistance {
		i, ahead, left = s.onward(i, x, y)
	}
	site := &s.sites[i]
	past := ahead - site.Clamp(ahead)
	beside := past == 0 && site.Half > 0 // and not off an end
	switch {
	case o == opProgress && beside:
		return partials{x: site.UX, y: site.UY}
	case o == opProgress:
		return partials{}
	case o == opCrossTrack, beside && left >= 0:
		return partials{x: -site.UY, y: site.UX}
	case beside:
		return partials{x: site.UY, y: -site.UX}
	}
	d := math.Hypot(past, left)
	nx, ny := (past*site.UX-left*site.UY)/d, (past*site.UY+left*site.UX)/d
	return partials{x: nx, y: ny, xx: ny * ny / d, xy: -nx * ny / d, yy: nx * nx / d}
}
