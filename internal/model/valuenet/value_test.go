package valuenet

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
)

func example() *Function {
	inputs := []Input{{Name: "theta", Scale: 1, Angle: true}, {Name: "omega", Center: 3, Scale: 2}}
	actions := []Action{{Name: "u", Low: -2, High: 2}, {Name: "gear", Values: []float64{1, 2, 5}}}
	return New(inputs, actions, []int{8, 8}, -4, 1, rand.New(rand.NewPCG(1, 1)))
}

func TestRescalingKeepsThePolicy(t *testing.T) {
	f := example()
	inputs := slices.Clone(f.Inputs)
	inputs[1].Center, inputs[1].Scale = -1, 5
	want := f.Act([]float64{1, 4})
	if got := f.Rescaled(inputs).Act([]float64{1 + 2*math.Pi, 4}); math.Abs(got[0]-want[0]) > 1e-5 || got[1] != want[1] {
		t.Errorf("the actions were %v, and are %v", want, got)
	}
}

func TestFileComesBackWholeOrNotAtAll(t *testing.T) {
	f, path := example(), filepath.Join(t.TempDir(), "value")
	if err := f.Save(path); err != nil {
		t.Fatal(err)
	}
	if g, err := Load(path); err != nil || !reflect.DeepEqual(f, g) {
		t.Fatalf("saved %+v, and loaded %+v, %v", f, g, err)
	}
	file, _ := os.ReadFile(path)
	for i := 0; i < len(file); i += 7 {
		changed := slices.Clone(file)
		changed[i] ^= 0x10
		for _, damaged := range [][]byte{changed, file[:i]} {
			if g, err := decode(damaged); err == nil && !reflect.DeepEqual(f, g) {
				t.Fatalf("damage at byte %d went unnoticed", i)
			}
		}
	}
}
