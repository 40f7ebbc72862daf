package formula

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/wary/wary/internal/base/spatial"
)

// A shape is a table's columns, made ready to search. It is immutable.
type shape struct {
	knots, values []float64 // of a curve; the knots do not fall. A path's are the lengths up to its sites, and in all

	sites  []spatial.Site        // of a path, or obstacles
	closed bool                  // the path ends where it starts
	index  func() *spatial.Index // built at the first call, since checking a problem needs none
}

// A kind is a way to read columns. It checks that they suit it.
type kind struct {
	read func(t *Table, columns []int) (*shape, error)
}

var (
	curve     = &kind{readCurve}     // x, y
	profile   = &kind{readProfile}   // a path's x and y, and a value at each point
	path      = &kind{readPath}      // x, y
	obstacles = &kind{readObstacles} // x, y and perhaps a radius
)

func needRows(t *Table) error {
	if len(t.Rows) == 0 {
		return fmt.Errorf("the table %s has no rows; only a list of obstacles may be empty", t.Name)
	}
	return nil
}

func readCurve(t *Table, columns []int) (*shape, error) {
	if err := needRows(t); err != nil {
		return nil, err
	}
	x, y := t.column(columns[0]), t.column(columns[1])
	falls := x[0] > x[len(x)-1]
	for r := 1; r < len(x); r++ {
		if x[r] == x[r-1] || x[r] < x[r-1] != falls {
			return nil, fmt.Errorf("%s.%s must rise or fall throughout, but %s has %g after %g; sort the rows, and give each value once",
				t.Name, t.Columns[columns[0]], t.locate(r), x[r], x[r-1])
		}
	}
	if falls {
		slices.Reverse(x)
		slices.Reverse(y)
	}
	return &shape{knots: x, values: y}, nil
}

func readProfile(t *Table, columns []int) (*shape, error) {
	s := &shape{knots: make([]float64, len(t.Rows)), values: t.column(columns[2])}
	x, y := t.column(columns[0]), t.column(columns[1])
	for r := 1; r < len(x); r++ {
		s.knots[r] = s.knots[r-1] + math.Hypot(x[r]-x[r-1], y[r]-y[r-1])
	}
	return s, needRows(t)
}

func readPath(t *Table, columns []int) (*shape, error) {
	if err := needRows(t); err != nil {
		return nil, err
	}
	x, y := t.column(columns[0]), t.column(columns[1])
	var sites []spatial.Site
	for r := 1; r < len(x); r++ {
		if x[r] != x[r-1] || y[r] != y[r-1] { // A repeated point has no direction.
			sites = append(sites, spatial.Segment(x[r-1], y[r-1], x[r], y[r]))
		}
	}
	if sites == nil {
		sites = append(sites, spatial.Disc(x[0], y[0], 0))
	}
	s := indexed(sites)
	s.closed = x[0] == x[len(x)-1] && y[0] == y[len(y)-1]
	s.knots = make([]float64, len(sites)+1)
	for i, site := range sites {
		s.knots[i+1] = s.knots[i] + 2*site.Half
	}
	return s, nil
}

func readObstacles(t *Table, columns []int) (*shape, error) {
	sites := make([]spatial.Site, len(t.Rows))
	for r, row := range t.Rows {
		radius := 0.0
		if len(columns) > 2 {
			radius = row[columns[2]]
		}
		if radius < 0 {
			return nil, fmt.Errorf("%s.%s is a radius, but %s has %g", t.Name, t.Columns[columns[2]], t.locate(r), radius)
		}
		sites[r] = spatial.Disc(row[columns[0]], row[columns[1]], radius)
	}
	return indexed(sites), nil
}

func indexed(sites []spatial.Site) *shape {
	return &shape{sites: sites, index: sync.OnceValue(func() *spatial.Index { return spatial.New(sites) })}
}

// prepare does now what the first search would.
func (s *shape) prepare() {
	if s.index != nil {
		s.index()
	}
}

// interpolate joins a curve's points with straight lines, and holds its ends.
func (s *shape) interpolate(x float64) (y, slope float64) {
	low, high := 0, len(s.knots)-1
	switch {
	case math.IsNaN(x):
		return x, 0
	case x < s.knots[low]:
		return s.values[low], 0
	case x >= s.knots[high]:
		return s.values[high], 0
	}
	for high-low > 1 {
		if middle := (low + high) / 2; s.knots[middle] <= x {
			low = middle
		} else {
			high = middle
		}
	}
	rise, run := s.values[high]-s.values[low], s.knots[high]-s.knots[low]
	return s.values[low] + rise*((x-s.knots[low])/run), rise / run
}
