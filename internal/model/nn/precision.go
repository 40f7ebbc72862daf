package nn

import "github.com/wary/wary/internal/base/kernel"

// A Precision is the arithmetic of a network's products, named as in a problem
// file. The first layer and the linear path are always in float32.
type Precision string

// The precisions. The last two stand for one of the others.
const (
	Float32 Precision = "float32"
	BF16    Precision = "bf16"
	Int16   Precision = "int16"
	Fastest Precision = "fastest"
	Auto    Precision = "auto" // Fastest, but never the far coarser BF16
)

// Resolve returns the precision that this processor uses when asked for p,
// which is Float32 if it lacks the instructions.
func (p Precision) Resolve() Precision {
	switch {
	case kernel.HasBF16() && (p == BF16 || p == Fastest):
		return BF16
	case kernel.HasInt16() && p == Int16, kernel.Int16Pays() && (p == Fastest || p == Auto):
		return Int16
	}
	return Float32
}

// Lacking says why the processor uses float32 in place of p. It is empty if it does not.
func (p Precision) Lacking() string {
	switch {
	case p == BF16 && !kernel.HasBF16():
		return "this processor has no AVX512-BF16"
	case p == Int16 && !kernel.HasInt16():
		return "this processor has no AVX2"
	}
	return ""
}

// Round returns a view of a finished network in BF16 or Int16, for passes that
// do not record. In any other precision it returns n.
func Round(n *Net, p Precision) *Net {
	switch {
	case p == BF16 && len(n.Layers) > 2:
		return &Net{Layers: n.Layers, W: n.W, bf16: roundBF16(n)}
	case p == Int16 && len(n.Layers) > 1:
		return &Net{Layers: n.Layers, W: n.W, int16: roundInt16(n)}
	}
	return n
}
