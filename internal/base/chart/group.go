package chart

import (
	"encoding/json"
	"math"
	"strconv"
)

// A Group is charts that share their x axis, and so one cursor and one zoom.
// group.js draws it from its JSON. The x of each series must rise.
type Group struct {
	Charts []Chart
	Step   float64 // of the axis, from one row to the next
	Origin int     // the row at x = 0

	// Exact lists the ranges of rows in which the charts have every value. If
	// it is nil, none was dropped anywhere.
	Exact [][2]int

	Places []Place
	Views  []View
}

// A Place names a run of rows, for the cursor. A line marks its start.
type Place struct {
	Name string     `json:"name"`
	Rows [2]int     `json:"rows"` // the first and the last
	Step int        `json:"step"` // of the first
	Time [2]float64 `json:"time"` // Unix seconds of both, or 0
}

// A View is a range of rows that has a button.
type View struct {
	Name string `json:"name"`
	Rows [2]int `json:"rows"`
}

// MarshalJSON writes x as rows, and each as the difference from the one before.
func (g Group) MarshalJSON() ([]byte, error) {
	type object = map[string]any
	row := func(x float64) float64 { return math.Round(2*x/g.Step)/2 + float64(g.Origin) } // a gap may lie between two
	charts := []object{}
	for _, c := range g.Charts {
		x, y := c.scales()
		series, shades := []object{}, []object{}
		for _, s := range c.Series {
			if s.Mark == Level {
				s.Mark, s.Class, s.X, s.Y = Stairs, s.Class+" dashed", []float64{x.low, x.high}, []float64{s.Y[0], s.Y[0]}
			}
			moves, last := make([]float64, len(s.X)), 0.0
			for i, v := range s.X {
				moves[i], last = row(v)-last, row(v)
			}
			series = append(series, object{"name": s.Name, "mark": s.Mark, "class": s.Class, "x": moves, "y": y.list(s.Y), "top": y.list(s.Top)})
		}
		for _, s := range c.Shades {
			shades = append(shades, object{"name": s.Name, "class": s.Class, "rows": []float64{row(s.From), row(s.To)}})
		}
		charts = append(charts, object{
			"x": c.X.Label, "whole": c.X.Whole, "y": c.Y.Label, "log": c.Y.Log, "include": y.list(c.Y.Include), "series": series, "shades": shades,
		})
	}
	return json.Marshal(object{"charts": charts, "step": g.Step, "origin": g.Origin, "exact": g.Exact, "places": g.Places, "views": g.Views})
}

// list writes values to six digits, or more where the axis has a large offset.
func (s scale) list(values []float64) json.RawMessage {
	digits := 6
	if !s.log {
		digits = min(max(digits, 5+int(math.Log10(max(-s.low, s.high)/(s.high-s.low)))), 15)
	}
	text := []byte{'['}
	for i, v := range values {
		if i > 0 {
			text = append(text, ',')
		}
		if finite(s.transform(v)) {
			text = strconv.AppendFloat(text, max(-huge, min(v, huge)), 'g', digits, 64)
		} else {
			text = append(text, "null"...)
		}
	}
	return append(text, ']')
}
