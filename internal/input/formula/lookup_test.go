package formula

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/interp"
)

// mapped is xyz with a curve, a path shaped like an L, and two obstacles, moved
// east and north.
func mapped(east, north float64) Scope {
	s := xyz
	s.Tables = []*Table{
		{Name: "c", Columns: []string{"in", "out"}, Rows: [][]float64{{-1 + east, 2 + north}, {0.5 + east, 5 + north}, {1 + east, 4 + north}}},
		{Name: "p", Columns: []string{"x", "y", "speed"}, Rows: [][]float64{
			{-1 + east, north, 1}, {1 + east, north, 3}, {1 + east, north, 3}, {1 + east, 1 + north, 0},
		}},
		{Name: "o", Columns: []string{"X", "Y", "r"}, Rows: [][]float64{{east, north, 0.5}, {4 + east, north, 3}}},
	}
	return s
}

// expand spells out the columns of the tables of mapped.
var expand = strings.NewReplacer("CURVE", "`c.in`, c.out", "PATH", "p.x, p.y", "DISCS", "o.x, o.y, o.r").Replace

var lookups = []string{
	"interp(x, CURVE)", "distance(x, y, PATH)", "progress(x, y, PATH)", "cross_track(x, y, PATH)", "direction(x, y, PATH)",
	"clearance(x, y, DISCS)", "clearance(x, y, o.x, o.y)", "along(progress(x, y, PATH) + 0.5, PATH, p.x)",
	"progress(x, y, PATH)/length(PATH) - distance(x, y, PATH)^2 + distance(z, y, PATH) - distance(x, y, p.x, p.y)",
}

func TestLookupsByHand(t *testing.T) {
	for src, want := range map[string]float64{
		"interp(0, CURVE)": 4, "interp(-inf, CURVE)": 2, "interp(7, CURVE)": 4, "interp(z, CURVE)": nan,
		"length(PATH)": 3, "along(1, PATH, p.speed)": 2, "along(2, PATH, p.speed)": 3, "along(2.5, PATH, p.y)": 0.5, "along(9, PATH, p.y)": 1,
		"distance(0, -2, PATH)": 2, "distance(4, -4, PATH)": 5, "distance(1, 3, PATH)": 2, "distance(z, 0, PATH)": nan, "distance(inf, 0, PATH)": nan,
		"progress(-5, 0, PATH)": 0, "progress(0, 0.25, PATH)": 1, "progress(2, 0.5, PATH)": 2.5, "progress(1, 9, PATH)": 3,
		"cross_track(0, 0.25, PATH)": 0.25, "cross_track(2, 0.5, PATH)": -1, "direction(0, 0, PATH)": 0, "direction(2, 0.5, PATH)": math.Pi / 2,
		"direction(2, -1, PATH)": math.Pi / 2, "cross_track(3, -1, PATH)": -2, // outside the corner
		"clearance(0, 2, DISCS)": math.Sqrt(20) - 3, "clearance(-2, 0, DISCS)": 1.5, "clearance(3, 0, DISCS)": -2, "clearance(1.5, 2, o.x, o.y)": 2.5,
	} {
		if got := compile(t, expand(src), mapped(0, 0)).Eval([]float64{0, 0, nan}); !near(got, want, 1e-12) {
			t.Errorf("%s is %v, want %v", src, got, want)
		}
	}
}

func TestInterpMatchesGonum(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for n := 2; n < 40; n++ {
		table := &Table{Name: "c", Columns: []string{"x", "y"}}
		for i := range n {
			table.Rows = append(table.Rows, []float64{float64(i) + 0.9*r.Float64(), r.NormFloat64()})
		}
		var want interp.PiecewiseLinear
		if err := want.Fit(table.column(0), table.column(1)); err != nil {
			t.Fatal(err)
		}
		if n%2 == 1 {
			slices.Reverse(table.Rows)
		}
		f := compile(t, "interp(x, c.x, c.y)", Scope{Names: []string{"x"}, Library: Library{Tables: []*Table{table}}})
		for range 20 {
			if x := float64(n+4)*r.Float64() - 2; !near(f.Eval([]float64{x}), want.Predict(x), 1e-12) {
				t.Fatalf("%v at %v is %v, want %v", table.Rows, x, f.Eval([]float64{x}), want.Predict(x))
			}
		}
	}
}

// The batch is right to a thousandth of a millimetre, thousands of kilometres out,
// whatever it has searched for before.
func TestBatchLookupsMatchEval(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for _, origin := range [][2]float64{{0, 0}, {650_000, 9_100_000}} {
		for _, src := range lookups {
			f := compile(t, expand(src), mapped(origin[0], origin[1]))
			b, vecs := f.NewBatch(48), randomVecs(r, 48)
			vecs[0].Offset, vecs[1].Offset, vecs[2].Offset = origin[0]+0.3, origin[1]-0.2, origin[0]
			for round, rows := range []int{16, 48, 48, 48, 48} {
				vecs[round%2].X[rows-1]++
				vecs[0].X[3] = float32(nan)
				vecs[1].Offset += float64(round / 4)
				got := b.Eval(vecs, rows)
				for i := range rows {
					want := f.Eval([]float64{vecs[0].at(i), vecs[1].at(i), vecs[2].at(i)})
					if miss := got.at(i) - want; math.Abs(miss) > 1e-6*(1+min(math.Abs(want), 30)) || math.IsNaN(got.at(i)) != math.IsNaN(want) {
						t.Fatalf("%s near %v is %v, want %v", src, origin, got.at(i), want)
					}
				}
			}
			point := []float64{1, 2, 3}
			if n := testing.AllocsPerRun(5, func() { vecs[0].X[0]++; b.Eval(vecs, 48); f.Eval(point) }); n > 0 {
				t.Errorf("%s allocates %v times", src, n)
			}
		}
	}
}

func TestProgressKeepsItsPrecisionOnALongPath(t *testing.T) {
	s := mapped(0, 0)
	s.Table("p").Rows[0][0] = -1e6
	vecs := []Vec{raw(0.001, 0.002), {}, {}}
	got := compile(t, expand("progress(x, y, PATH) - progress(z, y, PATH)"), s).NewBatch(16).Eval(vecs, 16)
	if !near(got.at(0), 0.001, 1e-8) || !near(got.at(1), 0.002, 1e-8) {
		t.Errorf("a millimetre and two gain %v and %v", got.at(0), got.at(1))
	}
}

func TestALapStartsAtTheCornerWhereItEnds(t *testing.T) {
	s := mapped(0, 0)
	s.Table("p").Rows = [][]float64{{0.1, 0.2, 0}, {3, 0.3, 0}, {0.2, 4, 0}, {0.1, 0.2, 0}}
	f, r := compile(t, expand("progress(x, y, PATH)"), s), rand.New(rand.NewPCG(7, 8))
	for range 100 {
		if got := f.Eval([]float64{-1 - r.Float64(), -1 - r.Float64()}); got != 0 {
			t.Fatalf("the progress is %v", got)
		}
	}
}

func TestBatchesShareTheirSearches(t *testing.T) {
	s, vecs := mapped(0, 0), []Vec{raw(0, 1), raw(2, 3), {}}
	first := compile(t, expand("distance(x, y, PATH)"), s).NewBatch(16)
	second := compile(t, expand("progress(x, y, PATH)"), s).NewBatch(16, nil, first)
	first.Eval(vecs, 16)
	second.Eval(vecs, 16)
	if recent := second.searches.recent; len(recent) != 2 || recent[0].index == nil || recent[1].index != nil {
		t.Error("the same points were searched for twice")
	}
}

func TestLookupsHaveDerivatives(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for _, src := range lookups {
		f := compile(t, expand(src), mapped(0, 0))
		if f.HasSlope(func(int) bool { return true }) == strings.HasPrefix(src, "direction") {
			t.Errorf("HasSlope is wrong of %s", src)
		}
		for range 30 {
			checkDerivatives(t, src, f, []float64{2 * r.NormFloat64(), 2 * r.NormFloat64(), r.NormFloat64()})
		}
	}
	// On the path itself, a squared distance keeps its curvature across it.
	if _, _, hess := compile(t, expand("distance(x, y, PATH)^2"), mapped(0, 0)).NewExpansion().At([]float64{0, 0}); !slices.Equal(hess, []float64{0, 0, 0, 2}) {
		t.Errorf("the Hessian on the path is %v", hess)
	}
}

func TestReplacedRowsTakeEffect(t *testing.T) {
	s, vecs := mapped(0, 0), []Vec{raw(0), raw(2), {}}
	f := compile(t, expand("distance(x, y, PATH) + 10*length(PATH) + 100*min(clearance(0, 1, DISCS), 7)"), s)
	b := f.NewBatch(16)
	check := func(want float64) {
		t.Helper()
		if one, many := f.Eval([]float64{0, 2}), b.Eval(vecs, 16).at(0); !near(one, want, 1e-12) || !near(many, want, 1e-6) {
			t.Errorf("got %v and %v, want %v", one, many, want)
		}
	}
	check(math.Sqrt2 + 30 + 50)
	for _, rows := range [][][]float64{nil, {{1, 2}}, {{1, 2, nan}}} {
		if _, err := s.Table("p").Replacement(rows); err == nil {
			t.Errorf("the path %v was accepted", rows)
		}
	}
	point, errPoint := s.Table("p").Replacement([][]float64{{0, 5, 1}})
	none, errNone := s.Table("o").Replacement(nil)
	if errPoint != nil || errNone != nil {
		t.Fatal(errPoint, errNone)
	}
	check(math.Sqrt2 + 30 + 50)
	point.Apply()
	none.Apply()
	check(3 + 0 + 700)
}

func TestMistakesWithTables(t *testing.T) {
	for src, want := range map[string]string{
		"interp(x, p.x, p.y)":           "p.x must rise or fall throughout, but row 3 has 1 after 1",
		"interp(x, c.out, c.out)":       "row 3 has 4 after 5",
		"clearance(x, y, PATH, p.x)":    "p.x is a radius, but row 1 has -1",
		"distance(x, y, p)":             "write distance(x, y, path.x, path.y)",
		"distance(PATH, x, y)":          "p is a table, whose columns go to functions",
		"distance(x, y, p.x, 2*y)":      "a table's column belongs here",
		"distance(x, y, p.x, o.y)":      "not of both p and o",
		"distance(x, y, p.x, q.y)":      `at character 23 of "distance(x, y, p.x, q.y)": there is no table "q"`,
		"along(x, PATH, p.sped)":        `did you mean "speed"?`,
		"interpolate(x, c.out, c.out)":  "unknown function",
		"progres(x, y, PATH)":           `did you mean "progress"?`,
		"clearance(x, y, DISCS, o.r)+1": "wrong number of arguments (6)",
	} {
		checkRefused(t, expand(src), mapped(0, 0), want)
	}
}

// BenchmarkPath times each row of a tile that fans out from a path of 2,000 points
// with 50 obstacles. bench/equations times whole decisions.
func BenchmarkPath(b *testing.B) {
	const rows, steps, starts = 48, 20, 50
	s, r := mapped(0, 0), rand.New(rand.NewPCG(9, 10))
	s.Names = []string{"x", "y", "nx", "ny"}
	path, rocks := s.Table("p"), s.Table("o")
	path.Rows, rocks.Rows = nil, nil
	for i := range 2000 {
		x := 0.02 * float64(i)
		if path.Rows = append(path.Rows, []float64{x, 2 * math.Sin(x/2), 0}); i%40 == 0 {
			rocks.Rows = append(rocks.Rows, []float64{x, 2*math.Sin(x/2) + r.NormFloat64(), 0.1 + 0.2*r.Float64()})
		}
	}
	var vecs []Vec
	for start := range starts {
		x, y := randomVecs(r, rows)[0].X, randomVecs(r, rows)[0].X
		for step := range steps {
			at, spread := path.Rows[30*start+5*step], 0.03*float64(step)
			vecs = append(vecs, Vec{x, spread, at[0]}, Vec{y, spread, at[1]})
		}
	}
	for name, src := range map[string]string{
		"path":      "progress(nx, ny, PATH) - progress(x, y, PATH) - distance(nx, ny, PATH)^2",
		"obstacles": "clearance(nx, ny, DISCS)",
	} {
		b.Run(name, func(b *testing.B) {
			batch := compile(b, expand(src), s).NewBatch(rows)
			for i := 0; b.Loop(); i = (i + 2) % (len(vecs) - 2) {
				batch.Eval(vecs[i:], rows)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows), "ns/row")
		})
	}
}
