package chart

import (
	"encoding/xml"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestTicks(t *testing.T) {
	for want, c := range map[string]struct {
		Axis
		data []float64
	}{
		"0 0.1 0.2 0.3":          {Axis{}, []float64{0, 0.35}},
		"−1000 −500 0":           {Axis{}, []float64{-1300, 20}},
		"0 0.5M 1M 1.5M":         {Axis{}, []float64{0, 1.6e6}},
		"0 1 2":                  {Axis{Whole: true}, []float64{0, 2}},
		"0.1 1 10 100":           {Axis{Log: true}, []float64{0, 0.05, 300}},
		"100k 100.001k 100.002k": {Axis{Whole: true}, []float64{1e5, 1e5 + 2}},
	} {
		var got []string
		for _, tick := range c.scale([][]float64{c.data}, 0).ticks {
			got = append(got, tick.text)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("ticks for %v are %q, want %s", c.data, got, want)
		}
	}
}

func TestPath(t *testing.T) {
	unit := scale{low: 0, high: 4}
	x, y := []float64{0, 1, 2, 3}, []float64{0, 2, math.NaN(), 4}
	for want, s := range map[string]Series{
		"M0 1000 500 500M1500 0h.1":          {Mark: Line, X: x, Y: y},
		"M0 1000 500 1000 500 500M1500 0h.1": {Mark: Stairs, X: x, Y: y},
		"M0 1000h.1M500 500h.1M1500 0h.1":    {Mark: Dots, X: x, Y: y},
		"M0 1000 500 500 500 0 0 750":        {Mark: Band, X: x, Y: y[:2], Top: []float64{1, 4}},
		"M0 250H2000":                        {Mark: Level, Y: []float64{3}},
	} {
		if got := string(s.path(unit, unit)); got != want {
			t.Errorf("%s: path %q, want %q", s.Mark, got, want)
		}
	}
}

// Whatever the values, the drawing is well formed, and its ticks are few, distinct and inside it.
func TestAnyValues(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.OneOf(rapid.Float64Range(-1e30, 1e30), rapid.SampledFrom([]float64{0, 1, math.NaN(), math.Inf(1)}))
		values := rapid.SliceOfN(value, 1, 5).Draw(t, "values")
		c := Chart{Y: Axis{Log: rapid.Bool().Draw(t, "log")}}
		c.Add(Series{Mark: Line, X: values, Y: values})
		var drawn struct {
			Text []struct {
				Class string `xml:"class,attr"`
				Y     string `xml:"y,attr"`
				Label string `xml:",chardata"`
			} `xml:"text"`
		}
		svg := string(c.SVG())
		if err := xml.Unmarshal([]byte("<svg>"+svg+"</svg>"), &drawn); err != nil || strings.Contains(svg, "NaN") || strings.Contains(svg, "Inf") {
			t.Fatal(err, svg)
		}
		var labels []string
		for _, text := range drawn.Text {
			y, _ := strconv.ParseFloat(strings.TrimSuffix(text.Y, "%"), 64)
			if y < 0 || y > 100 || slices.Contains(labels, text.Class+text.Label) {
				t.Fatal(svg)
			}
			labels = append(labels, text.Class+text.Label)
		}
		if len(labels) < 2 || len(labels) > 2*(mostTicks+1) {
			t.Fatal(labels)
		}
	})
}

func TestTraceKeepsSpikes(t *testing.T) {
	var trace Trace
	for i := range 1_000_000 {
		y := math.Sin(float64(i))
		switch {
		case i == 123_457:
			y = 9
		case i == 999_999:
			y = -7
		case i >= 500_000 && i < 510_000:
			y = math.NaN()
		}
		trace.Add(float64(i), y)
	}
	s := trace.Series("", Line, "")
	high, low := slices.Index(s.Y, 9), slices.Index(s.Y, -7)
	if high < 0 || low < 0 || s.X[high] != 123_457 || s.X[low] != 999_999 {
		t.Error("a spike was lost or moved")
	}
	if len(s.X) > 2*pixels || !slices.IsSorted(s.X) || !slices.ContainsFunc(s.Y, math.IsNaN) {
		t.Errorf("%d points; want at most %d, in order, with a gap", len(s.X), 2*pixels)
	}
}
