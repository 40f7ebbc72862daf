// Package kernel holds the float32 vector code that training and planning run
// on: generated assembly for AVX-512, AVX2 and NEON, and a plain Go twin of
// each kernel for other processors.
//
// These rules hold throughout.
//
//   - The length of dst, and every n, is a multiple of [Lanes]. Inputs are at
//     least as long as dst. A call that breaks this panics before it writes.
//   - In elementwise kernels dst may be one of the inputs, but may not overlap
//     one in part. Matrices may not overlap their results.
//   - A lane's result does not depend on its position or on the length of the
//     call, so work can be split in any way. It does depend, in the last bits,
//     on the instruction set.
//   - NaN in gives NaN out.
//   - Nothing but [Make] allocates. Slices passed in escape to the heap.
package kernel

//go:generate go run -C _gen .

import (
	"slices"
	"unsafe"
)

// Lanes is the number of floats in the widest vector, and in a cache line.
const Lanes = 16

// A set is every kernel for one instruction set. Its functions trust their
// arguments, and are never called with nothing to do.
type set struct {
	name                         string
	hasBF16, hasInt16, int16Pays bool

	matMul, matMulBF16 panels
	transpose          func(dst, src []float32, ldd, lds, n int) // Lanes rows of src
	dot                func(x, y []float32) float32

	matMulInt16 [2]func(c []float32, a, b []uint32, unit []float32, ldc, m, pairs int) // Lanes/2 columns, and Lanes
	siluInt16   [2]func(dst []uint32, unit, x []float32)

	silu       func(dst, x []float32)
	siluSlope  func(dst, slope, x []float32)
	siluPack   func(dst, lo, hi []float32)
	expSigmoid func(dst, x []float32, scale, offset float32)
	normal     func(dst []float32, id []uint32, key0, key1 uint32)
	adam       func(w, g, m, v []float32, s AdamStep)

	unary  [unaries]func(dst []float32, x Arg)
	binary [binaries]func(dst []float32, x, y Arg)
	mulAdd func(dst, x, y, z []float32)
	clamp  func(dst []float32, x Arg, lo, hi float32)
	choose func(dst, cond []float32, x, y Arg)

	peak, peakBF16 func(rounds int) (flopsPerRound int)
}

var (
	sets   = append(supported(), twins()) // fastest first
	active = sets[0]
)

// Name returns the instruction set in use: "avx512", "avx2", "neon" or "go".
func Name() string { return active.name }

// HasBF16 reports whether the set in use multiplies bfloat16 in hardware.
func HasBF16() bool { return active.hasBF16 }

// HasInt16 reports whether the set in use multiplies 16-bit integers in vectors.
func HasInt16() bool { return active.hasInt16 }

// Int16Pays reports whether those vectors are as wide as the set's floats, and so outrun them.
func Int16Pays() bool { return active.int16Pays }

// Available lists the sets that this processor can run, fastest first.
func Available() []string {
	names := make([]string, len(sets))
	for i, s := range sets {
		names[i] = s.name
	}
	return names
}

// Use switches to one of the [Available] sets until restore is called. It is
// for tests and benchmarks: no kernel may be running meanwhile.
func Use(name string) (restore func()) {
	i := slices.Index(Available(), name)
	if i < 0 {
		panic("kernel: this processor cannot run " + name)
	}
	previous := active
	active = sets[i]
	return func() { active = previous }
}

// Make returns n zeros that start on a cache line.
func Make(n int) []float32 {
	buf := make([]float32, n+Lanes)
	skip := int(-uintptr(unsafe.Pointer(&buf[0])) / 4 % Lanes)
	return buf[skip : skip+n : skip+n]
}

// Peak runs rounds of independent multiply-adds, a few nanoseconds each, and
// returns the number of operations done. Timing it gives one core's limit.
// bf16 has no effect without [HasBF16].
func Peak(rounds int, bf16 bool) (flops float64) {
	const batch = 1 << 16 // assembly cannot be preempted
	run := active.peak
	if bf16 && active.hasBF16 {
		run = active.peakBF16
	}
	for ; rounds > 0; rounds -= batch {
		n := min(rounds, batch)
		flops += float64(n) * float64(run(n))
	}
	return flops
}

// work reports whether an elementwise call of length n has anything to do,
// given the length of its shortest other slice.
func work(n, shortest int) bool {
	if n%Lanes != 0 || shortest < n {
		panic("kernel: the length is not a multiple of Lanes, or an operand is too short")
	}
	return n > 0
}
