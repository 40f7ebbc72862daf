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

// A Point is a query and its answer.
type Point struct {
	X, Y float64
	Site int // the nearest, or None

	leaf cell
}

// None is the nearest site to a point that is not finite, or where there are none.
const None = -1

// Nearest returns the site that is nearest to a point. It does not allocate.
func (ix *Index) Nearest(x, y float64) int {
	p := [1]Point{{X: x, Y: y}}
	ix.Locate(p[:])
	return p[0].Site
}

// Locate sets the Site of each point. Each stage of a search waits for the last,
// so it takes all points through one stage at a time, and they overlap.
func (ix *Index) Locate(points []Point) {
	for i := range points {
		p := &points[i]
		p.leaf = ix.leaf(p.X, p.Y)
	}
	for i := range points {
		switch p := &points[i]; {
		case p.leaf.count < 0:
			p.Site = guess(ix.stretch(p.leaf), p.X, p.Y)
		case p.leaf.count == 0:
			p.Site = None
		case ix.isPath:
			p.Site = ix.trySegments(ix.list(p.leaf), p.X, p.Y)
		default:
			p.Site = ix.tryDiscs(ix.list(p.leaf), p.X, p.Y)
		}
	}
	for i := range points {
		if p := &points[i]; p.leaf.count < 0 {
			p.Site = int(p.leaf.first) + bisect(ix.stretch(p.leaf), p.Site, p.X, p.Y)
		}
	}
}

func (ix *Index) stretch(leaf cell) []Site { return ix.Sites[leaf.first : leaf.first-leaf.count] }
func (ix *Index) list(leaf cell) []int32   { return ix.lists[leaf.first : leaf.first+leaf.count] }

// trySegments compares the bits of distances: floats that are not negative are
// ordered as their bits are, and comparing integers needs no branch.
func (ix *Index) trySegments(list []int32, x, y float64) int {
	nearest, least := int32(0), uint64(math.MaxUint64)
	for _, i := range list {
		s := &ix.Sites[i]
		if d := math.Float64bits(s.squared(s.Local(x, y))); d < least {
			nearest, least = i, d
		}
	}
	return int(nearest)
}

func (ix *Index) tryDiscs(list []int32, x, y float64) int {
	nearest, least := int32(0), uint64(math.MaxUint64)
	for _, i := range list {
		s := &ix.Sites[i]
		if d := math.Float64bits(math.Sqrt((x-s.X)*(x-s.X)+(y-s.Y)*(y-s.Y)) + (ix.radius - s.Radius)); d < least {
			nearest, least = i, d
		}
	}
	return int(nearest)
}

// leaf returns an empty cell if the point has no nearest site.
func (ix *Index) leaf(x, y float64) cell {
	across, up := (x-ix.x)*ix.scale, (y-ix.y)*ix.scale
	if !(0 < across && across < 1<<levels && 0 < up && up < 1<<levels) { // as always with no sites, and a scale of 0
		if math.IsNaN(x-x) || math.IsNaN(y-y) {
			return cell{}
		}
		return cell{0, int32(len(ix.Sites))}
	}
	column, row := uint32(across), uint32(up)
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
