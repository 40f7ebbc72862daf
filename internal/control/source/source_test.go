package source

import (
	"os"
	"strings"
	"testing"

	"github.com/wary/wary/internal/base/bad"
)

func TestLoad(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("rig", []byte("plant.task = 'heater'"), 0o666); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"pendulum": "pendulum", "rig": "heater", `gym:my:A"b-v0`: `my:A"b-v0`} {
		p, err := Load(name, []string{"planner.horizon=7"})
		if err != nil {
			t.Fatal(err)
		}
		if p.Plant.Task+p.Plant.Gym != want || p.Planner.Horizon != 7 {
			t.Errorf("%s gave %+v and %+v", name, p.Plant, p.Planner)
		}
	}
	for name, want := range map[string]string{"pendulm": `did you mean "pendulum"`, "rig.toml": "rig.toml: cannot read", "gym:": "gym:Pendulum-v1"} {
		if _, err := Load(name, nil); !bad.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}
