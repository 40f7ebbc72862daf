package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"
)

var (
	nan = float32(math.NaN())
	inf = float32(math.Inf(1))

	// lengths reach every unrolled loop with every remainder.
	lengths = []int{0, 16, 32, 48, 64, 80, 112, 128, 208}
)

// onEverySet runs test on each instruction set, the twins among them.
func onEverySet(t *testing.T, test func(t *testing.T, rng *rand.Rand)) {
	for _, name := range Available() {
		t.Run(name, func(t *testing.T) {
			defer Use(name)()
			test(t, rand.New(rand.NewPCG(1, 2)))
		})
	}
}

// guarded returns a misaligned copy of x between sentinels. They are NaN, so
// that a stray read spoils a result, and the test fails if they are overwritten.
func guarded(t *testing.T, x []float32) []float32 {
	const margin, sentinel = 4*Lanes + 1, 0xffc12345
	buf := slices.Repeat([]float32{math.Float32frombits(sentinel)}, len(x)+2*margin)
	t.Cleanup(func() {
		for _, v := range slices.Concat(buf[:margin], buf[margin+len(x):]) {
			if math.Float32bits(v) != sentinel {
				t.Fatalf("a kernel wrote outside a buffer of length %d", len(x))
			}
		}
	})
	copy(buf[margin:], x)
	return buf[margin : margin+len(x)]
}

// random returns n guarded standard normal draws.
func random(t *testing.T, rng *rand.Rand, n int) []float32 {
	x := make([]float32, n)
	for i := range x {
		x[i] = float32(rng.NormFloat64())
	}
	return guarded(t, x)
}

// near is equality for NaN and the infinities, and closeness otherwise.
func near(got float32, want, relative, absolute float64) bool {
	if rounded := float32(want); rounded-rounded != 0 {
		return got == rounded || got != got && want != want
	}
	return math.Abs(float64(got)-want) <= relative*math.Abs(want)+absolute
}

func sameBits(x, y []float32) bool {
	return slices.EqualFunc(x, y, func(a, b float32) bool { return math.Float32bits(a) == math.Float32bits(b) })
}

// A call runs one elementwise kernel, which need not use every input.
type call struct {
	name      string
	tolerance float64 // against the twin
	run       func(dst, x, y, z []float32)
}

func calls() []call {
	ids := func(x []float32) []uint32 {
		return unsafe.Slice((*uint32)(unsafe.Pointer(unsafe.SliceData(x))), len(x))
	}
	spare := Make(1 << 14)
	all := []call{
		{"SiLU", 1e-4, func(dst, x, _, _ []float32) { SiLU(dst, x) }},
		{"SiLUSlope", 2e-4, func(dst, x, _, _ []float32) { SiLUSlope(spare[:len(dst)], dst, x) }},
		{"SiLUPack", 1e-2, func(dst, x, y, _ []float32) { SiLUPack(dst, y, x) }},
		{"ExpSigmoid", 1e-4, func(dst, x, _, _ []float32) { ExpSigmoid(dst, x, 10, 0.5) }},
		{"Normal", 2e-6, func(dst, x, _, _ []float32) { Normal(dst, ids(x), 7) }},
		{"MulAdd", 1e-7, MulAdd},
		{"Clamp", 0, func(dst, x, _, _ []float32) { Clamp(dst, Arg{x, 2, 1}, -0.5, 1.5) }},
		{"Select", 0, func(dst, x, y, z []float32) { Select(dst, x, Arg{y, 2, 1}, Of(z)) }},
		{"SelectConstant", 0, func(dst, x, _, _ []float32) { Select(dst, x, Arg{Offset: 3}, Arg{Offset: 4}) }},
		{"AddConstant", 0, func(dst, x, _, _ []float32) { Map2(Add, dst, Arg{Scale: nan, Offset: 3}, Of(x)) }},
		{"DivConstant", 0, func(dst, x, _, _ []float32) { Map2(Div, dst, Of(x), Arg{Offset: 3}) }},
	}
	for op, u := range unaryCases {
		all = append(all, call{u.name, 1e-6, func(dst, x, _, _ []float32) { Map(Unary(op), dst, Arg{x, 2, 0.25}) }})
	}
	for op, b := range binaryCases {
		all = append(all, call{b.name, 0, func(dst, x, y, _ []float32) { Map2(Binary(op), dst, Arg{x, -2, 1}, Arg{y, 4, 3}) }})
	}
	return all
}

func TestElementwiseKernels(t *testing.T) {
	onEverySet(t, func(t *testing.T, rng *rand.Rand) {
		for _, c := range calls() {
			for _, n := range lengths {
				got, x, y, z := random(t, rng, n), random(t, rng, n), random(t, rng, n), random(t, rng, n)
				for i := 0; i < n; i += 7 {
					x[i] = 0
				}
				c.run(got, x, y, z)

				twin, restore := Make(n), Use("go")
				c.run(twin, x, y, z)
				restore()
				for i := range got {
					if !near(got[i], float64(twin[i]), c.tolerance, c.tolerance) {
						t.Fatalf("%s, length %d: element %d is %g, and the twin's is %g", c.name, n, i, got[i], twin[i])
					}
				}

				for i := 0; i < n; i += Lanes {
					c.run(x[i:i+Lanes], x[i:], y[i:], z[i:])
				}
				if !sameBits(x, got) {
					t.Fatalf("%s, length %d: the result changes when done in place, %d at a time", c.name, n, Lanes)
				}
			}
		}
	})
}

func TestNothingAllocates(t *testing.T) {
	onEverySet(t, func(t *testing.T, rng *rand.Rand) {
		dst, x, y, z := Make(256), Make(256), Make(256), Make(256)
		elementwise := calls()
		allocations := testing.AllocsPerRun(3, func() {
			for _, c := range elementwise {
				c.run(dst, x, y, z)
			}
			MatMul(dst, 16, x, 16, 1, y, 16, 16, 16, 16)
			MatMulAdd(dst, 16, x, 16, 1, y, 16, 16, 16, 16)
			MatMulBF16(dst, 16, x, 16, 1, y, 16, 16, 16, 16)
			Transpose(dst, 16, x, 16, 16, 16)
			Adam(dst, x, y, z, AdamStep{Epsilon: 1})
			Dot(x, y)
		})
		if allocations != 0 {
			t.Errorf("%g allocations", allocations)
		}
	})
}

func TestBadShapesPanic(t *testing.T) {
	x, short := Make(256), Make(256)[:255]
	for name, misuse := range map[string]func(){
		"ragged length":   func() { SiLU(x[:17], x) },
		"short input":     func() { SiLU(x, short) },
		"short slope":     func() { SiLUSlope(x, short, x) },
		"short half":      func() { SiLUPack(x, x, short) },
		"short ids":       func() { Normal(x, make([]uint32, 16), 0) },
		"short moment":    func() { Adam(x, x, x, short, AdamStep{}) },
		"short factor":    func() { Dot(x, short) },
		"short term":      func() { MulAdd(x, x, x, short) },
		"short operand":   func() { Map2(Add, x, Of(x), Of(short)) },
		"short condition": func() { Select(x, short, Of(x), Of(x)) },
		"unknown op":      func() { Map(unaries, x, Of(x)) },
		"short c":         func() { MatMul(short, 16, x, 16, 1, x, 16, 16, 16, 16) },
		"short a":         func() { MatMul(x, 16, short, 16, 1, x, 16, 16, 16, 16) },
		"short b":         func() { MatMul(x, 16, x, 16, 1, short, 16, 16, 16, 16) },
		"no terms":        func() { MatMul(x, 16, x, 16, 1, x, 16, 16, 0, 16) },
		"negative stride": func() { MatMul(x, 16, x, -1, 1, x, 16, 16, 16, 16) },
		"huge stride":     func() { MatMul(x, 16, x, math.MaxInt/2+1, 1, x, 16, 5, 16, 16) },
		"short transpose": func() { Transpose(short, 16, x, 16, 16, 16) },
		"unknown set":     func() { Use("mmx") },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("no panic")
				}
			}()
			misuse()
		})
	}
}

func TestMakeAligns(t *testing.T) {
	for n := 1; n < 100; n++ {
		if x := Make(n); len(x) != n || uintptr(unsafe.Pointer(&x[0]))%64 != 0 {
			t.Errorf("Make(%d) has length %d at %p", n, len(x), x)
		}
	}
}

func TestPeakCountsEveryRound(t *testing.T) {
	onEverySet(t, func(t *testing.T, _ *rand.Rand) {
		one := Peak(1, false)
		if many := Peak(70000, false); one <= 0 || many != 70000*one {
			t.Errorf("one round is %g operations, and 70000 are %g", one, many)
		}
		if pairs := Peak(1, true); (pairs == 2*one) != HasBF16() {
			t.Errorf("a round is %g operations in float32 and %g in bfloat16", one, pairs)
		}
	})
}
