//go:build unix

package main

import (
	"encoding/csv"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// recorded returns a column of a run's rows. An empty cell is 0.
func recorded(t *testing.T, run, name string) (values []float64) {
	t.Helper()
	text, _ := os.ReadFile(filepath.Join(run, "transitions.csv"))
	rows, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
	if err != nil || len(rows) < 2 {
		t.Fatalf("%s has %d rows: %v", run, len(rows), err)
	}
	for _, row := range rows[1:] {
		v, _ := strconv.ParseFloat(row[slices.Index(rows[0], name)], 64)
		values = append(values, v)
	}
	return values
}

func TestTheManualsKnownEquations(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := os.CopyFS(filepath.Join(dir, "examples"), os.DirFS("../../examples")); err != nil {
		t.Fatal(err)
	}
	follow(t, dir, "docs/equations.md")
	for i, file := range []string{"examples/battery/battery.toml", "examples/vehicle/vehicle.toml"} {
		if !strings.Contains(manual(t, file), blocks(t, "docs/equations.md", "toml")[i]) {
			t.Errorf("the page misquotes %s", file)
		}
	}

	// At best the battery buys 4 kWh at 0.10 and 8 at 0.20, and sells 8 at 0.35 and 8 at 0.45.
	const best = 0.95*8*(0.35+0.45) - (4*0.10+8*0.20)/0.95
	day, profit := filepath.Join(dir, "day"), 0.0
	for _, reward := range recorded(t, day, "run.reward") {
		profit += reward
	}
	if soc := recorded(t, day, "soc"); profit < 0.98*best || slices.Min(soc) < 1 || slices.Max(soc) > 9 {
		t.Errorf("a profit of %.3f for %.3f, with a charge from %g to %g", profit, best, slices.Min(soc), slices.Max(soc))
	}

	drive := filepath.Join(dir, "drive")
	x, y := recorded(t, drive, "x"), recorded(t, drive, "y")
	if !slices.Contains(recorded(t, drive, "run.terminated"), 1) {
		t.Errorf("the vehicle stops short, at %.1f, %.1f", x[len(x)-1], y[len(y)-1])
	}
	for _, rock := range [][3]float64{{500012, 5400003.5, 0.8}, {500031, 5399999.5, 1}, {500047, 5399996, 0.6}} {
		for i := range x {
			if room := math.Hypot(x[i]-rock[0], y[i]-rock[1]) - rock[2]; room < 0.499 {
				t.Errorf("at step %d the vehicle is %.3f m from a rock", i, room)
			}
		}
	}
}
