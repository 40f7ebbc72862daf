package kernel

// SiLU sets dst[i] = x[i] / (1 + exp(-x[i])), within 2e-5 of its value.
// -Inf gives NaN.
func SiLU(dst, x []float32) {
	if work(len(dst), len(x)) {
		active.silu(dst, x)
	}
}

// SiLUSlope is [SiLU], to the bit, and also stores the derivative in slope.
func SiLUSlope(dst, slope, x []float32) {
	if work(len(dst), min(len(slope), len(x))) {
		active.siluSlope(dst, slope, x)
	}
}

// SiLUPack sets dst[i] = PackBF16(SiLU(lo[i]), SiLU(hi[i])).
func SiLUPack(dst, lo, hi []float32) {
	if work(len(dst), min(len(lo), len(hi))) {
		active.siluPack(dst, lo, hi)
	}
}

// ExpSigmoid sets dst[i] = exp(scale*sigmoid(x[i]) + offset), within 1e-4 of its
// value for a scale up to 10.
func ExpSigmoid(dst, x []float32, scale, offset float32) {
	if work(len(dst), len(x)) {
		active.expSigmoid(dst, x, scale, offset)
	}
}

// Normal sets dst[i] to a standard normal draw that depends only on key and
// id[i]>>1, negated if id[i] is odd: ids 2j and 2j+1 are an antithetic pair.
// Other ids, and other keys, are independent however close they are.
func Normal(dst []float32, id []uint32, key uint64) {
	if !work(len(dst), len(id)) {
		return
	}
	// One step of SplitMix64 (Steele, Lea and Flood, 2014).
	key += 0x9e3779b97f4a7c15
	key = (key ^ key>>30) * 0xbf58476d1ce4e5b9
	key = (key ^ key>>27) * 0x94d049bb133111eb
	key ^= key >> 31
	active.normal(dst, id, uint32(key), uint32(key>>32))
}

// AdamStep holds the coefficients of one call of [Adam]. The caller folds bias
// correction into Rate.
type AdamStep struct{ Rate, Beta1, Beta2, Epsilon, Decay, Scale float32 }

// Adam updates the weights w and the moments m and v from the gradient g,
// which it leaves as it is. With G = Scale*g,
//
//	m = Beta1*m + (1-Beta1)*G
//	v = Beta2*v + (1-Beta2)*G*G
//	w = w*(1-Decay) - Rate*m/(sqrt(v)+Epsilon)
//
// The quotient is within 1e-4 of its value.
func Adam(w, g, m, v []float32, s AdamStep) {
	if work(len(w), min(len(g), len(m), len(v))) {
		active.adam(w, g, m, v, s)
	}
}
