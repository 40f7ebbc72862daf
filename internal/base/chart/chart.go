// Package chart draws charts as SVG that fills whatever box it is put in.
// Labels are placed by percentage and strokes do not scale, so one drawing is
// legible on a phone, on a desktop and on paper. CSS classes give the colours.
// Where scripts run, a [Group] of charts also has a cursor and a zoom.
package chart

import (
	_ "embed"
	"fmt"
	"html/template"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/wary/wary/internal/base/chart/uplot"
)

var (
	// CSS styles a drawing, and defines the colours that a Series may name.
	//
	//go:embed chart.css
	CSS string

	//go:embed figure.css
	figures string
	//go:embed group.js
	script string
)

// PageCSS adds what a page needs: dark colours, captions, and a group's tools.
func PageCSS() string { return uplot.CSS + CSS + figures }

// Script defines the JavaScript class Group.
func Script() string {
	return "\"use strict\";\n/* uPlot's licence:\n" + uplot.Licence + "*/\n" + uplot.Script + script
}

// A Chart is some series on shared axes.
type Chart struct {
	X, Y   Axis
	Series []Series
	Shades []Shade
	Breaks []float64 // values of x that get a line, as between episodes
}

// A Shade tints a stretch of the x axis.
type Shade struct {
	Name, Class string
	From, To    float64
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

// Legend returns the first series or shade of each name.
func (c Chart) Legend() (named []Series) {
	all := slices.Clone(c.Series)
	for _, s := range c.Shades {
		all = append(all, Series{Name: s.Name, Mark: Band, Class: s.Class})
	}
	for _, s := range all {
		if s.Name != "" && !slices.ContainsFunc(named, func(n Series) bool { return n.Name == s.Name }) {
			named = append(named, s)
		}
	}
	return named
}

// The sides of the grid to which points are rounded.
const width, height = 2000, 1000

func (c Chart) scales() (x, y scale) {
	var xs, ys [][]float64
	for _, s := range c.Series {
		xs, ys = append(xs, s.X), append(ys, s.Y, s.Top)
	}
	return c.X.scale(xs, 0), c.Y.scale(ys, 0.05)
}

// Margin returns the CSS class that leaves room for the y axis's labels.
func (c Chart) Margin() string {
	_, y := c.scales()
	switch n := y.longest(); {
	case n > 9:
		return "longest"
	case n > 6:
		return "long"
	}
	return ""
}

// longest returns the length of the longest label.
func (s scale) longest() (n int) {
	for _, t := range s.ticks {
		n = max(n, utf8.RuneCountInString(t.text))
	}
	return n
}

// SVG returns the contents of an svg element that covers the plotting area.
// Tick labels overflow it to the left and below. Axis labels and the legend are
// the caller's to set, since only HTML can wrap them.
func (c Chart) SVG() template.HTML {
	x, y := c.scales()
	var b strings.Builder
	for _, t := range y.ticks {
		fmt.Fprintf(&b, `<line class="grid" x2="100%%" y1="%.2f%%" y2="%.2[1]f%%"/><text class="tick y" x="-7" y="%.2[1]f%%" dy="4">%s</text>`, 100-100*y.place(t.value), t.text)
	}
	every := 1 + x.longest()/4 // of the labels fits on a phone
	for i, t := range x.ticks {
		class := "tick x"
		if i%every != 0 {
			class += " spare"
		}
		if x.place(t.value) > 0.93 && len(t.text) > 3 {
			class += " last"
		}
		fmt.Fprintf(&b, `<line class="grid" y2="100%%" x1="%.2f%%" x2="%.2[1]f%%"/><text class="%s" x="%.2[1]f%%" y="100%%" dy="17">%[3]s</text>`, 100*x.place(t.value), class, t.text)
	}
	for _, at := range c.Breaks {
		fmt.Fprintf(&b, `<line class="break" y2="100%%" x1="%.2f%%" x2="%.2[1]f%%"/>`, 100*x.place(at))
	}
	b.WriteString(`<line class="axis" x2="100%" y1="100%" y2="100%"/>`)
	fmt.Fprintf(&b, `<svg class="marks" viewBox="0 0 %d %d" preserveAspectRatio="none">`, width, height)
	for _, s := range c.Shades {
		from, to := width*max(x.place(s.From), 0), width*min(x.place(s.To), 1)
		fmt.Fprintf(&b, `<path class="shade %s" d="M%.0f 0v%dh%.0fV0"/>`, template.HTMLEscapeString(s.Class), from, height, max(to-from, 4))
	}
	for _, s := range c.Series {
		fmt.Fprintf(&b, `<path class="%s" d="%s"/>`, template.HTMLEscapeString(string(s.Mark)+" "+s.Class), s.thinned().path(x, y))
	}
	b.WriteString(`</svg>`)
	return template.HTML(b.String())
}

// thinned returns a curve with no more points than a drawing can show.
func (s Series) thinned() Series {
	if len(s.Y) <= 2*pixels || s.Mark != Line && s.Mark != Stairs {
		return s
	}
	var t Trace
	bucket := func(i int) int { return int(pixels * (s.X[i] - s.X[0]) / (s.X[len(s.X)-1] - s.X[0])) }
	for i := range s.Y {
		if p := (point{s.X[i], s.Y[i]}); i > 0 && bucket(i) == bucket(i-1) {
			t.buckets[len(t.buckets)-1].merge(extremes{p, p})
		} else {
			t.buckets = append(t.buckets, extremes{p, p})
		}
	}
	return t.Series(s.Name, s.Mark, s.Class)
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
