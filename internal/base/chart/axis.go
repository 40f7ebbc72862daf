package chart

import (
	"math"
	"strconv"
	"strings"
)

// An Axis spans the data, and any values to Include.
type Axis struct {
	Label   string // name and unit
	Log     bool   // values that are not positive leave gaps
	Whole   bool   // ticks fall on whole numbers
	Include []float64
}

type tick struct {
	value float64
	text  string
}

// A scale is an axis fitted to its data. Low and high are logarithms if log is set.
type scale struct {
	low, high float64
	log       bool
	ticks     []tick
}

func (s scale) transform(v float64) float64 {
	if s.log {
		return math.Log10(v)
	}
	return v
}

// place maps the axis to 0..1.
func (s scale) place(v float64) float64 { return (s.transform(v) - s.low) / (s.high - s.low) }

const huge = 1e300 // past it a span could overflow

// scale leaves a margin, as a share of the data's span, at each end.
func (a Axis) scale(data [][]float64, margin float64) scale {
	s := scale{low: math.Inf(1), high: math.Inf(-1), log: a.Log}
	for _, values := range append(data, a.Include) {
		for _, v := range values {
			if v = s.transform(v); finite(v) {
				v = max(-huge, min(v, huge))
				s.low, s.high = min(s.low, v), max(s.high, v)
			}
		}
	}
	if s.low > s.high {
		s.low, s.high = 0, 1
	}
	pad := margin * (s.high - s.low)
	if s.high-s.low <= 1e-9*math.Abs(s.high)+1/huge {
		pad = max(1, math.Abs(s.high)/10)
	}
	s.low, s.high = s.low-pad, s.high+pad
	if a.Log {
		s.ticks = logTicks(s.low, s.high)
	} else {
		s.ticks = evenTicks(s.low, s.high, a.Whole)
	}
	return s
}

// mostTicks is as many labels as fit across a phone.
const mostTicks = 6

// evenTicks returns multiples of 1, 2 or 5 times a power of ten.
func evenTicks(low, high float64, whole bool) (ticks []tick) {
	exponent := int(math.Floor(math.Log10((high - low) / mostTicks)))
	if whole {
		exponent = max(exponent, 0)
	}
	for _, factor := range []float64{1, 2, 5, 10} {
		step := factor * math.Pow10(exponent)
		first, last := math.Ceil(low/step), math.Floor(high/step)
		if last-first < mostTicks || factor == 10 {
			for i := first; i <= last; i++ {
				ticks = append(ticks, tick{i * step, label(i*step, max(-low, high))})
			}
			break
		}
	}
	return ticks
}

// logTicks returns powers of ten, with 2 and 5 times them where there is room.
func logTicks(low, high float64) (ticks []tick) {
	if high-low < 1 {
		return evenTicks(math.Pow(10, low), math.Pow(10, high), false)
	}
	factors := []float64{1}
	if high-low < 2 {
		factors = []float64{1, 2, 5}
	}
	for e := math.Floor(low); e <= high; e += math.Ceil((high - low) / mostTicks) {
		for _, factor := range factors {
			if v := factor * math.Pow(10, e); math.Log10(v) >= low && math.Log10(v) <= high {
				ticks = append(ticks, tick{v, label(v, v)})
			}
		}
	}
	return ticks
}

// label writes a tick in the style that suits the largest on its axis.
func label(v, largest float64) string {
	format, suffix := byte('f'), ""
	switch {
	case v == 0:
		return "0"
	case largest >= 1e9 || largest < 1e-3:
		format = 'e'
	case largest >= 1e6:
		v, suffix = v/1e6, "M"
	case largest >= 1e4:
		v, suffix = v/1e3, "k"
	}
	v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'e', 11, 64), 64) // 3*0.1 is not 0.3
	return tidy.Replace(strconv.FormatFloat(v, format, -1, 64)) + suffix
}

var tidy = strings.NewReplacer("e+0", "e", "e+", "e", "e-0", "e−", "-", "−")
