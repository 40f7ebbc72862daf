package spatial

import "math"

// inOrder reports whether a stretch of a path may be bisected from anywhere in a
// square. It may if a point is further ahead of each segment's middle than of the
// next one's, by at least half the length of either. That is linear in the point,
// so the corners decide it.
//
// Take the last middle that the point is ahead of. The point is then past the end
// of every earlier segment, so none is nearer than the one after it. Likewise it is
// short of the start of every segment after the next. That leaves two.
func inOrder(stretch []Site, corners [4]point) bool {
	for i := 1; i < len(stretch); i++ {
		before, after := &stretch[i-1], &stretch[i]
		if before.Half == 0 { // a disc
			return false
		}
		for _, c := range &corners {
			a, _ := before.Local(c.x, c.y)
			b, _ := after.Local(c.x, c.y)
			if a-b < max(before.Half, after.Half) {
				return false
			}
		}
	}
	return true
}

// bisect returns the nearest of two or more segments that are [inOrder].
func bisect(stretch []Site, x, y float64) int {
	low := 0
	for n := len(stretch) - 1; n > 1; n -= n / 2 {
		ahead, _ := stretch[low+n/2].Local(x, y)
		behind := int(int64(math.Float64bits(ahead)) >> 63) // all ones or all zeros, to spare a branch
		low += n / 2 &^ behind
	}
	gain := stretch[low+1].squared(x, y) - stretch[low].squared(x, y)
	return low + int(math.Float64bits(gain)>>63)
}
