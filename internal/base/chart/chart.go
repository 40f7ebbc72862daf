// Package chart draws charts as SVG that fills whatever box it is put in.
// Labels are placed by percentage and strokes do not scale, so one drawing is
// legible on a phone, on a desktop and on paper. CSS classes give the colours.
package chart

import (
	_ "embed"
	"fmt"
	"html/template"
	"math"
	"slices"
	"strings"
)

// CSS styles the charts, and defines the colours that a Series may name.
//
//go:embed chart.css
var CSS string

// A Chart is some series on shared axes.
type Chart struct {
	X, Y   Axis
	Series []Series
}

// A Series is a list of points. One that is not finite leaves a gap.
type Series struct {
	Name  string // in the legend, unless it is empty or an earlier series has it
	Mark  Mark
	Class string // CSS classes: a colour, and perhaps thin, bold, wide or dashed
	X, Y  []float64
	Top   []float64 // of a Band, whose bottom is Y
}

// A Mark is a way to draw a series, and a CSS class.
type Mark string

// The marks.
const (
	Line   Mark = "line"
	Stairs Mark = "stairs" // each value holds until the next
	Dots   Mark = "dots"
	Band   Mark = "band"
	Level  Mark = "level" // a line across the chart at Y[0]
)

// Add draws a series over the earlier ones, if it has anything to show.
func (c *Chart) Add(s Series) {
	if slices.ContainsFunc(s.Y, finite) {
		c.Series = append(c.Series, s)
	}
}

// Legend returns the first series of each name.
func (c Chart) Legend() (named []Series) {
	for _, s := range c.Series {
		if s.Name != "" && !slices.ContainsFunc(named, func(n Series) bool { return n.Name == s.Name }) {
			named = append(named, s)
		}
	}
	return named
}

// The sides of the grid to which points are rounded.
const width, height = 2000, 1000

// SVG returns the contents of an svg element that covers the plotting area.
// Tick labels overflow it to the left and below. Axis labels and the legend are
// the caller's to set, since only HTML can wrap them.
func (c Chart) SVG() template.HTML {
	var xs, ys [][]float64
	for _, s := range c.Series {
		xs, ys = append(xs, s.X), append(ys, s.Y, s.Top)
	}
	x, y := c.X.scale(xs, 0), c.Y.scale(ys, 0.05)

	var b strings.Builder
	for _, t := range y.ticks {
		fmt.Fprintf(&b, `<line class="grid" x2="100%%" y1="%.2f%%" y2="%.2[1]f%%"/><text class="tick y" x="-7" y="%.2[1]f%%" dy="4">%s</text>`, 100-100*y.place(t.value), t.text)
	}
	for _, t := range x.ticks {
		fmt.Fprintf(&b, `<line class="grid" y2="100%%" x1="%.2f%%" x2="%.2[1]f%%"/><text class="tick x" x="%.2[1]f%%" y="100%%" dy="17">%s</text>`, 100*x.place(t.value), t.text)
	}
	b.WriteString(`<line class="axis" x2="100%" y1="100%" y2="100%"/>`)
	fmt.Fprintf(&b, `<svg class="marks" viewBox="0 0 %d %d" preserveAspectRatio="none">`, width, height)
	for _, s := range c.Series {
		fmt.Fprintf(&b, `<path class="%s" d="%s"/>`, template.HTMLEscapeString(string(s.Mark)+" "+s.Class), s.path(x, y))
	}
	b.WriteString(`</svg>`)
	return template.HTML(b.String())
}

func (s Series) path(x, y scale) []byte {
	var d []byte
	to := func(command byte, px, py float64) {
		d = fmt.Appendf(d, "%c%d %d", command, int(math.Round(width*x.place(px))), int(math.Round(height*(1-y.place(py)))))
	}
	if s.Mark == Level {
		return fmt.Appendf(d, "M0 %.0fH%d", height*(1-y.place(s.Y[0])), width)
	}
	drawable := func(i int) bool {
		return i < len(s.Y) && finite(x.place(s.X[i])) && finite(y.place(s.Y[i])) && (s.Top == nil || finite(y.place(s.Top[i])))
	}
	for i := 0; i < len(s.Y); i++ {
		if !drawable(i) {
			continue
		}
		first := i
		to('M', s.X[i], s.Y[i])
		for ; s.Mark != Dots && drawable(i+1); i++ {
			if s.Mark == Stairs {
				to(' ', s.X[i+1], s.Y[i])
			}
			to(' ', s.X[i+1], s.Y[i+1])
		}
		for j := i; s.Mark == Band && j >= first; j-- {
			to(' ', s.X[j], s.Top[j])
		}
		if i == first {
			d = append(d, "h.1"...) // its round caps make a dot
		}
	}
	return d
}

func finite(v float64) bool { return v-v == 0 }
