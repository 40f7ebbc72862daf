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

// guess returns where [bisect] should start. Along an even stretch it is nearly
// always right.
func guess(stretch []Site, x, y float64) int {
	first, _ := stretch[0].Local(x, y)
	last, _ := stretch[len(stretch)-1].Local(x, y)
	return min(max(int(first/(first-last)*float64(len(stretch)-1)), 0), len(stretch)-2)
}

// bisect returns the nearest of two or more segments that are [inOrder]. It first
// tries i and the one after.
func bisect(stretch []Site, i int, x, y float64) int {
	for low, high := 0, len(stretch)-2; ; i = (low + high) / 2 {
		before, after := &stretch[i], &stretch[i+1]
		a, aLeft := before.Local(x, y)
		b, bLeft := after.Local(x, y)
		switch {
		case i > low && a < 0:
			high = i - 1
		case i < high && b >= 0:
			low = i + 1
		default:
			gain := after.squared(b, bLeft) - before.squared(a, aLeft)
			return i + int(math.Float64bits(gain)>>63) // its sign, with no branch
		}
	}
}
