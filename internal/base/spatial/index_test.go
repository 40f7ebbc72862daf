package spatial

import (
	"math"
	"math/rand/v2"
	"testing"
)

func polyline(n int, at func(t float64) (x, y float64)) []Site {
	sites := make([]Site, n)
	x0, y0 := at(0)
	for i := range sites {
		x1, y1 := at(float64(i+1) / float64(n))
		sites[i], x0, y0 = Segment(x0, y0, x1, y1), x1, y1
	}
	return sites
}

func winding(t float64) (x, y float64) { return 80 * t, 4 * math.Sin(20*t) }

func shapes(n int) map[string][]Site {
	r := rand.New(rand.NewPCG(1, 2))
	discs, heap := make([]Site, n), make([]Site, n)
	for i := range discs {
		discs[i], heap[i] = Disc(100*r.Float64(), 30*r.Float64(), 5*r.Float64()*r.Float64()), Disc(3, 4, 1)
	}
	return map[string][]Site{
		"winding":  polyline(n, winding),
		"far off":  polyline(n, func(t float64) (x, y float64) { x, y = winding(t); return x + 6e5, y + 9e6 }),
		"straight": polyline(n, func(t float64) (x, y float64) { return 80 * t, 0 }),
		"noisy":    polyline(n, func(t float64) (x, y float64) { return 80*t + 0.1*r.NormFloat64(), 0.1 * r.NormFloat64() }),
		"uneven":   polyline(n, func(t float64) (x, y float64) { return winding(t + 0.99*r.Float64()/float64(n)) }),
		"rounded": polyline(n, func(t float64) (x, y float64) {
			x, y = winding(t)
			return math.Round(100*x) / 100, math.Round(100*y) / 100
		}),
		"laps":     polyline(n, func(t float64) (x, y float64) { return math.Sincos(10 * math.Pi * t) }),
		"scribble": polyline(n, func(float64) (x, y float64) { return r.Float64(), r.Float64() }),
		"discs":    discs, "heap": heap, "point": {Disc(1, 2, 0)},
	}
}

func distance(s Site, x, y float64) float64 { return s.Distance(s.Local(x, y)) }

func TestNearestMatchesTryingEverySite(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for name, sites := range shapes(300) {
		ix := New(sites)
		for range 2000 {
			from, reach := sites[r.IntN(len(sites))], math.Pow(10, 8*r.Float64()-4)
			x, y := from.X+reach*r.NormFloat64(), from.Y+reach*r.NormFloat64()
			want := math.Inf(1)
			for i := range sites {
				want = min(want, distance(sites[i], x, y))
			}
			if got := distance(sites[ix.Nearest(x, y)], x, y); !(math.Abs(got-want) <= 1e-12*(1+reach)) {
				t.Fatalf("%s: the nearest site to (%v, %v) is at %v, want %v", name, x, y, got, want)
			}
		}
	}
}

func TestDistance(t *testing.T) {
	segment, disc := Segment(1, 1, 4, 5), Disc(1, 1, 2)
	for _, c := range []struct {
		site       Site
		x, y, want float64
	}{{segment, 1, 1, 0}, {segment, -3, 4, 5}, {segment, 4, 8, 3}, {segment, 6.5, 0, 5}, {segment, 1, -1, 2}, {disc, 4, 5, 3}, {disc, 1, 1.5, -1.5}} {
		if got := distance(c.site, c.x, c.y); math.Abs(got-c.want) > 1e-12 {
			t.Errorf("from (%v, %v) to %+v is %v, want %v", c.x, c.y, c.site, got, c.want)
		}
	}
}

// nearby returns points within about a metre of the sites.
func nearby(sites []Site, n int) []point {
	r := rand.New(rand.NewPCG(5, 6))
	points := make([]point, n)
	for i := range points {
		s := sites[i*len(sites)/n]
		points[i] = point{s.X + 0.5*r.NormFloat64(), s.Y + 0.5*r.NormFloat64()}
	}
	return points
}

func TestAPathIsNotScanned(t *testing.T) {
	ix, tried := New(polyline(2000, winding)), 0
	for _, p := range nearby(ix.Sites, 1000) {
		tried += max(int(ix.leaf(p.x, p.y).count), 0)
	}
	if tried > 2*1000 {
		t.Errorf("1,000 searches went through lists of %d sites", tried)
	}
}

func BenchmarkIndex(b *testing.B) {
	for name, sites := range shapes(2000) {
		b.Run(name+"/build", func(b *testing.B) {
			for b.Loop() {
				New(sites)
			}
		})
		b.Run(name+"/search", func(b *testing.B) {
			ix, points := New(sites), nearby(sites, 1<<16)
			for i := 0; b.Loop(); i++ {
				ix.Nearest(points[i%(1<<16)].x, points[i%(1<<16)].y)
			}
		})
	}
}
