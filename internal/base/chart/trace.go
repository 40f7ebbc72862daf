package chart

import (
	"cmp"
	"math"
)

// A Trace collects a curve of any length in bounded space. It merges neighbours
// into buckets and keeps each bucket's least and greatest point, so that no
// spike is lost. The zero Trace is empty.
type Trace struct {
	Buckets int // the most, an even number; by default about one for each pixel

	buckets []extremes
	merges  int // a full bucket holds 1<<merges points
	room    int // in the last bucket
}

const pixels = 640 // across a chart

type point struct{ x, y float64 }

type extremes struct{ low, high point }

func (b *extremes) merge(o extremes) {
	if o.low.y < b.low.y || math.IsNaN(b.low.y) {
		b.low = o.low
	}
	if o.high.y > b.high.y || math.IsNaN(b.high.y) {
		b.high = o.high
	}
}

// Add appends a point. A bucket with nothing but NaN stays a gap.
func (t *Trace) Add(x, y float64) {
	b := extremes{point{x, y}, point{x, y}}
	if t.room > 0 {
		t.room--
		t.buckets[len(t.buckets)-1].merge(b)
		return
	}
	if most := cmp.Or(t.Buckets, pixels); len(t.buckets) == most {
		for i := range most / 2 {
			t.buckets[i] = t.buckets[2*i]
			t.buckets[i].merge(t.buckets[2*i+1])
		}
		t.buckets, t.merges = t.buckets[:most/2], t.merges+1
	}
	t.buckets, t.room = append(t.buckets, b), 1<<t.merges-1
}

// Series returns the points that were kept, in order. Once some have been
// dropped it draws them as a Line, since no value is known to have held.
func (t *Trace) Series(name string, mark Mark, class string) Series {
	s := Series{Name: name, Mark: mark, Class: class}
	if t.merges > 0 && mark == Stairs {
		s.Mark = Line
	}
	for _, b := range t.buckets {
		if b.low.x > b.high.x {
			b.low, b.high = b.high, b.low
		}
		s.X, s.Y = append(s.X, b.low.x), append(s.Y, b.low.y)
		if b.high.x != b.low.x {
			s.X, s.Y = append(s.X, b.high.x), append(s.Y, b.high.y)
		}
	}
	return s
}
