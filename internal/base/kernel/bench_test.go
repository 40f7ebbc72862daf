package kernel

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

// fastest returns the nanoseconds of one run in the best of many short bursts,
// which other programs on the machine disturb far less than a mean.
func fastest(b *testing.B, burst int, run func()) float64 {
	best := time.Hour
	for b.Loop() {
		start := time.Now()
		for range burst {
			run()
		}
		best = min(best, time.Since(start))
	}
	ns := float64(best) / float64(burst)
	b.ReportMetric(ns, "ns/op")
	return ns
}

func benchEverySet(b *testing.B, name string, bench func(b *testing.B)) {
	for _, set := range Available() {
		b.Run(set+"/"+name, func(b *testing.B) {
			defer Use(set)()
			bench(b)
		})
	}
}

func filled(n int) []float32 {
	x := Make(n)
	for i := range x {
		x[i] = PackBF16(rand.Float32(), 0.5+rand.Float32())
	}
	return x
}

func BenchmarkMatMul(b *testing.B) {
	for _, s := range []struct {
		name            string
		m, k, n, am, ak int
		bf16            bool
	}{
		{"forward", 200, 201, 48, 1, 208, false},
		{"forward", 64, 65, 32, 1, 64, false},
		{"forward", 64, 65, 16, 1, 64, false},
		{"forward", 64, 6, 48, 1, 64, false},
		{"forward", 200, 201, 16, 1, 208, false},
		{"forward", 200, 201, 256, 1, 208, false},
		{"backward", 200, 200, 32, 208, 1, false},
		{"gradient", 201, 32, 208, 32, 1, false},
		{"bf16", 200, 101, 48, 1, 208, true},
	} {
		benchEverySet(b, fmt.Sprintf("%s/%dx%dx%d", s.name, s.m, s.k, s.n), func(b *testing.B) {
			c, w, x := Make(s.m*s.n), filled(s.m*s.am+s.k*s.ak), filled(s.k*s.n)
			if s.bf16 && !HasBF16() {
				b.Skip("this set has no bfloat16 instructions")
			}
			product, flops := MatMul, 2*s.m*s.k*s.n
			if s.bf16 {
				product, flops = MatMulBF16, 2*flops
			}
			ns := fastest(b, 1+2e6/flops, func() { product(c, s.n, w, s.am, s.ak, x, s.n, s.m, s.k, s.n) })
			peak := 0.0
			for range 2000 {
				start := time.Now()
				peak = max(peak, Peak(5000, s.bf16)/float64(time.Since(start)))
			}
			b.ReportMetric(float64(flops)/ns, "GFLOP/s")
			b.ReportMetric(100*float64(flops)/ns/peak, "%peak")
		})
	}
}

func BenchmarkTranspose(b *testing.B) {
	for _, s := range []struct{ m, n int }{{64, 32}, {208, 256}} {
		benchEverySet(b, fmt.Sprintf("%dx%d", s.m, s.n), func(b *testing.B) {
			dst, src := Make(s.m*s.n), filled(s.m*s.n)
			fastest(b, 10, func() { Transpose(dst, s.m, src, s.n, s.m, s.n) })
		})
	}
}

func BenchmarkElementwise(b *testing.B) {
	step := AdamStep{Rate: 1e-3, Beta1: 0.9, Beta2: 0.999, Epsilon: 1e-8, Scale: 1}
	for _, c := range append(calls(),
		call{name: "Adam", run: func(w, g, m, v []float32) { Adam(w, g, m, v, step) }},
		call{name: "Dot", run: func(_, x, y, _ []float32) { Dot(x, y) }},
	) {
		for _, n := range []int{32, 2048} {
			benchEverySet(b, fmt.Sprint(c.name, "/", n), func(b *testing.B) {
				dst, x, y, z := Make(n), filled(n), filled(n), filled(n)
				fastest(b, 100, func() { c.run(dst, x, y, z) })
			})
		}
	}
}

// BenchmarkSubnormals shows whether this processor slows down on them.
func BenchmarkSubnormals(b *testing.B) {
	const n = 64
	for _, size := range []float32{1, 1e-40} {
		w, x, y, m, v := filled(n*n), filled(n*n), Make(n*n), Make(n*n), Make(n*n)
		Map(Copy, x, Arg{X: x, Scale: size})
		benchEverySet(b, fmt.Sprint(size), func(b *testing.B) {
			fastest(b, 10, func() {
				MatMul(y, n, w, 1, n, x, n, n, n, n)
				Adam(w, x, m, v, AdamStep{Rate: 1e-9, Beta1: 0.9, Beta2: 0.99, Epsilon: 1e-8, Scale: 1})
			})
		})
	}
}

func BenchmarkInt16(b *testing.B) {
	for _, s := range []struct{ width, n int }{{200, 16}, {200, 8}, {64, 16}} {
		w, x, c := NewInt16Weights(filled(s.width*s.width), 1, s.width, s.width, s.width, filled(s.width)), filled(s.width*Lanes), Make(s.width*Lanes)
		columns := NewInt16Columns(s.width)
		benchEverySet(b, fmt.Sprintf("SiLU/%dx%d", s.width, s.n), func(b *testing.B) {
			fastest(b, 20, func() { columns.SiLU(x, s.n) })
		})
		benchEverySet(b, fmt.Sprintf("product/%dx%[1]dx%d", s.width, s.n), func(b *testing.B) {
			columns.SiLU(x, s.n)
			ns := fastest(b, 4, func() { MatMulInt16(c, Lanes, w, columns) })
			b.ReportMetric(float64(2*s.width*s.width*s.n)/ns, "GOP/s")
		})
	}
}
