package kernel

import "math"

// A panel multiplies all m rows of a by a fixed number of columns of b.
type panel func(c, a, b []float32, ldc, am, ak, ldb, m, k int, add bool)

// panels are the widths that a set cuts a product into: Lanes, 2*Lanes, ...
type panels []panel

// MatMul sets, for i < m and j < n,
//
//	c[i*ldc+j] = sum over p < k of a[i*am+p*ak] * b[p*ldb+j]
//
// summing in order of p. Elements of a are broadcast, so swapping am and ak
// transposes it for free. m and k are at least 1.
func MatMul(c []float32, ldc int, a []float32, am, ak int, b []float32, ldb int, m, k, n int) {
	active.matMul.run(c, a, b, ldc, am, ak, ldb, m, k, n, false)
}

// MatMulAdd is [MatMul], but adds the finished sums to c.
func MatMulAdd(c []float32, ldc int, a []float32, am, ak int, b []float32, ldb int, m, k, n int) {
	active.matMul.run(c, a, b, ldc, am, ak, ldb, m, k, n, true)
}

// MatMulBF16 is [MatMul] where each word of a and b is a pair from [PackBF16],
// and the product of two words is lo*lo + hi*hi. k counts words. It is slow
// without [HasBF16].
func MatMulBF16(c []float32, ldc int, a []float32, am, ak int, b []float32, ldb int, m, k, n int) {
	active.matMulBF16.run(c, a, b, ldc, am, ak, ldb, m, k, n, false)
}

func (p panels) run(c, a, b []float32, ldc, am, ak, ldb, m, k, n int, add bool) {
	if n == 0 {
		return
	}
	if n%Lanes != 0 || !holds(c, m, ldc, n, 1) || !holds(a, m, am, k, ak) || !holds(b, k, ldb, n, 1) {
		panic("kernel: the matrices do not have the shapes given")
	}
	for j := 0; j < n; {
		left := (n - j) / Lanes
		width := min(left, len(p))
		if width > 2 && left == width+1 {
			width-- // the narrowest panel is the slowest, so leave none over
		}
		p[width-1](c[j:], a, b[j:], ldc, am, ak, ldb, m, k, add)
		j += width * Lanes
	}
}

// holds reports whether x has room for a matrix that is not empty.
func holds(x []float32, rows, rowStride, cols, colStride int) bool {
	// Below 2³¹ and not negative, the products cannot overflow.
	return uint64((rows-1)|rowStride|(cols-1)|colStride) <= math.MaxInt32 &&
		int64(rows-1)*int64(rowStride)+int64(cols-1)*int64(colStride) < int64(len(x))
}

// Transpose sets dst[j*ldd+i] = src[i*lds+j] for i < m and j < n, both
// multiples of [Lanes].
func Transpose(dst []float32, ldd int, src []float32, lds int, m, n int) {
	if m == 0 || n == 0 {
		return
	}
	if (m|n)%Lanes != 0 || !holds(dst, n, ldd, m, 1) || !holds(src, m, lds, n, 1) {
		panic("kernel: the matrices do not have the shapes given")
	}
	for i := 0; i < m; i += Lanes {
		active.transpose(dst[i:], src[i*lds:], ldd, lds, n)
	}
}

// Dot returns the sum of x[i]*y[i] over the length of x.
func Dot(x, y []float32) float32 {
	if !work(len(x), len(y)) {
		return 0
	}
	return active.dot(x, y)
}

// PackBF16 rounds two numbers to the nearest bfloat16, ties to even, and
// returns them as the halves of one word. The word is only fit for copying and
// for [MatMulBF16].
func PackBF16(lo, hi float32) float32 {
	return math.Float32frombits(roundBF16(hi)<<16 | roundBF16(lo))
}

func roundBF16(x float32) uint32 {
	if x != x {
		return 0x7fc0 // rounding could carry a NaN into a number
	}
	bits := math.Float32bits(x)
	return (bits + 0x7fff + bits>>16&1) >> 16
}
