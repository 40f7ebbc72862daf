// Package spatial finds the nearest of many segments or discs in the plane.
package spatial

import "math"

// A Site is a segment or a disc.
type Site struct {
	X, Y   float64 // the middle
	UX, UY float64 // the direction, of length 1
	Half   float64 // half of a segment's length
	Radius float64
}

// Segment returns the segment from one point to another, which may be the same.
func Segment(x0, y0, x1, y1 float64) Site {
	length := math.Hypot(x1-x0, y1-y0)
	if length == 0 {
		return Disc(x0, y0, 0)
	}
	return Site{X: (x0 + x1) / 2, Y: (y0 + y1) / 2, UX: (x1 - x0) / length, UY: (y1 - y0) / length, Half: length / 2}
}

// Disc returns the disc around a point.
func Disc(x, y, radius float64) Site { return Site{X: x, Y: y, UX: 1, Radius: radius} }

// Local returns a point in the site's own frame: how far it is ahead of the
// middle, and how far to the left.
func (s *Site) Local(x, y float64) (ahead, left float64) {
	x, y = x-s.X, y-s.Y
	return x*s.UX + y*s.UY, y*s.UX - x*s.UY
}

// Clamp returns the place on the segment that is nearest to one so far ahead of
// its middle.
func (s *Site) Clamp(ahead float64) float64 { return min(max(ahead, -s.Half), s.Half) }

// Distance returns the distance to the site from a point in its frame. Inside a
// disc it is negative.
func (s *Site) Distance(ahead, left float64) float64 {
	return math.Sqrt(s.squared(ahead, left)) - s.Radius
}

// squared returns the squared distance to the segment, or to the disc's centre.
// It has no branch, since none could be predicted.
func (s *Site) squared(ahead, left float64) float64 {
	past := math.Abs(ahead) - s.Half
	past += math.Abs(past)
	return 0.25*past*past + left*left
}
