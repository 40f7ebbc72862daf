package formula

import (
	"slices"

	"github.com/wary/wary/internal/base/kernel"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/spatial"
)

// lookUpRows is lookUp where some operand has rows. It works in float64, and so
// keeps the precision of map coordinates.
func (b *Batch) lookUpRows(n *node, dst *[]float32, x, y term) term {
	s, rows := n.view.shape, *dst

	// These results can be large, so they keep an offset: their value at the
	// operands' offsets, which does not depend on which rows share the batch.
	offset := 0.0
	if n.op == opInterpolate || n.op == opProgress {
		offset = orZero(s.lookUp(n.op, x.offset, y.offset))
	}
	if n.op == opInterpolate {
		for i, v := range (*x.rows)[:len(rows)] {
			value, _ := s.interpolate(x.scale*float64(v) + x.offset)
			rows[i] = float32(value - offset)
		}
		return term{dst, 1, offset}
	}
	points := b.searches.find(s.index(), x, y, len(rows))
	for i := range points {
		var value float64
		switch p := &points[i]; { // The first two are measure's usual cases, inlined.
		case n.op == opDistance && p.Site != spatial.None:
			site := &s.sites[p.Site]
			value = site.Distance(site.Local(p.X, p.Y))
		case n.op == opProgress && p.Site != spatial.None && p.Site < len(s.sites)-1:
			ahead, _ := s.sites[p.Site].Local(p.X, p.Y)
			value = s.progress(p.Site, ahead)
		default:
			value = s.measure(n.op, p.Site, p.X, p.Y)
		}
		rows[i] = float32(value - offset)
	}
	return term{dst, 1, offset}
}

// searches remembers the latest searches for nearest sites, which are most of a
// lookup's cost. The same points come up again in distance and progress, in the
// reward and a constraint, and as one step's next state and the following step's
// state. They are known by their values, so a search is never out of date.
type searches struct {
	recent []*search // the latest first
}

type search struct {
	index  *spatial.Index
	x, y   Vec // copies
	points []spatial.Point
}

// grow makes room for one more search.
func (s *searches) grow(maxRows int) {
	const most = 16 // since each is compared with every new one
	if len(s.recent) < most {
		fresh := &pool.Private[search](1)[0]
		fresh.x.X, fresh.y.X, fresh.points = kernel.Make(maxRows), kernel.Make(maxRows), pool.Private[spatial.Point](maxRows)
		s.recent = append(s.recent, fresh)
	}
}

func (s *searches) find(ix *spatial.Index, x, y term, rows int) []spatial.Point {
	i := slices.IndexFunc(s.recent, func(old *search) bool {
		return old.index == ix && len(old.points) == rows && x.is(&old.x, rows) && y.is(&old.y, rows)
	})
	if i < 0 {
		i = len(s.recent) - 1
		s.recent[i].run(ix, x, y, rows)
	}
	found := s.recent[i]
	copy(s.recent[1:], s.recent[:i])
	s.recent[0] = found
	return found.points
}

func (s *search) run(ix *spatial.Index, x, y term, rows int) {
	s.index, s.points = ix, s.points[:rows]
	x.copyTo(&s.x, rows)
	y.copyTo(&s.y, rows)
	for i := range s.points {
		s.points[i].X, s.points[i].Y = x.scale*float64(s.x.X[i])+x.offset, y.scale*float64(s.y.X[i])+y.offset
	}
	ix.Locate(s.points)
}

// copyTo writes a scalar as rows of zeros.
func (t term) copyTo(v *Vec, rows int) {
	if v.Scale, v.Offset = t.scale, t.offset; t.rows == nil {
		clear(v.X[:rows])
	} else {
		copy(v.X[:rows], *t.rows)
	}
}

// is reports whether v is a copy of t. A scalar's scale is 0.
func (t term) is(v *Vec, rows int) bool {
	return t.scale == v.Scale && t.offset == v.Offset && (t.rows == nil || slices.Equal((*t.rows)[:rows], v.X[:rows]))
}
