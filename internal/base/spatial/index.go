package spatial

import "math"

const (
	levels   = 30 // of the quadtree; a point's place in the root is two integers of so many bits
	margin   = 6  // the root is 2^margin times as wide as the sites
	gridBits = 8  // the grid is 2^gridBits cells wide, and twice as wide as the sites

	gridLevel = margin - 1 + gridBits
	gridShift = levels - gridLevel
	gridFirst = (1<<gridLevel - 1<<gridBits) / 2 // the grid is in the middle of the root
)

// An Index finds the nearest site exactly. It is a quadtree, each of whose leaves
// holds the sites that are nearest somewhere in its square: a short list to try,
// or a stretch of a path to search. It is immutable, and safe for concurrent use.
type Index struct {
	Sites []Site

	x, y   float64 // the root's low corner
	scale  float64 // from the user's units to places in the root
	radius float64 // the largest
	isPath bool

	cells []cell
	lists []int32 // of sites; it starts with all of them, for points outside the root
	grid  []int32 // [row][column]: the cell at gridLevel, or the leaf above it, to skip the tree's top
}

// A cell is one square of the tree. If count is 0, it is the parent of
// cells[first:][:4]. If it is positive, it is a leaf with lists[first:][:count],
// and otherwise one with the stretch Sites[first:][:-count].
type cell struct{ first, count int32 }

// Nearest returns the site that is nearest to a finite point. The index must not
// be empty. It does not allocate.
func (ix *Index) Nearest(x, y float64) int {
	leaf := ix.leaf(x, y)
	if leaf.count < 0 {
		return int(leaf.first) + searchStretch(ix.Sites[leaf.first:][:-leaf.count], x, y)
	}
	// Floats that are not negative are ordered as their bits are, and comparing
	// integers needs no branch.
	nearest, least := int32(0), uint64(math.MaxUint64)
	for _, i := range ix.lists[leaf.first:][:leaf.count] {
		var d float64
		if s := &ix.Sites[i]; ix.isPath {
			d = s.squaredFrom(s.Local(x, y))
		} else {
			d = math.Sqrt((x-s.X)*(x-s.X)+(y-s.Y)*(y-s.Y)) + (ix.radius - s.Radius)
		}
		if bits := math.Float64bits(d); bits < least {
			nearest, least = i, bits
		}
	}
	return int(nearest)
}

func (ix *Index) leaf(x, y float64) cell {
	x, y = (x-ix.x)*ix.scale, (y-ix.y)*ix.scale
	if !(0 <= x && x < 1<<levels && 0 <= y && y < 1<<levels) {
		return cell{0, int32(len(ix.Sites))}
	}
	column, row := uint32(x), uint32(y)
	at, level := int32(0), 0
	if c, r := column>>gridShift-gridFirst, row>>gridShift-gridFirst; c|r < 1<<gridBits {
		at, level = ix.grid[r<<gridBits|c], gridLevel
	}
	return ix.cells[ix.descend(at, level, levels, column, row)]
}

// descend goes from a cell towards a place, and stops at a leaf or a level.
func (ix *Index) descend(at int32, from, to int, column, row uint32) int32 {
	column, row = column<<(32-levels+from), row<<(32-levels+from)
	for ; from < to && ix.cells[at].count == 0; from++ {
		at = ix.cells[at].first + int32(row>>31<<1|column>>31)
		column, row = column<<1, row<<1
	}
	return at
}
