package driver

import "math"

// A Type is the set of raw numbers that a tag can hold.
type Type struct {
	Name     string
	Min, Max float64
	Whole    bool
}

// The types. Those of 64-bit integers stop where a float64 stops being exact.
var (
	Bool    = Type{"bool", 0, 1, true}
	Int8    = Type{"int8", math.MinInt8, math.MaxInt8, true}
	Uint8   = Type{"uint8", 0, math.MaxUint8, true}
	Int16   = Type{"int16", math.MinInt16, math.MaxInt16, true}
	Uint16  = Type{"uint16", 0, math.MaxUint16, true}
	Int32   = Type{"int32", math.MinInt32, math.MaxInt32, true}
	Uint32  = Type{"uint32", 0, math.MaxUint32, true}
	Int64   = Type{"int64", -1 << 53, 1 << 53, true}
	Uint64  = Type{"uint64", 0, 1 << 53, true}
	Float32 = Type{"float32", -math.MaxFloat32, math.MaxFloat32, false}
	Float64 = Type{"float64", -math.MaxFloat64, math.MaxFloat64, false}
)

// Around returns the nearest numbers of the type at or below x, and at or above
// it. Past an end of the type, both are that end.
func (t Type) Around(x float64) (below, above float64) {
	x = min(max(x, t.Min), t.Max)
	switch {
	case t.Whole:
		if n := math.Round(x); math.Abs(x-n) < 1e-9+1e-14*math.Abs(x) { // as 0.3 / 0.1 is
			return n, n
		}
		return math.Floor(x), math.Ceil(x)
	case t == Float32:
		n := float32(x)
		if float64(n) > x {
			return float64(math.Nextafter32(n, -math.MaxFloat32)), float64(n)
		} else if float64(n) < x {
			return float64(n), float64(math.Nextafter32(n, math.MaxFloat32))
		}
	}
	return x, x
}

// LargestCount returns the number up to which the type holds every whole one.
func (t Type) LargestCount() float64 {
	if t == Float32 {
		return 1 << 24
	}
	return min(t.Max, 1<<53)
}

// Number returns 1 for true, and 0 for false.
func Number(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
