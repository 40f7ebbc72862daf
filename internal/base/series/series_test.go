package series

import (
	"slices"
	"testing"
)

// counting returns episodes whose state counts the rows, so that a transition
// is real only if it adds 1. Each of them terminates.
func counting(lengths ...int) *Data {
	d, x := &Data{States: 1, Inputs: 1}, 0.0
	for _, n := range lengths {
		x += 10
		d.Begin([]float64{x})
		for t := range n {
			d.Add([]float64{-x}, []float64{x + 1}, 2*x, t == n-1)
			x++
		}
	}
	return d
}

func TestEmptyEpisodesAreDropped(t *testing.T) {
	d := counting(3, 0, 0, 2)
	if len(d.Episodes) != 2 || d.Len() != 5 || d.State(1, 0)[0] != 43 || d.Input(1, 1)[0] != -44 {
		t.Errorf("got %+v", d)
	}
}

func TestSnapshotStandsStill(t *testing.T) {
	d := counting(3, 0)
	snapshot := d.Snapshot()
	d.Begin([]float64{99})
	d.Add([]float64{0}, []float64{100}, 0, false)
	if snapshot.Len() != 3 || snapshot.State(1, 0)[0] != 23 {
		t.Errorf("got %+v", snapshot)
	}
}

func TestThinKeepsOnlyRealTransitions(t *testing.T) {
	d := counting(300, 1, 57, 140)
	var ends []float64
	for e := range d.Episodes {
		ends = append(ends, d.State(e, d.Steps(e))[0])
	}
	for _, keep := range []int{1, 2, 3, 4, 17, 100, 497, 498} {
		thin := d.Thin(keep)
		if n := thin.Len(); n > keep || n < keep*9/10 {
			t.Errorf("Thin(%d) kept %d", keep, n)
		}
		var last float64
		for e, episode := range thin.Episodes {
			for row := range thin.Steps(e) {
				x := thin.State(e, row)[0]
				if last = thin.State(e, row+1)[0]; last != x+1 || thin.Input(e, row)[0] != -x || episode.Reward[row] != 2*x {
					t.Fatalf("Thin(%d) made up a transition from %g", keep, x)
				}
			}
			if episode.Terminated != slices.Contains(ends, last) {
				t.Errorf("Thin(%d): the stretch that ends at %g has Terminated = %t", keep, last, episode.Terminated)
			}
		}
		if last != ends[len(ends)-1] { // the next transition is added to it
			t.Errorf("Thin(%d) dropped the newest row", keep)
		}
	}
}

func TestThinKeepsTheRareRows(t *testing.T) {
	d := &Data{States: 1, Inputs: 1}
	d.Begin([]float64{0})
	for row := range 10_000 {
		var x float64
		if row >= 3000 && row < 3050 {
			x = float64(row - 2999)
		}
		d.Add([]float64{x}, []float64{x}, 0, false)
	}
	moved := 0
	for _, e := range d.Thin(500).Episodes {
		moved += len(slices.DeleteFunc(e.Input, func(u float64) bool { return u == 0 }))
	}
	if moved < 44 { // the first few share the resting rows' cell
		t.Errorf("kept %d of the 50 rows in which the plant moved", moved)
	}
}
