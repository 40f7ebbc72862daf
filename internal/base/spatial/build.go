package spatial

import (
	"math"
	"slices"
)

const (
	fewSites  = 3 // a square with no more is not divided
	sharpness = 8 // nor is one this many times smaller than its distance from the sites

	shortStretch = 17 // a square with a stretch is divided only if that is longer, and close by

	// Sites that lie on one another never come apart, so the work of building, in
	// sites tested against a square, has a limit. Past it the lists stay longer.
	workPerSite = 2000
	leastWork   = 100_000
	mostWork    = 50_000_000
	squareWork  = 40 // what a square counts for besides, which also bounds the memory

	// Past this much work, a square that is clear of the sites keeps a long list.
	// Otherwise those far from a very long path would use up all of it.
	earlyWork = 2_000_000
	longList  = 256
)

// A square is a cell that may yet be divided.
type square struct {
	cell     int32
	x, y     float64 // the low corner
	sites    []int32 // those that may be nearest somewhere in it
	distance float64 // from its nearest corner to a site
}

// New returns the index of some sites, which it keeps. They are discs, or else
// segments of which each starts where the last ends. Their numbers must be finite,
// and no radius negative.
func New(sites []Site) *Index {
	ix := &Index{Sites: sites, cells: make([]cell, 1), lists: make([]int32, len(sites))}
	if len(sites) == 0 {
		return ix
	}
	for i, s := range sites {
		ix.lists[i], ix.radius, ix.isPath = int32(i), max(ix.radius, s.Radius), ix.isPath || s.Half > 0
	}
	width := ix.placeRoot()
	p := pruner{sites: sites, slack: 1e-14 * (width + math.Abs(ix.x) + math.Abs(ix.y))}
	work, budget := 0, min(leastWork+workPerSite*len(sites), mostWork)
	squares := []square{{x: ix.x, y: ix.y, sites: slices.Clone(ix.lists)}}
	for level := 0; len(squares) > 0; level++ {
		var smaller []square
		for _, q := range squares {
			apart := width <= q.distance
			last := len(q.sites) <= fewSites || width*sharpness <= q.distance || level == levels ||
				work > budget || work > earlyWork && apart && len(q.sites) > longList
			stretch := sites[q.sites[0] : q.sites[len(q.sites)-1]+1]
			unbroken := len(stretch) > 1 && len(stretch) <= 4*len(q.sites) // or nearly
			if unbroken && (last || len(stretch) <= shortStretch || apart) && inOrder(stretch, corners(q.x, q.y, width)) {
				ix.cells[q.cell] = cell{q.sites[0], -int32(len(stretch))}
				continue
			}
			if last {
				for len(q.sites) < fewSites { // so that the processor can predict the end of most lists
					q.sites = append(q.sites, q.sites[0])
				}
				ix.cells[q.cell] = cell{int32(len(ix.lists)), int32(len(q.sites))}
				ix.lists = append(ix.lists, q.sites...)
				continue
			}
			work += 4 * (squareWork + len(q.sites))
			ix.cells[q.cell].first = int32(len(ix.cells))
			for _, c := range corners(q.x, q.y, width/2) {
				child := square{cell: int32(len(ix.cells)), x: c.x, y: c.y}
				child.sites, child.distance = p.prune(q.sites, corners(c.x, c.y, width/2))
				ix.cells, smaller = append(ix.cells, cell{}), append(smaller, child)
			}
		}
		squares, width = smaller, width/2
	}
	ix.fillGrid()
	return ix
}

// placeRoot centres the root on the sites, and returns its width.
func (ix *Index) placeRoot() float64 {
	left, right, bottom, top := math.Inf(1), math.Inf(-1), math.Inf(1), math.Inf(-1)
	for _, s := range ix.Sites {
		reach := s.Half + s.Radius
		left, right, bottom, top = min(left, s.X-reach), max(right, s.X+reach), min(bottom, s.Y-reach), max(top, s.Y+reach)
	}
	width := max(right-left, top-bottom, 1e-100) * (1 << margin)
	ix.x, ix.y, ix.scale = (left+right-width)/2, (bottom+top-width)/2, (1<<levels)/width
	return width
}

func (ix *Index) fillGrid() {
	ix.grid = make([]int32, 1<<(2*gridBits))
	for i := range ix.grid {
		column, row := uint32(i%(1<<gridBits)+gridFirst), uint32(i>>gridBits+gridFirst)
		ix.grid[i] = ix.descend(0, 0, gridLevel, column<<gridShift, row<<gridShift)
	}
}

type point struct{ x, y float64 }

// corners is in the order of a cell's children.
func corners(x, y, width float64) [4]point {
	return [4]point{{x, y}, {x + width, y}, {x, y + width}, {x + width, y + width}}
}

// A pruner drops the sites that cannot be nearest anywhere in a square.
//
// The points that are nearer to a given point, the witness, than to a segment
// form a convex set. So if all four corners are, the whole square is. That also
// holds for a witness that is a disc, against any disc at least as large. The
// witnesses are the nearest points of the sites to the four corners.
type pruner struct {
	sites []Site
	slack float64 // for rounding

	distances [][4]float64 // [candidate][corner], without the radius
	kept      []int32
}

// prune also returns the least distance from a corner to a site.
func (p *pruner) prune(candidates []int32, corners [4]point) (kept []int32, distance float64) {
	var nearest [4]*Site
	least := [4]float64{math.Inf(1), math.Inf(1), math.Inf(1), math.Inf(1)}
	p.distances = slices.Grow(p.distances[:0], len(candidates))[:len(candidates)]
	for k, i := range candidates {
		s := &p.sites[i]
		for c, corner := range &corners {
			d := math.Sqrt(s.squared(s.Local(corner.x, corner.y)))
			if p.distances[k][c] = d; d-s.Radius < least[c] {
				nearest[c], least[c] = s, d-s.Radius
			}
		}
	}

	var witness [4][4]float64 // [witness][corner]: the distance between them
	for w, s := range nearest {
		ahead, _ := s.Local(corners[w].x, corners[w].y)
		ahead = s.Clamp(ahead)
		for c, corner := range &corners {
			x, y := corner.x-s.X-ahead*s.UX, corner.y-s.Y-ahead*s.UY
			witness[w][c] = math.Sqrt(x*x+y*y) + p.slack
		}
	}

	p.kept = p.kept[:0]
	for k, i := range candidates {
		d, beaten := &p.distances[k], false
		for w := 0; w < len(witness) && !beaten; w++ {
			to, lead := &witness[w], max(p.sites[i].Radius-nearest[w].Radius, 0)
			beaten = d[0] > to[0]+lead && d[1] > to[1]+lead && d[2] > to[2]+lead && d[3] > to[3]+lead
		}
		if !beaten {
			p.kept = append(p.kept, i)
		}
	}
	return slices.Clone(p.kept), slices.Min(least[:])
}
