package kernel

import (
	"math"
	"unsafe"
)

const (
	int16Height = 4  // rows of weights in a tile
	int16Unroll = 4  // pairs in a turn of the product's loop
	int16Bits   = 13 // an activation is at most 2 to this power, in its column's unit

	// The magnitudes of a row of weights add up to no more than this, so no sum can overflow.
	int16Budget = math.MaxInt32 >> int16Bits
	// A weight plus an activation fits in 16 bits.
	int16Greatest = math.MaxInt16 - 1<<int16Bits
)

// Int16Lines rounds a count of activations up to the lines that [Int16Columns.SiLU] reads.
func Int16Lines(k int) int {
	const step = 2 * int16Unroll
	return (k + step - 1) / step * step
}

// Int16Weights is a matrix rounded to 16-bit integers, with a float32 scale and
// bias for each row.
type Int16Weights struct {
	m, pairs int
	words    []uint32 // for each tile: each row's term in Winograd's product, [pair][row], and each row's scale and bias
}

// NewInt16Weights rounds the finite matrix a[i*am+p*ak], for i < m and p < k.
func NewInt16Weights(a []float32, am, ak, m, k int, bias []float32) *Int16Weights {
	w := &Int16Weights{m: m, pairs: Int16Lines(k) / 2}
	size := int16Height * (w.pairs + 3)
	w.words = makeWords((m + int16Height - 1) / int16Height * size)
	for i := range m {
		var sum, greatest float64
		for p := range k {
			v := math.Abs(float64(a[i*am+p*ak]))
			sum, greatest = sum+v, max(greatest, v)
		}
		// Rounding adds at most a half to each magnitude.
		scale := max(sum/float64(int16Budget-k), greatest/int16Greatest, math.SmallestNonzeroFloat64)
		round := func(p int) int16 {
			if p >= k {
				return 0
			}
			return int16(math.RoundToEven(float64(a[i*am+p*ak]) / scale))
		}
		tile, row := w.words[i/int16Height*size:], i%int16Height
		for p := range w.pairs {
			low, high := round(2*p), round(2*p+1)
			tile[(1+p)*int16Height+row] = joinInt16(low, high)
			if p%2 == 1 { // this may wrap around, as the sums then do, and both come out exact
				tile[row] -= uint32(int32(low)*int32(round(2*p-2)) + int32(high)*int32(round(2*p-1)))
			}
		}
		floats := tile[(1+w.pairs)*int16Height+2*row:]
		floats[0], floats[1] = math.Float32bits(float32(scale)), math.Float32bits(bias[i])
	}
	return w
}

func joinInt16(low, high int16) uint32 { return uint32(uint16(high))<<16 | uint32(uint16(low)) }

func makeWords(n int) []uint32 {
	return unsafe.Slice((*uint32)(unsafe.Pointer(unsafe.SliceData(Make(n)))), n)
}

// Int16Columns holds up to [Lanes] columns of activations as 16-bit integers. Each
// column has a unit of its own, a power of two that suits its greatest value. So
// nothing saturates, and a column's result depends on no other.
type Int16Columns struct {
	words []uint32  // [pair][column]
	unit  []float32 // [column], and then as much room for a product to work in
	wide  int       // 0 for the first half of the columns, and 1 for all
}

// NewInt16Columns returns space for up to k activations in each column.
func NewInt16Columns(k int) *Int16Columns {
	return &Int16Columns{words: makeWords(Int16Lines(k) / 2 * Lanes), unit: Make(2 * Lanes)}
}

// SiLU sets the first n columns to the SiLU of x, which is [Int16Lines][Lanes] and
// below 1e30. The error is at most 1e-4, plus 2⁻¹² of the column's greatest value.
// Unlike other kernels, it may turn a NaN into a number.
func (b *Int16Columns) SiLU(x []float32, n int) {
	if len(x) == 0 || len(x)%(2*int16Unroll*Lanes) != 0 || len(x) > 2*cap(b.words) || n < 1 || n > Lanes {
		panic("kernel: the matrices do not have the shapes given")
	}
	b.words, b.wide = b.words[:len(x)/2], (n-1)/(Lanes/2)
	active.siluInt16[b.wide](b.words, b.unit, x)
}

// MatMulInt16 sets c[i*ldc+j] to row i of a times column j of b, plus the row's
// bias. It may write [Lanes] columns, however few b holds. It is slow without [HasInt16].
func MatMulInt16(c []float32, ldc int, a *Int16Weights, b *Int16Columns) {
	if !holds(c, a.m, ldc, Lanes, 1) || len(b.words) != a.pairs*Lanes {
		panic("kernel: the matrices do not have the shapes given")
	}
	active.matMulInt16[b.wide](c, a.words, b.words, b.unit, ldc, a.m, a.pairs)
}
